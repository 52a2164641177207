// Nightly runs a report at half past two in Berlin, until it is interrupted.
package main

import (
	"context"
	"fmt"
	"io"
	"log"
	"os"
	"os/signal"
	"syscall"
	"time"
	_ "time/tzdata" // for machines that have no time zones of their own

	"github.com/eddy/eddy/executor"
	"github.com/eddy/eddy/scheduled"
)

func scheduleReports(e *executor.Executor, out io.Writer) error {
	berlin, err := time.LoadLocation("Europe/Berlin")
	if err != nil {
		return err
	}
	cfg := executor.CronConfig{Name: "report", Missed: executor.MissedRunLatest, Overlap: executor.OverlapSkip}
	_, err = executor.Cron(context.Background(), e, scheduled.Daily(2*time.Hour+30*time.Minute, berlin), cfg,
		func(_ context.Context, due time.Time) error { // This is a routine, so it may wait.
			_, err := fmt.Fprintln(out, "the report of", due.In(berlin).Format("2 Jan 15:04 MST"))
			return err
		})
	return err
}

func main() {
	e, err := executor.New(executor.Config{Manual: true})
	if err != nil {
		log.Fatal(err)
	}
	if err := scheduleReports(e, os.Stdout); err != nil {
		log.Fatal(err)
	}
	signaled, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(signaled, func() {
		stop()
		log.Print("shutting down")
		e.ShutdownGracefully(0, time.Minute) // It waits for a report that is under way.
	})
	log.Print("waiting for the night")
	if _, err := e.Run(); err != nil {
		log.Fatal(err)
	}
}
