package executor_test

import (
	"context"
	"errors"
	"fmt"
	"log"

	"github.com/eddy/eddy/executor"
	"github.com/eddy/eddy/promise"
)

func ExampleBlock() {
	e, stop := start(executor.Config{})
	defer stop()

	executor.Spawn(context.Background(), e, func(ctx context.Context) error {
		name, err := executor.Block(ctx, lookUp) // e does other work until lookUp has returned
		fmt.Println(name)
		return err
	})
	// Output: Ada
}

func ExampleQueue() {
	e, stop := start(executor.Config{})
	defer stop()
	numbers, err := executor.NewQueue[int](e, 2)
	if err != nil {
		log.Print(err)
		return
	}

	executor.Spawn(context.Background(), e, func(ctx context.Context) error {
		defer numbers.Drain() // it stops the producer, and what is left then fails no shutdown
		for {
			n, err := numbers.Take(ctx)
			if err != nil || n == 3 {
				return err
			}
			fmt.Println(n)
		}
	})
	for n := 1; err == nil; n++ {
		err = numbers.Put(context.Background(), n) // it waits while the queue is full
	}
	fmt.Println(errors.Is(err, executor.ErrQueueClosed))
	// Output:
	// 1
	// 2
	// true
}

func ExampleSelect() {
	e, stop := start(executor.Config{})
	defer stop()
	progress, result := make(chan int), promise.New[string](e)

	executor.Spawn(context.Background(), e, func(ctx context.Context) (err error) {
		done := false
		cases := []executor.Case{
			executor.OnReceive(progress, func(percent int, _ bool) { fmt.Println(percent, "%") }),
			executor.OnDone(result.Future(), func(text string, err error) {
				fmt.Println(text, err)
				done = true
			}),
		}
		for !done && err == nil {
			err = executor.Select(ctx, cases...)
		}
		return err
	})
	progress <- 50
	result.Resolve("copied")
	// Output:
	// 50 %
	// copied <nil>
}

func ExampleMutex() {
	e, stop := start(executor.Config{})
	defer stop()

	var mu executor.Mutex
	name := ""
	for range 3 {
		executor.Spawn(context.Background(), e, func(ctx context.Context) (err error) {
			if err := mu.Lock(ctx); err != nil {
				return err
			}
			defer mu.Unlock()
			if name == "" { // without the lock, all three would find it so
				name, err = executor.Block(ctx, lookUp)
				fmt.Println("looked up", name)
			}
			return err
		})
	}
	// Output: looked up Ada
}

func ExampleScope_KeepGoing() {
	e, stop := start(executor.Config{})
	defer stop()

	scope := executor.NewScope(context.Background(), e, 1).KeepGoing()
	for _, host := range []string{"a", "b"} {
		scope.Async(func(context.Context) error { return fmt.Errorf("%s is down", host) })
	}
	fmt.Println(scope.Wait())
	// Output:
	// a is down
	// b is down
}

func ExampleScope_WaitForRoom() {
	e, stop := start(executor.Config{})
	defer stop()

	scope := executor.NewScope(context.Background(), e, 1)
	for page := 1; scope.WaitForRoom() == nil; page++ { // a source with no end, of which nothing piles up
		scope.Async(func(context.Context) error {
			if page == 3 {
				return errors.New("page 3 is missing")
			}
			fmt.Println("page", page)
			return nil
		})
	}
	fmt.Println(scope.Wait())
	// Output:
	// page 1
	// page 2
	// page 3 is missing
}

func ExampleScope_Cancel() {
	e, stop := start(executor.Config{})
	defer stop()

	scope := executor.NewScope(context.Background(), e, 0)
	scope.Async(executor.WaitDone) // a mirror that never answers
	scope.Async(func(context.Context) error {
		fmt.Println("found")
		scope.Cancel() // the others need look no further
		return nil
	})
	fmt.Println(errors.Is(scope.Wait(), context.Canceled))
	// Output:
	// found
	// true
}
