// Rate paces routines with a limiter of golang.org/x/time/rate.
//
//	go run ./rate
package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"time"

	"golang.org/x/time/rate"

	"github.com/eddy/eddy/executor"
	"github.com/eddy/eddy/scheduled"
)

// wait is limiter.Wait for a routine. That one would block the executor, and know nothing of a simulation's clock.
func wait(ctx context.Context, s scheduled.Scheduler, limiter *rate.Limiter) error {
	now := s.Now()
	token := limiter.ReserveN(now, 1)
	if !token.OK() {
		return errors.New("the limiter's burst is 0")
	}
	sleep := scheduled.Sleep(s, token.DelayFrom(now))
	_, err := sleep.Await(ctx)
	if err != nil {
		sleep.Cancel()
		token.CancelAt(s.Now())
	}
	return err
}

// call makes n calls at once, as far as the limiter lets it.
func call(ctx context.Context, e *executor.Executor, limiter *rate.Limiter, n int, fn func(i int)) error {
	calls := executor.NewScope(ctx, e, 0)
	for i := range n {
		calls.Async(func(ctx context.Context) error {
			if err := wait(ctx, e, limiter); err != nil {
				return err
			}
			fn(i)
			return nil
		})
	}
	return calls.Wait()
}

func main() {
	e, err := executor.New(executor.Config{})
	if err != nil {
		log.Fatal(err)
	}
	ctx := context.Background()
	err = call(ctx, e, rate.NewLimiter(rate.Every(20*time.Millisecond), 2), 4, func(i int) { fmt.Println("call", i) })
	if err := errors.Join(err, e.Shutdown(ctx)); err != nil {
		log.Fatal(err)
	}
}
