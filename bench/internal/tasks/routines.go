//go:build linux

package tasks

import (
	"context"
	"fmt"
	"runtime"
	"sync/atomic"
	"time"

	"github.com/eddy/eddy/bench/internal/stats"
	"github.com/eddy/eddy/executor"
	"github.com/eddy/eddy/promise"
)

// routines has one routine ask and another answer, and counts the round trips.
func (b bench) routines() stats.Sample {
	if b.subject == Channel {
		return b.measure(goroutineDialog)
	}
	return b.measure(b.start(short).routineDialog)
}

// hangUp is the question that ends a dialog. Any other is answered with the next number.
const hangUp = -1

// again checks an answer, and reports whether there is time for another question.
func again(question, answer int, end time.Time) bool {
	if answer != question+1 {
		panic(fmt.Sprintf("the answer to %d was %d", question, answer))
	}
	return answer%batch != 0 || time.Until(end) > 0
}

func await[T any](ctx context.Context, f *promise.Future[T]) T {
	value, err := f.Await(ctx)
	must(err)
	return value
}

func (r runner) routineDialog(end time.Time) int {
	ctx := context.Background()
	var answer *promise.Promise[int]
	question := promise.New[int](r.eddy)
	answerer := executor.Async(ctx, r.eddy, func(ctx context.Context) (struct{}, error) {
		for {
			n := await(ctx, question.Future())
			if n == hangUp {
				return struct{}{}, nil
			}
			question = promise.New[int](r.eddy)
			answer.Resolve(piece(n))
		}
	})
	asker := executor.Async(ctx, r.eddy, func(ctx context.Context) (trips int, _ error) {
		for more := true; more; trips++ {
			answer = promise.New[int](r.eddy)
			question.Resolve(trips)
			more = again(trips, await(ctx, answer.Future()), end)
		}
		question.Resolve(hangUp)
		return trips, nil
	})
	await(ctx, answerer)
	return await(ctx, asker)
}

func goroutineDialog(end time.Time) (trips int) {
	questions, answers := make(chan int), make(chan int)
	defer close(questions)
	go func() {
		for n := range questions {
			answers <- piece(n)
		}
	}()
	for more := true; more; trips++ {
		questions <- trips
		more = again(trips, <-answers, end)
	}
	return trips
}

// suspended starts size routines that all wait for one event, and then lets them finish. It does so once, whatever
// the duration, since a second time would reuse their stacks. The time leaves out the weighing in between.
func (b bench) suspended() stats.Sample {
	suspend := suspendGoroutines
	if b.subject != Channel {
		suspend = b.start(short).suspendRoutines
	}
	must(b.warm())
	before, start := liveBytes(), time.Now()
	finish := suspend(b.size)
	elapsed := time.Since(start)
	held := liveBytes() - before
	start = time.Now()
	if finished := finish(); finished != b.size {
		panic(fmt.Sprintf("%d of %d finished", finished, b.size))
	}
	elapsed += time.Since(start)
	return stats.Sample{"time": float64(elapsed) / float64(b.size), "live": held / float64(b.size)}
}

func liveBytes() float64 {
	runtime.GC()
	var m runtime.MemStats
	runtime.ReadMemStats(&m)
	return float64(m.HeapAlloc + m.StackInuse)
}

func (r runner) suspendRoutines(n int) (finish func() int) {
	var (
		event             = promise.New[int](r.eddy)
		all               = make(chan struct{}, 1)
		started, finished int
	)
	wait := func(ctx context.Context) (struct{}, error) {
		if started++; started == n {
			all <- struct{}{}
		}
		one := await(ctx, event.Future())
		if finished += one; finished == n {
			all <- struct{}{}
		}
		return struct{}{}, nil
	}
	for range n {
		executor.Async(context.Background(), r.eddy, wait)
	}
	<-all
	return func() (count int) {
		event.Resolve(1)
		<-all
		r.do(func() { count = finished })
		return count
	}
}

func suspendGoroutines(n int) (finish func() int) {
	var (
		event    = make(chan struct{})
		all      = make(chan struct{}, 1)
		started  atomic.Int64
		finished atomic.Int64
	)
	wait := func() {
		if started.Add(1) == int64(n) {
			all <- struct{}{}
		}
		<-event
		if finished.Add(1) == int64(n) {
			all <- struct{}{}
		}
	}
	for range n {
		go wait()
	}
	<-all
	return func() int {
		close(event)
		<-all
		return int(finished.Load())
	}
}
