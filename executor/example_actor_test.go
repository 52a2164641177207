package executor_test

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/eddy/eddy/executor"
	"github.com/eddy/eddy/promise"
	"github.com/eddy/eddy/scheduled"
)

func ExampleAskAsync() {
	ctx := context.Background()
	e, err := executor.New(executor.Config{})
	check(err)
	defer e.Shutdown(ctx) //nolint:errcheck // it has no work left

	type stock struct{ left int }
	a := executor.NewActor(e, func(*executor.Actor[stock]) *stock { return &stock{left: 1} }, executor.ActorConfig{})
	charge := func() *promise.Future[struct{}] { return scheduled.Sleep(e, time.Millisecond) }

	buy := func(ctx context.Context, s *stock) (string, error) {
		if s.left == 0 {
			return "", errors.New("sold out")
		}
		if _, err := charge().Await(ctx); err != nil { // the next buyer waits, and e does other work
			return "", err
		}
		s.left--
		return "sold", nil
	}
	first, second := executor.AskAsync(ctx, a, buy), executor.AskAsync(ctx, a, buy)
	fmt.Println(first.Await(ctx))
	fmt.Println(second.Await(ctx))
	// Output:
	// sold <nil>
	//  sold out
}

func ExampleOwn() {
	ctx := context.Background()
	e, err := executor.New(executor.Config{})
	check(err)
	defer e.Shutdown(ctx) //nolint:errcheck // it has no work left

	type worker struct{}
	type boss struct{ worker *executor.Actor[worker] }
	sayStopped := func(name string) error {
		_, err := fmt.Println(name, "stopped")
		return err
	}
	hire := func(context.Context, *executor.Actor[worker]) (*worker, error) { return new(worker), nil }
	fire := func(context.Context, *worker, error) error { return sayStopped("worker") }
	retire := func(context.Context, *boss, error) error { return sayStopped("boss") }

	start := func(_ context.Context, self *executor.Actor[boss]) (*boss, error) {
		w := executor.NewActorAsync(e, hire, fire, executor.ActorConfig{
			Name: "worker", MaxRestarts: 5, RestartWindow: time.Minute, RestartDelay: 100 * time.Millisecond,
		})
		return &boss{w}, executor.Own(self, w, nil) // if w fails for good, so does the boss
	}
	b := executor.NewActorAsync(e, start, retire, executor.ActorConfig{Name: "boss"})

	_, err = executor.Ask(b, func(*boss) (bool, error) { return true, nil }).Await(ctx)
	check(err)
	_, err = b.Stop().Await(ctx)
	check(err)
	// Output:
	// worker stopped
	// boss stopped
}

func ExampleDirectory() {
	ctx := context.Background()
	e, err := executor.New(executor.Config{})
	check(err)
	stored := map[string]int{"ann": 100} // stands for a database

	balances, err := executor.NewDirectory(e, executor.DirectoryConfig[int]{
		Init: func(_ context.Context, name string, _ *executor.Actor[int]) (*int, error) {
			return new(stored[name]), nil
		},
		OnStop: func(_ context.Context, name string, balance *int, _ error) error {
			stored[name] = *balance
			return nil
		},
		IdleTimeout: time.Minute,
		MaxLive:     100_000,
	})
	check(err)
	check(balances.Tell("ann", func(balance *int) { *balance += 20 }))
	check(balances.Tell("bob", func(balance *int) { *balance += 5 }))
	check(e.Shutdown(ctx)) // waits for the saves

	fmt.Println(stored)
	// Output: map[ann:120 bob:5]
}
