// Queue runs a few blocking jobs at a time, with retries, and refuses those that it has no room for.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"os"
	"time"

	"github.com/eddy/eddy/executor"
	"github.com/eddy/eddy/promise"
	"github.com/eddy/eddy/scheduled"
)

// A job may block.
type job func(ctx context.Context) (string, error)

// submit may be called from any goroutine. If the pool is full, the future has failed with ErrQueueFull.
func submit(e *executor.Executor, pool *executor.Pool, j job) *promise.Future[string] {
	return executor.GoIn(context.Background(), e, pool, func(ctx context.Context) (string, error) {
		policy := scheduled.RetryConfig{Attempts: 3, Delay: 100 * time.Millisecond}
		return scheduled.RetryFunc(ctx, e, policy, func(ctx context.Context) (string, error) {
			ctx, cancel := scheduled.WithTimeout(ctx, e, 10*time.Second)
			defer cancel()
			return j(ctx)
		})
	})
}

func run(out io.Writer) error {
	pool, poolErr := executor.NewPool(executor.PoolConfig{MaxRunning: 2, MaxWaiting: 1})
	e, err := executor.New(executor.Config{})
	if err := errors.Join(poolErr, err); err != nil {
		return err
	}
	var results []*promise.Future[string]
	for n := range 4 {
		attempts := 0
		results = append(results, submit(e, pool, func(context.Context) (string, error) {
			time.Sleep(200 * time.Millisecond)
			if attempts++; attempts <= n {
				return "", errors.New("not yet")
			}
			return fmt.Sprint("done at attempt ", attempts), nil
		}))
	}
	_, err = e.ShutdownGracefully(0, time.Minute).Await(context.Background()) // It waits for every job that was accepted.
	for n, f := range results {
		text, err := f.Result()
		fmt.Fprintf(out, "job %d: %q, %v\n", n, text, err)
	}
	return err
}

func main() {
	if err := run(os.Stdout); err != nil {
		log.Fatal(err)
	}
}
