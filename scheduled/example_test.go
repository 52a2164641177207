package scheduled_test

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/eddy/eddy/executor"
	"github.com/eddy/eddy/promise"
	"github.com/eddy/eddy/scheduled"
)

func ExampleScheduler() {
	e, _ := executor.New(executor.Config{})
	defer e.ShutdownNow()

	timer, err := e.Schedule(10*time.Millisecond, func() {
		fmt.Println("on the executor:", e.InLoop())
	})
	if err != nil {
		fmt.Println("refused:", err)
	}
	<-timer.Future().Done()
	// Output: on the executor: true
}

// A timer that cancels itself is scheduled on its executor, so that it cannot run before its handle is stored.
func ExampleScheduler_fixedRate() {
	e, _ := executor.New(executor.Config{})
	defer e.ShutdownNow()

	done := make(chan struct{})
	_ = e.Execute(func() {
		var ticker *scheduled.Timer
		ticks := 0
		ticker, _ = e.ScheduleAtFixedRate(0, 5*time.Millisecond, func() {
			ticks++
			fmt.Println("tick", ticks)
			if ticks == 3 {
				ticker.Cancel()
				close(done)
			}
		})
	})
	<-done
	// Output:
	// tick 1
	// tick 2
	// tick 3
}

// A shutdown ends a repeating timer.
func ExampleScheduler_fixedDelay() {
	e, _ := executor.New(executor.Config{})

	backlog := 3
	sweeper, _ := e.ScheduleWithFixedDelay(0, 5*time.Millisecond, func() {
		if backlog--; backlog == 0 {
			e.ShutdownGracefully(0, time.Second)
		}
	})
	_, err := sweeper.Future().Await(context.Background())
	fmt.Println(err)
	// Output: executor: shut down
}

func ExampleSkipMissed() {
	e, _ := executor.New(executor.Config{})
	defer e.ShutdownNow()

	frames := make(chan string, 1)
	draw := func() {
		select {
		case frames <- "frame":
		default:
		}
	}
	// After a stall there is one late frame, not a burst of them.
	timer, _ := e.ScheduleAtFixedRate(0, time.Second/60, draw, scheduled.SkipMissed())
	defer timer.Cancel()
	fmt.Println(<-frames, <-frames)
	// Output: frame frame
}

func ExampleTimer_Cancel() {
	e, _ := executor.New(executor.Config{})
	defer e.ShutdownNow()

	reminder, _ := e.Schedule(time.Hour, func() { fmt.Println("time is up") })
	fmt.Println(reminder.Cancel(), reminder.Cancel())
	// Output: true false
}

func ExampleTimer_Reschedule() {
	e, _ := executor.New(executor.Config{})
	defer e.ShutdownNow()

	flush, _ := e.Schedule(time.Hour, func() { fmt.Println("flushed") })
	flush.Reschedule(0) // the batch is full: do not wait
	<-flush.Future().Done()
	fmt.Println(flush.Reschedule(time.Hour))
	// Output:
	// flushed
	// false
}

func ExampleSleep() {
	e, _ := executor.New(executor.Config{})
	defer e.ShutdownNow()

	pause := scheduled.Sleep(e, 10*time.Millisecond)
	greeting := promise.Map(pause, func(struct{}) (string, error) { return "good morning", nil })
	fmt.Println(greeting.Await(context.Background()))
	// Output: good morning <nil>
}

func ExampleTimeout() {
	e, _ := executor.New(executor.Config{})
	defer e.ShutdownNow()

	query := executor.Go(context.Background(), e, func(ctx context.Context) (string, error) {
		<-ctx.Done() // a server that never answers
		return "", ctx.Err()
	})
	_, err := scheduled.Timeout(e, query, 10*time.Millisecond).Await(context.Background())
	fmt.Println(errors.Is(err, scheduled.ErrTimeout))
	// Output: true
}

func ExampleRetry() {
	e, _ := executor.New(executor.Config{})
	defer e.ShutdownNow()

	fetch := func(n int) *promise.Future[string] {
		if n < 3 {
			return promise.Rejected[string](e, errors.New("unavailable"))
		}
		return promise.Resolved(e, fmt.Sprint("answered attempt ", n))
	}
	cfg := scheduled.RetryConfig{Attempts: 5, Delay: time.Millisecond, Jitter: 0.5}
	reply := scheduled.Retry(e, cfg, func(n int) *promise.Future[string] {
		return scheduled.Timeout(e, fetch(n), time.Second) // a limit for each attempt
	})
	fmt.Println(reply.Await(context.Background()))
	// Output: answered attempt 3 <nil>
}

func ExampleRetryFunc() {
	e, _ := executor.New(executor.Config{})
	defer e.ShutdownNow()
	ctx, calls := context.Background(), 0
	fetch := func(context.Context) (string, error) {
		if calls++; calls < 3 {
			return "", errors.New("busy")
		}
		return "pong", nil
	}

	cfg := scheduled.RetryConfig{Attempts: 5, Delay: time.Millisecond}
	reply := executor.Async(ctx, e, func(ctx context.Context) (string, error) {
		return scheduled.RetryFunc(ctx, e, cfg, func(ctx context.Context) (string, error) {
			ctx, cancel := scheduled.WithTimeout(ctx, e, time.Second) // a limit for each attempt
			defer cancel()
			return executor.Block(ctx, fetch)
		})
	})
	fmt.Println(reply.Await(ctx))
	// Output: pong <nil>
}

func ExampleSleepUntil() {
	e, _ := executor.New(executor.Config{})
	defer e.ShutdownNow()

	opening := e.Now().Add(10 * time.Millisecond).Round(0) // This is a time of day, with no monotonic reading.
	_, err := scheduled.SleepUntil(e, opening).Await(context.Background())
	fmt.Println("early:", e.Now().Before(opening), err)
	// Output: early: false <nil>
}

func ExampleWithTimeout() {
	e, _ := executor.New(executor.Config{})
	defer e.ShutdownNow()

	ctx, cancel := scheduled.WithTimeout(context.Background(), e, time.Millisecond)
	defer cancel()
	_, err := scheduled.Sleep(e, time.Hour).Await(ctx)
	fmt.Println(err)
	// Output: context deadline exceeded
}
