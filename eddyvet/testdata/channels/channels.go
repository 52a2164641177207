// Package channels has channel operations in callbacks.
package channels

import (
	"context"
	"time"

	"github.com/eddy/eddy/executor"
	"github.com/eddy/eddy/promise"
)

type server struct{ results, events chan int }

func newServer() *server { return &server{results: make(chan int, 8), events: make(chan int)} }

func sends(e *executor.Executor, s *server, unseen chan int, n int) {
	unbuffered, zero, buffered, sized := make(chan int), make(chan int, 0), make(chan int, 1), make(chan int, n)
	e.Execute(func() {
		unbuffered <- 1  // want `a send on an unbuffered channel blocks the executor; give the channel a buffer`
		zero <- 1        // want `a send`
		s.events <- 1    // want `a send`
		send(unbuffered) // want `a send on an unbuffered channel \(channels.go:\d+, through send\)`
		buffered <- 1
		sized <- 1
		unseen <- 1
		s.results <- 1
		send(buffered)
		close(unbuffered)
	})
}

func send(ch chan<- int) { ch <- 1 }

func receives(ctx context.Context, e *executor.Executor, ch chan int, f *promise.Future[int]) {
	jobs := make(chan int, 10)
	e.Execute(func() {
		<-ch             // want `a receive from a channel blocks the executor; use executor.Receive`
		println(<-jobs)  // want `a receive`
		<-ctx.Done()     // want `executor.WaitDone`
		<-time.After(1)  // want `scheduled.Sleep`
		<-f.Done()       // want `add a listener`
		for range jobs { // want `a range over a channel blocks`
		}
	})
}

func receivesThatSucceed(e *executor.Executor, ch chan int, f *promise.Future[int], t *time.Timer) {
	semaphore, result := make(chan struct{}, 4), make(chan int, 1)
	e.Execute(func() {
		defer func() { <-semaphore }()
		for len(ch) > 0 {
			println(<-ch)
		}
		if !t.Stop() {
			<-t.C
		}
	})
	e.Execute(func() {
		close(ch)
		for range ch {
		}
	})
	f.OnComplete(func(int, error) {
		println(<-result)
		<-f.Done()
	})
}

func selects(ctx context.Context, e *executor.Executor, ch chan int) {
	unbuffered, buffered := make(chan int), make(chan int, 1)
	e.Execute(func() {
		select { // want `a select with no default blocks the executor; add a default`
		case v := <-ch:
			println(v)
		case unbuffered <- 1:
		case <-ctx.Done():
		}
		select {
		case <-ch:
			time.Sleep(1) // want `time.Sleep`
		case unbuffered <- 1:
		default:
		}
		select {
		case buffered <- 1:
		case <-ctx.Done():
		}
		select {} // want `a select`
	})
}
