// Lease keeps a lease alive while a shutdown waits for the job that needs it, and then releases it.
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
	"github.com/eddy/eddy/scheduled"
)

// A lease is a lock in another service, which lapses 3 s after its last renewal. Its methods are called in routines.
type lease interface {
	Renew(ctx context.Context) error
	Release(ctx context.Context) error
}

// lead starts work, and keeps l until e shuts down. The shutdown has work's error.
func lead(e *executor.Executor, l lease, work func(context.Context) error) error {
	job := executor.Spawn(context.Background(), e, work)
	renew := func(ctx context.Context) error {
		ctx, cancel := scheduled.WithTimeout(ctx, e, time.Second)
		defer cancel()
		if err := l.Renew(ctx); err != nil {
			log.Print("the lease is lost: ", err)
			job.Cancel()
		}
		return nil
	}
	renewals, err := e.ScheduleAtFixedRate(time.Second, time.Second, func() {
		executor.Spawn(context.Background(), e, renew)
	}, scheduled.UntilClosed())
	if err != nil {
		return err
	}
	_, err = e.OnStop(func(ctx context.Context) error {
		_, err := job.Await(ctx) // Halfway to the timeout, this hook begins even if the job has not ended.
		if ctx.Err() != nil {
			return err // The job may still be at work, so the lease is left to lapse.
		}
		renewals.Cancel()
		return errors.Join(err, l.Release(ctx))
	})
	return err
}

// pretend stands in for a client of a real service. One that blocks would wrap each call in executor.Block.
type pretend struct{ *log.Logger }

func (p pretend) Renew(context.Context) error   { return p.Output(1, "renewed") }
func (p pretend) Release(context.Context) error { return p.Output(1, "released") }

func run(out io.Writer) error {
	e, err := executor.New(executor.Config{})
	if err != nil {
		return err
	}
	err = lead(e, pretend{log.New(out, "", 0)}, func(ctx context.Context) error {
		_, err := scheduled.Sleep(e, 2500*time.Millisecond).Await(ctx)
		fmt.Fprintln(out, "the job has ended:", err)
		return err
	})
	fmt.Fprintln(out, "shutting down")
	_, shutdownErr := e.ShutdownGracefully(0, time.Minute).Await(context.Background())
	return errors.Join(err, shutdownErr)
}

func main() {
	if err := run(os.Stdout); err != nil {
		log.Fatal(err)
	}
}
