package main

import (
	"testing"

	"github.com/stretchr/testify/require"
	sdk "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"
	"go.uber.org/goleak"

	"github.com/eddy/eddy/executor"
	"github.com/eddy/eddy/testkit"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func Example() {
	main()
	// Output:
	// 20 <nil>
	// /request
	// /request/deposit
	// /request/deposit/account
	// /request/deposit/account/database
}

func TestRequestsThatShareAnActorKeepTheirOwnTraces(t *testing.T) {
	testkit.Explore(t, testkit.Config{Runs: 20}, func(t testing.TB, s *testkit.Sim) {
		spans := tracetest.NewSpanRecorder()
		tracer := sdk.NewTracerProvider(sdk.WithSpanProcessor(spans)).Tracer("bank")
		a := executor.NewActor(s.Executor("accounts"), open, executor.ActorConfig{})
		var want []string
		for _, name := range []string{"ann", "bob"} {
			ctx, request := tracer.Start(t.Context(), name)
			deposit(ctx, tracer, s.Executor(name), a, 1).OnComplete(func(int, error) { request.End() })
			want = append(want, "/"+name, "/"+name+"/deposit", "/"+name+"/deposit/account", "/"+name+"/deposit/account/database")
		}
		s.RunUntilIdle()
		require.ElementsMatch(t, want, paths(spans.Started()))
		require.Len(t, spans.Ended(), len(want))
	})
}
