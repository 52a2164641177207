package executor_test

import (
	"context"
	"fmt"
	"time"

	"github.com/eddy/eddy/executor"
	"github.com/eddy/eddy/scheduled"
)

func ExampleCron() {
	ctx := context.Background()
	e, err := executor.New(executor.Config{})
	check(err)
	defer e.Shutdown(ctx) //nolint:errcheck // it has no work left
	ran := make(chan string, 2)
	lastRun := time.Now().Add(-72 * time.Hour) // as the program stored it before it was last stopped

	nightly := scheduled.Daily(2*time.Hour+30*time.Minute, time.UTC)
	_, err = executor.Cron(ctx, e, nightly, executor.CronConfig{Name: "report", Since: lastRun}, func(_ context.Context, due time.Time) error {
		ran <- "the report of " + due.Format("15:04")
		return nil
	})
	check(err)

	fmt.Println(<-ran)
	// Output: the report of 02:30
}

func ExampleBatcher() {
	ctx := context.Background()
	e, err := executor.New(executor.Config{})
	check(err)

	rows, err := executor.NewBatcher(e, executor.BatcherConfig{MaxItems: 2, MaxAge: time.Minute}, func(_ context.Context, rows []string) error {
		fmt.Println("insert", rows)
		return nil
	})
	check(err)
	rows.Add(ctx, "a")
	_, err = rows.Add(ctx, "b").Await(ctx) // the result of its flush
	check(err)
	rows.Add(ctx, "c")
	check(e.Shutdown(ctx)) // flushes what is left
	// Output:
	// insert [a b]
	// insert [c]
}

// To debounce, move one timer at each event.
func ExampleExecutor_Schedule_debounce() {
	e, err := executor.New(executor.Config{})
	check(err)
	edits := 0
	save := func() { fmt.Println("saved", edits, "edits") }

	var pending *scheduled.Timer // only e touches it
	changed := func() {
		if pending == nil || !pending.Reschedule(10*time.Millisecond) {
			pending, _ = e.Schedule(10*time.Millisecond, save) // a refusal fails its future
			executor.HoldFor(e, pending.Future())              // a shutdown waits for the save
		}
	}

	check(e.Execute(func() {
		for ; edits < 3; edits++ {
			changed()
		}
	}))
	check(e.Shutdown(context.Background()))
	// Output: saved 3 edits
}
