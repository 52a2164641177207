//go:build linux

package tasks

import (
	"context"
	"fmt"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/eddy/eddy/bench/internal/stats"
	"github.com/eddy/eddy/executor"
	"github.com/eddy/eddy/scheduled"
)

// This file has what the routines of a service do all day.

// piece returns n+1, and takes about 3 kB of stack in several frames to do so, as a call of package fmt does.
func piece(n int) int { return descend(n, 8) }

//go:noinline
func descend(n, depth int) int {
	var frame [46]int
	frame[depth] = n
	if depth > 1 {
		n = descend(n, depth-1)
	} else {
		n++
	}
	return n + frame[depth+1] // which is zero, but keeps the compiler from doing without the frame
}

func expect(got, want int) {
	if got != want {
		panic(fmt.Sprintf("the result is %d, not %d", got, want))
	}
}

// callers has so many routines, or goroutines, repeat a call until the end.
func (b bench) callers(n int, onEddy func(context.Context, *executor.Executor, int) int, plain func(context.Context, int) int) stats.Sample {
	r := b.start(short)
	return b.measure(func(end time.Time) int {
		var total atomic.Int64
		var all sync.WaitGroup
		repeat := func(ctx context.Context) error {
			defer all.Done()
			calls := 0
			for ; calls%16 != 0 || calls == 0 || time.Until(end) > 0; calls++ {
				if r.eddy != nil {
					expect(onEddy(ctx, r.eddy, calls), calls+1)
				} else {
					expect(plain(ctx, calls), calls+1)
				}
			}
			total.Add(int64(calls))
			return nil
		}
		all.Add(n)
		for range n {
			if r.eddy != nil {
				executor.Spawn(context.Background(), r.eddy, repeat)
			} else {
				go func() { must(repeat(context.Background())) }()
			}
		}
		all.Wait()
		return int(total.Load())
	})
}

func goAndReceive(_ context.Context, n int) int {
	result := make(chan int, 1)
	go func() { result <- piece(n) }()
	return <-result
}

func (b bench) async() stats.Sample {
	return b.callers(1, func(ctx context.Context, e *executor.Executor, n int) int {
		return await(ctx, executor.Async(ctx, e, func(context.Context) (int, error) { return piece(n), nil }))
	}, goAndReceive)
}

func (b bench) scope() stats.Sample {
	return b.callers(1, func(ctx context.Context, e *executor.Executor, n int) int {
		ctx, cancel := scheduled.WithTimeout(ctx, e, time.Minute)
		defer cancel()
		var results [3]int
		scope := executor.NewScope(ctx, e, 0)
		for i := range results {
			scope.Async(func(ctx context.Context) error {
				results[i] = piece(n)
				return ctx.Err()
			})
		}
		must(scope.Wait())
		return min(results[0], results[1], results[2])
	}, func(ctx context.Context, n int) int {
		ctx, cancel := context.WithTimeout(ctx, time.Minute)
		defer cancel()
		var results [3]int
		group, ctx := errgroup.WithContext(ctx)
		for i := range results {
			group.Go(func() error {
				results[i] = piece(n)
				return ctx.Err()
			})
		}
		must(group.Wait())
		return min(results[0], results[1], results[2])
	})
}

func (b bench) block() stats.Sample {
	return b.callers(b.size, func(ctx context.Context, _ *executor.Executor, n int) int {
		result, err := executor.Block(ctx, func(context.Context) (int, error) { return piece(n), nil })
		must(err)
		return result
	}, goAndReceive)
}

func (b bench) awaitGo() stats.Sample {
	return b.callers(b.size, func(ctx context.Context, e *executor.Executor, n int) int {
		return await(ctx, executor.Go(ctx, e, func(context.Context) (int, error) { return piece(n), nil }))
	}, goAndReceive)
}

// queues has one routine ask and another answer, through two queues.
func (b bench) queues() stats.Sample {
	if b.subject == Channel {
		return b.measure(goroutineDialog)
	}
	e := b.start(short).eddy
	return b.measure(func(end time.Time) int {
		questions, err := executor.NewQueue[int](e, 1)
		must(err)
		answers, err := executor.NewQueue[int](e, 1)
		must(err)
		ctx := context.Background()
		answerer := executor.Spawn(ctx, e, func(ctx context.Context) error {
			for n, err := questions.Take(ctx); err == nil; n, err = questions.Take(ctx) {
				must(answers.Put(ctx, piece(n)))
			}
			return nil
		})
		defer await(ctx, answerer)
		return await(ctx, executor.Async(ctx, e, func(ctx context.Context) (trips int, _ error) {
			defer questions.Close()
			for more := true; more; trips++ {
				must(questions.Put(ctx, trips))
				answer, err := answers.Take(ctx)
				must(err)
				more = again(trips, answer, end)
			}
			return trips, nil
		}))
	})
}

// owner has size goroutines that each compute for a few microseconds, and then have the runner do a piece of work.
func (b bench) owner() stats.Sample {
	r, ran := b.start(short), new(counter)
	return b.measure(func(end time.Time) int {
		var total atomic.Int64
		var all sync.WaitGroup
		for range b.size {
			all.Go(func() {
				call := r.caller(func() (int, error) {
					ran.n = piece(ran.n)
					return ran.n, nil
				})
				var random rand.PCG
				calls := 0
				for ; calls == 0 || time.Until(end) > 0; calls++ {
					for range 1500 {
						random.Uint64()
					}
					_, err := call()
					must(err)
				}
				total.Add(int64(calls))
			})
		}
		all.Wait()
		return ran.expect(r, int(total.Load()))
	})
}
