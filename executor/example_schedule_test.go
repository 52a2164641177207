package executor_test

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/eddy/eddy/executor"
	"github.com/eddy/eddy/promise"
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

// A schedule says when it will start next, as a status page would show.
func ExampleCronConfig() {
	ctx := context.Background()
	e, err := executor.New(executor.Config{})
	check(err)
	defer e.Shutdown(ctx) //nolint:errcheck // it has no work left
	next := make(chan time.Time, 1)

	cfg := executor.CronConfig{Jitter: 30 * time.Minute, OnNext: func(start time.Time) {
		select {
		case next <- start:
		default: // a callback must not block
		}
	}}
	_, err = executor.Cron(ctx, e, scheduled.Daily(2*time.Hour, time.UTC), cfg, func(context.Context, time.Time) error { return nil })
	check(err)

	fmt.Println("it starts in hour", (<-next).Hour())
	// Output: it starts in hour 2
}

func ExampleBatcher_AddWeighted() {
	ctx := context.Background()
	e, err := executor.New(executor.Config{})
	check(err)
	defer e.Shutdown(ctx) //nolint:errcheck // it has no work left

	packets, err := executor.NewBatcher(e, executor.BatcherConfig{MaxWeight: 8, MaxAge: time.Hour}, func(_ context.Context, words []string) error {
		fmt.Println("send", words)
		return nil
	})
	check(err)
	for _, word := range []string{"one", "two", "three"} {
		packets.AddWeighted(ctx, word, len(word))
	}
	check(packets.Flush(ctx))
	packets.AddWeighted(ctx, "four", 4)
	check(packets.Close(ctx))
	_, err = packets.Add(ctx, "five").Await(ctx)
	fmt.Println(errors.Is(err, executor.ErrBatcherClosed))
	// Output:
	// send [one two]
	// send [three]
	// send [four]
	// true
}

func ExampleExecutor_Random() {
	e, err := executor.New(executor.Config{})
	check(err)
	defer e.Shutdown(context.Background()) //nolint:errcheck // it has no work left

	_, err = scheduled.Sleep(e, time.Duration(e.Random()*float64(time.Millisecond))).Await(context.Background())
	fmt.Println(err)
	// Output: <nil>
}

// A hook that is added only once there is something to save still stops in the order in which its owner was made.
func ExampleExecutor_ReserveStop() {
	e, err := executor.New(executor.Config{})
	check(err)
	say := func(what string) func(context.Context) error {
		return func(context.Context) error {
			fmt.Println(what)
			return nil
		}
	}

	cache := e.ReserveStop(nil)
	_, err = e.OnStop(say("stop the cache's users"))
	check(err)
	_, err = cache.OnStop(say("save the cache"))
	check(err)
	check(e.Shutdown(context.Background()))
	// Output:
	// stop the cache's users
	// save the cache
}

// A reload that waits for the next reload gets an error, where it would hang.
func ExampleDuty() {
	ctx := context.Background()
	e, err := executor.New(executor.Config{})
	check(err)
	defer e.Shutdown(ctx) //nolint:errcheck // it has no work left

	var reloading executor.Duty
	reloaded := promise.New[struct{}](e)
	executor.Behind(&reloading, reloaded)
	_, err = executor.Spawn(ctx, e, func(ctx context.Context) error {
		defer reloaded.Resolve(struct{}{})
		return reloading.Do(func() error {
			_, err := reloaded.Future().Await(ctx)
			return err
		})
	}).Await(ctx)
	fmt.Println(errors.Is(err, promise.ErrDeadlock))
	// Output: true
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
