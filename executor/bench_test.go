package executor_test

import (
	"context"
	"fmt"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/eddy/eddy/executor"
	"github.com/eddy/eddy/promise"
)

func benchExecutor(b *testing.B) *executor.Executor {
	e, err := executor.New(executor.Config{})
	require.NoError(b, err)
	b.Cleanup(func() { require.NoError(b, e.Shutdown(context.Background())) })
	b.ReportAllocs()
	return e
}

// produce times b.N calls of submit, shared among the producers, until the last task has run.
func produce(b *testing.B, producers int, submit func(task func())) {
	done, left := make(chan struct{}), b.N
	task := func() {
		if left--; left == 0 {
			close(done)
		}
	}
	var wg sync.WaitGroup
	for p := range producers {
		wg.Go(func() {
			for i, n := p, b.N; i < n; i += producers {
				submit(task)
			}
		})
	}
	wg.Wait()
	<-done
}

// worker is the peer: a goroutine that runs what it receives on a buffered channel.
func worker(b *testing.B) chan<- func() {
	tasks := make(chan func(), 1024)
	go func() {
		for task := range tasks {
			task()
		}
	}()
	b.Cleanup(func() { close(tasks) })
	b.ReportAllocs()
	return tasks
}

func BenchmarkExecute(b *testing.B) {
	for _, producers := range []int{1, 4} {
		b.Run(fmt.Sprintf("producers=%d/eddy", producers), func(b *testing.B) {
			e := benchExecutor(b)
			produce(b, producers, func(task func()) { _ = e.Execute(task) })
		})
		b.Run(fmt.Sprintf("producers=%d/channel", producers), func(b *testing.B) {
			tasks := worker(b)
			produce(b, producers, func(task func()) { tasks <- task })
		})
	}
}

// rally times b.N trips there and back.
func rally(b *testing.B, there, back func(task func())) {
	done, left := make(chan struct{}), b.N
	var ping, pong func()
	pong = func() { back(ping) }
	ping = func() {
		if left--; left < 0 {
			close(done)
			return
		}
		there(pong)
	}
	back(ping)
	<-done
}

func BenchmarkPingPong(b *testing.B) {
	b.Run("eddy", func(b *testing.B) {
		x, y := benchExecutor(b), benchExecutor(b)
		rally(b, func(task func()) { _ = x.Execute(task) }, func(task func()) { _ = y.Execute(task) })
	})
	b.Run("channel", func(b *testing.B) {
		x, y := worker(b), worker(b)
		rally(b, func(task func()) { x <- task }, func(task func()) { y <- task })
	})
}

func BenchmarkSubmitAwait(b *testing.B) {
	b.Run("eddy", func(b *testing.B) {
		e, ctx := benchExecutor(b), context.Background()
		for b.Loop() {
			if _, err := executor.Submit(e, func() (int, error) { return 1, nil }).Await(ctx); err != nil {
				b.Fatal(err)
			}
		}
	})
	b.Run("channel", func(b *testing.B) {
		tasks := worker(b)
		for b.Loop() {
			reply := make(chan int, 1)
			tasks <- func() { reply <- 1 }
			<-reply
		}
	})
}

func BenchmarkScheduleCancel(b *testing.B) {
	const pending = 1_000_000
	nothing := func() {}
	delay := func(i int) time.Duration { return time.Hour + time.Duration(i*7919%pending)*time.Millisecond }
	b.Run("eddy", func(b *testing.B) {
		e := benchExecutor(b)
		_, err := executor.Submit(e, func() (struct{}, error) {
			for i := range pending {
				_, _ = e.Schedule(delay(i), nothing)
			}
			for i := 0; b.Loop(); i++ {
				timer, _ := e.Schedule(delay(i), nothing)
				timer.Cancel()
			}
			return struct{}{}, nil
		}).Await(context.Background())
		require.NoError(b, err)
	})
	b.Run("AfterFunc", func(b *testing.B) {
		b.ReportAllocs()
		for i := range pending {
			defer time.AfterFunc(delay(i), nothing).Stop()
		}
		for i := 0; b.Loop(); i++ {
			time.AfterFunc(delay(i), nothing).Stop()
		}
	})
}

func BenchmarkChain(b *testing.B) {
	chain := func(b *testing.B, submit func(task func())) {
		done, left := make(chan struct{}), b.N
		var hop func()
		hop = func() {
			if left--; left < 0 {
				close(done)
				return
			}
			submit(hop)
		}
		submit(hop)
		<-done
	}
	b.Run("eddy", func(b *testing.B) {
		e := benchExecutor(b)
		chain(b, func(task func()) { _ = e.Execute(task) })
	})
	b.Run("channel", func(b *testing.B) {
		tasks := worker(b)
		chain(b, func(task func()) { tasks <- task })
	})
}

func BenchmarkRoutinesBackAndForth(b *testing.B) {
	b.Run("eddy", func(b *testing.B) {
		e := benchExecutor(b)
		turns := [2]*promise.Promise[int]{promise.New[int](e), promise.New[int](e)}
		scope := executor.NewScope(context.Background(), e, 0)
		turns[0].Resolve(0)
		for side := range 2 {
			scope.Async(func(ctx context.Context) error {
				for range b.N {
					n, err := turns[side].Future().Await(ctx)
					if err != nil {
						return err
					}
					turns[side] = promise.New[int](e)
					turns[1-side].Resolve(n + 1)
				}
				return nil
			})
		}
		require.NoError(b, scope.Wait())
	})
	b.Run("channel", func(b *testing.B) {
		there, back := make(chan int), make(chan int)
		defer close(there)
		go func() {
			for n := range there {
				back <- n + 1
			}
		}()
		for n := range b.N {
			there <- n
			<-back
		}
	})
}

func BenchmarkEightMaps(b *testing.B) {
	const stages = 8
	b.Run("eddy", func(b *testing.B) {
		e := benchExecutor(b)
		done := promise.Repeat(e, func() func() *promise.Future[bool] {
			left := b.N
			return func() *promise.Future[bool] {
				source := promise.New[bool](e)
				last := source.Future()
				for range stages {
					last = promise.Map(last, func(more bool) (bool, error) { return more, nil })
				}
				left--
				source.Resolve(left > 0)
				return last
			}
		}())
		_, err := done.Await(context.Background())
		require.NoError(b, err)
	})
	b.Run("channel", func(b *testing.B) {
		for b.Loop() {
			source := make(chan bool, 1)
			last := source
			for range stages {
				in, out := last, make(chan bool, 1)
				go func() { out <- <-in }()
				last = out
			}
			source <- true
			<-last
		}
	})
}

// inRoutine runs step b.N times in one routine.
func inRoutine(b *testing.B, e *executor.Executor, step func(context.Context) error) {
	b.ReportAllocs()
	b.ResetTimer()
	err := failure(spawn(e, func(ctx context.Context) (err error) {
		for i := 0; i < b.N && err == nil; i++ {
			err = step(ctx)
		}
		return err
	}))
	if err != nil {
		b.Fatal(err)
	}
}

func BenchmarkARoutineAwaits(b *testing.B) {
	quick := func(context.Context) (int, error) { return 0, nil }
	b.Run("Async", func(b *testing.B) {
		e := benchExecutor(b)
		inRoutine(b, e, func(ctx context.Context) error { return errOf(executor.Async(ctx, e, quick).Await(ctx)) })
	})
	b.Run("Go", func(b *testing.B) {
		e := benchExecutor(b)
		inRoutine(b, e, func(ctx context.Context) error { return errOf(executor.Go(ctx, e, quick).Await(ctx)) })
	})
	b.Run("Sleep", func(b *testing.B) {
		e := benchExecutor(b)
		inRoutine(b, e, func(ctx context.Context) error { return sleep(ctx, e, 0) })
	})
	b.Run("Ask", func(b *testing.B) {
		e := benchExecutor(b)
		a := newCounter(e, executor.ActorConfig{})
		inRoutine(b, e, func(ctx context.Context) error { return errOf(executor.Ask(a, read).Await(ctx)) })
	})
	b.Run("AskAsync", func(b *testing.B) {
		e := benchExecutor(b)
		a := newCounter(e, executor.ActorConfig{})
		msg := func(context.Context, *int) (int, error) { return 0, nil }
		inRoutine(b, e, func(ctx context.Context) error { return errOf(executor.AskAsync(ctx, a, msg).Await(ctx)) })
	})
}

func BenchmarkTell(b *testing.B) {
	a := newCounter(benchExecutor(b), executor.ActorConfig{})
	produce(b, 1, func(task func()) { _ = a.Tell(func(*int) { task() }) })
}

func BenchmarkBatcherAdd(b *testing.B) {
	e, err := executor.New(executor.Config{})
	check(err)
	rows, err := executor.NewBatcher(e, executor.BatcherConfig{}, func(context.Context, []int) error { return nil })
	check(err)
	b.ReportAllocs()
	for b.Loop() {
		rows.Add(bg, 1)
	}
	check(e.Shutdown(bg))
}
