// Cron runs a job on a schedule that github.com/robfig/cron has parsed, until it is interrupted.
//
//	go run ./cron [-when '30 2 * * *'] [-zone Europe/Berlin]
package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"os"
	"os/signal"
	"strings"
	"time"

	"github.com/robfig/cron/v3"

	"github.com/eddy/eddy/executor"
	"github.com/eddy/eddy/scheduled"
)

// calendar parses a cron expression. The parser's schedule is a calendar as it is. But by itself it skips a time on
// the night when the clocks go forward, and has it twice when they go back, which InZone puts right.
func calendar(expression, zone string) (scheduled.Calendar, error) {
	loc, err := time.LoadLocation(strings.TrimSpace(zone))
	if err != nil {
		return nil, err
	}
	schedule, err := cron.ParseStandard(strings.ToLower(strings.TrimSpace(expression)))
	if err != nil {
		return nil, fmt.Errorf("the schedule %q: %w", expression, err)
	}
	return scheduled.InZone(schedule, loc), nil
}

func main() {
	expression := flag.String("when", "* * * * *", "the schedule, as in a crontab")
	zone := flag.String("zone", "Local", "the time zone")
	flag.Parse()
	when, err := calendar(*expression, *zone)
	if err != nil {
		log.Fatal(err)
	}
	e, err := executor.New(executor.Config{Manual: true})
	if err != nil {
		log.Fatal(err)
	}
	_, err = executor.Cron(context.Background(), e, when, executor.CronConfig{}, func(_ context.Context, due time.Time) error {
		log.Print("running for ", due)
		return nil
	})
	if err != nil {
		log.Fatal(err)
	}
	interrupted, _ := signal.NotifyContext(context.Background(), os.Interrupt)
	context.AfterFunc(interrupted, func() { e.ShutdownGracefully(0, time.Minute) })
	if _, err := e.Run(); err != nil {
		log.Fatal(err)
	}
}
