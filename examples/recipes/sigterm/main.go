// Sigterm is a worker that finishes its job before it exits.
package main

import (
	"context"
	"errors"
	"log"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/eddy/eddy/executor"
	"github.com/eddy/eddy/scheduled"
)

func work(ctx context.Context, e *executor.Executor, queue <-chan int) error {
	open, cancel := executor.UntilShutdown(ctx, e) // It ends when the shutdown begins, and ctx at its timeout.
	defer cancel()
	for open.Err() == nil {
		job, ok, _ := executor.Receive(open, queue)
		if !ok {
			break
		}
		log.Print("starting job ", job)
		if _, err := scheduled.Sleep(e, time.Second).Await(ctx); err != nil { // The job itself.
			return err
		}
		log.Print("finished job ", job)
	}
	return nil
}

func main() {
	e, err := executor.New(executor.Config{})
	if err != nil {
		log.Fatal(err)
	}
	signaled, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	queue := make(chan int, 100)
	for job := range cap(queue) {
		queue <- job + 1
	}
	worker := executor.Spawn(context.Background(), e, func(ctx context.Context) error { return work(ctx, e, queue) })

	<-signaled.Done()
	stop() // A second signal ends the program at once.
	log.Print("shutting down")
	_, err = e.ShutdownGracefully(0, 25*time.Second).Await(context.Background())
	_, jobErr := worker.Result()
	if err := errors.Join(err, jobErr); err != nil {
		log.Fatal(err)
	}
	log.Print("no job was cut short")
}
