// want package:"routines: true"

// Package await has waits in callbacks and in routines.
package await

import (
	"context"
	"errors"

	"github.com/eddy/eddy/executor"
	"github.com/eddy/eddy/promise"
	"github.com/eddy/eddy/scheduled"
)

var ctx = context.Background()

func get(f *promise.Future[int]) (int, error) { return f.Await(ctx) }

func inCallbacks(e *executor.Executor, f *promise.Future[int], scope *executor.Scope, ch chan int) {
	e.Execute(func() {
		f.Await(ctx)              // want `^promise.Future.Await cannot wait in a callback that is not a routine.*add a listener with OnComplete`
		get(f)                    // want `Await \(await.go:\d+, through get\) cannot wait`
		executor.Receive(ctx, ch) // want `executor.Receive cannot wait.*executor.Async`
		executor.Yield(ctx)       // want `executor.Yield cannot wait`
		scope.Wait()              // want `executor.Scope.Wait cannot wait`
	})
	f.OnComplete(func(int, error) {
		scheduled.Sleep(e, 1).Await(ctx) // want `Await cannot wait`
		next := executor.Submit(e, func() (int, error) { return 0, nil })
		next.Await(ctx) // want `Await cannot wait`
	})
}

func whereWaitsWork(e *executor.Executor, f *promise.Future[int], b *executor.Batcher[int]) {
	get(f)
	executor.Go(ctx, e, func(context.Context) (int, error) { return get(f) })
	e.Execute(func() {
		b.Add(ctx, 1)
		go get(f)
		executor.Async(ctx, e, func(context.Context) (int, error) {
			e.RunInLoop(func() { get(f) })
			e.Execute(func() { get(f) }) // want `cannot wait`
			return scheduled.RetryFunc(ctx, e, scheduled.RetryConfig{}, func(context.Context) (int, error) { return get(f) })
		})
	})
}

func complete(e *executor.Executor, f *promise.Future[int], all []*promise.Future[int]) {
	e.Execute(func() {
		if f.IsDone() {
			f.Await(ctx)
			get(f)
		}
		scheduled.Sleep(e, 1).Await(ctx) // want `cannot wait`
	})
	e.Execute(func() {
		select {
		case <-f.Done():
			f.Await(ctx)
		default:
		}
	})
	e.Execute(func() { get(promise.Resolved(e, 1)) })
	f.OnComplete(func(int, error) { f.Await(ctx) })
	promise.Finally(promise.All(e, all...), func() {
		for _, f := range all {
			get(f)
		}
	})
}

func withAFallback(e *executor.Executor, f *promise.Future[int]) {
	e.Execute(func() {
		if _, err := get(f); errors.Is(err, promise.ErrWouldBlock) {
			f.OnComplete(func(int, error) {})
		}
	})
}
