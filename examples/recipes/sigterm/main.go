// Sigterm is a worker that finishes the jobs that it has accepted before it exits.
package main

import (
	"context"
	"log"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/eddy/eddy/executor"
	"github.com/eddy/eddy/scheduled"
)

func work(ctx context.Context, e *executor.Executor, jobs *executor.Queue[int]) error {
	for {
		job, err := jobs.Take(ctx)
		if err != nil {
			return err // The shutdown has found the queue empty, or has run out of time.
		}
		log.Print("starting job ", job)
		if _, err := scheduled.Sleep(e, time.Second).Await(ctx); err != nil { // The job itself.
			return err
		}
		log.Print("finished job ", job)
	}
}

func main() {
	signaled, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	e, err := executor.New(executor.Config{})
	if err != nil {
		log.Fatal(err)
	}
	jobs, err := executor.NewQueue[int](e, 100)
	if err != nil {
		log.Fatal(err)
	}
	executor.Spawn(context.Background(), e, func(ctx context.Context) error { return work(ctx, e, jobs) })
	for job := range 2 {
		if err := jobs.Put(signaled, job+1); err != nil {
			log.Print("job ", job+1, " is refused: ", err)
		}
	}

	<-signaled.Done()
	stop() // A second signal ends the program at once.
	log.Print("shutting down")
	if _, err := e.ShutdownGracefully(0, 25*time.Second).Await(context.Background()); err != nil {
		log.Fatal(err)
	}
	log.Print("no job was cut short")
}
