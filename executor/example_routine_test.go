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

func ExampleAsync() {
	e, stop := start(executor.Config{})
	ctx := context.Background()

	names := map[int]string{} // only e touches it, so it needs no lock
	executor.Async(ctx, e, func(ctx context.Context) (string, error) {
		defer fmt.Println("cleaned up")
		ctx, cancel := scheduled.WithTimeout(ctx, e, time.Minute)
		defer cancel()

		name, err := executor.Block(ctx, lookUp) // e does other work meanwhile
		if err == nil {
			names[1] = name
		}
		return name, err
	})

	stop() // a shutdown waits for routines
	fmt.Println(len(names))
	// Output:
	// cleaned up
	// 1
}

func ExampleScope() {
	e, stop := start(executor.Config{})
	defer stop()
	ctx := context.Background()

	total := 0
	scope := executor.NewScope(ctx, e, 2) // two at a time
	for n := range 5 {
		scope.Async(func(ctx context.Context) error {
			_, err := scheduled.Sleep(e, time.Millisecond).Await(ctx)
			total += n
			return err
		})
	}
	check(scope.Wait())
	fmt.Println(total)
	// Output: 10
}

func ExampleReceive() {
	e, stop := start(executor.Config{})
	defer stop()
	ctx, jobs := context.Background(), make(chan string)

	executor.Async(ctx, e, func(ctx context.Context) (struct{}, error) {
		open, cancel := executor.UntilShutdown(ctx, e)
		defer cancel()
		for {
			job, ok, err := executor.Receive(open, jobs)
			if !ok {
				return struct{}{}, err
			}
			fmt.Println("working on", job) // under ctx, which lasts until the shutdown's timeout
		}
	})
	jobs <- "the report"
	// Output: working on the report
}

func ExampleHoldFor() {
	e, stop := start(executor.Config{})
	defer stop()

	attempt := func(n int) *promise.Future[int] {
		fmt.Println("attempt", n)
		return promise.Rejected[int](e, errors.New("busy"))
	}
	unlock := func() { fmt.Println("unlocked") }

	charge := scheduled.Retry(e, scheduled.RetryConfig{Attempts: 2, Delay: 10 * time.Millisecond}, attempt)
	executor.HoldFor(e, promise.Finally(charge, unlock)) // a shutdown now waits out the back-off
	// Output:
	// attempt 1
	// attempt 2
	// unlocked
}

func ExampleExecutor_OnQuiet() {
	e, stop := start(executor.Config{})
	defer stop()

	var batch []string
	check(e.OnQuiet(func() { fmt.Println("flushing", batch) }))
	check(e.OnShutdown(func() { batch = append(batch, "bye") }))
	check(e.Execute(func() { batch = append(batch, "hello") }))
	// Output: flushing [hello bye]
}

func ExampleExecutor_Run() {
	e, err := executor.New(executor.Config{Manual: true})
	check(err)
	check(e.Execute(func() {
		fmt.Println("on the caller's thread")
		e.ShutdownGracefully(0, time.Minute)
	}))
	report, err := e.Run()
	fmt.Println(report.TimedOut, err)
	// Output:
	// on the caller's thread
	// false <nil>
}

// A long computation gives way now and then, so that the executor's other work goes on.
func ExampleYield() {
	e, stop := start(executor.Config{})
	defer stop()

	executor.Async(context.Background(), e, func(ctx context.Context) (struct{}, error) {
		check(e.Execute(func() { fmt.Println("other work") }))
		for part := range 2 {
			fmt.Println("part", part)
			if err := executor.Yield(ctx); err != nil {
				return struct{}{}, err
			}
		}
		return struct{}{}, nil
	})
	// Output:
	// part 0
	// other work
	// part 1
}

func ExampleUntilShutdown() {
	e, stop := start(executor.Config{})
	defer stop()

	executor.Async(context.Background(), e, func(ctx context.Context) (struct{}, error) {
		open, cancel := executor.UntilShutdown(ctx, e)
		defer cancel()
		fmt.Println(executor.WaitDone(open))
		return struct{}{}, nil
	})
	// Output: context canceled: executor: shut down
}
