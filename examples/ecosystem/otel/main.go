// Otel traces a request through a routine, an actor and a blocking call with OpenTelemetry. It needs no glue: Async,
// AskAsync and Block pass on the context that they are given.
//
//	go run ./otel
package main

import (
	"context"
	"fmt"
	"log"

	sdk "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"
	"go.opentelemetry.io/otel/trace"

	"github.com/eddy/eddy/executor"
	"github.com/eddy/eddy/promise"
)

type account struct{ balance int }

func deposit(ctx context.Context, tracer trace.Tracer, e *executor.Executor, a *executor.Actor[account], amount int) *promise.Future[int] {
	return executor.Async(ctx, e, func(ctx context.Context) (int, error) {
		ctx, span := tracer.Start(ctx, "deposit")
		defer span.End()
		return executor.AskAsync(ctx, a, func(ctx context.Context, state *account) (int, error) {
			ctx, span := tracer.Start(ctx, "account")
			defer span.End()
			_, err := executor.Block(ctx, func(ctx context.Context) (struct{}, error) {
				_, span := tracer.Start(ctx, "database") // as an instrumented driver would
				defer span.End()
				return struct{}{}, nil
			})
			if err == nil {
				state.balance += amount
			}
			return state.balance, err
		}).Await(ctx)
	})
}

func open(*executor.Actor[account]) *account { return new(account) }

// paths returns each span as the names from its root down to it.
func paths(spans []sdk.ReadWriteSpan) (all []string) {
	pathOf := map[trace.SpanID]string{}
	for _, span := range spans {
		path := pathOf[span.Parent().SpanID()] + "/" + span.Name()
		pathOf[span.SpanContext().SpanID()], all = path, append(all, path)
	}
	return all
}

func main() {
	spans := tracetest.NewSpanRecorder() // in place of an exporter
	tracer := sdk.NewTracerProvider(sdk.WithSpanProcessor(spans)).Tracer("bank")
	e, err := executor.New(executor.Config{})
	if err != nil {
		log.Fatal(err)
	}
	ctx, request := tracer.Start(context.Background(), "request")
	fmt.Println(deposit(ctx, tracer, e, executor.NewActor(e, open, executor.ActorConfig{}), 20).Await(ctx))
	request.End()
	for _, path := range paths(spans.Started()) {
		fmt.Println(path)
	}
	if err := e.Shutdown(ctx); err != nil {
		log.Fatal(err)
	}
}
