package executor_test

import (
	"context"
	"errors"
	"expvar"
	"fmt"
	"log"
	"strconv"
	"time"

	"github.com/eddy/eddy/executor"
	"github.com/eddy/eddy/scheduled"
)

// start returns an executor, and a function that shuts it down.
func start(cfg executor.Config) (e *executor.Executor, stop func()) {
	e, err := executor.New(cfg)
	check(err)
	return e, func() { check(e.Shutdown(context.Background())) }
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func Example() {
	e, err := executor.New(executor.Config{Name: "counter"})
	check(err)

	hits := 0 // only e touches it, so it needs no lock
	for range 3 {
		check(e.Execute(func() { hits++ }))
	}
	total := executor.Submit(e, func() (int, error) { return hits, nil })
	fmt.Println(total.Await(context.Background()))

	check(e.Shutdown(context.Background()))
	// Output: 3 <nil>
}

func ExampleExecutor_RunInLoop() {
	e, stop := start(executor.Config{})
	defer stop()

	check(e.Execute(func() {
		check(e.Execute(func() { fmt.Println("queued") }))
		check(e.RunInLoop(func() { fmt.Println("at once") }))
	}))
	// Output:
	// at once
	// queued
}

func ExampleExecutor_AfterTurn() {
	e, stop := start(executor.Config{})
	defer stop()

	var batch []string
	save := func(row string) {
		if batch = append(batch, row); len(batch) == 1 {
			check(e.AfterTurn(func() {
				fmt.Println("one write for", batch)
				batch = nil
			}))
		}
	}
	check(e.Execute(func() {
		save("a")
		save("b")
	}))
	// Output: one write for [a b]
}

func ExampleExecutor_ScheduleAtFixedRate() {
	e, stop := start(executor.Config{})
	defer stop()

	ticks, third := 0, make(chan struct{})
	timer, err := e.ScheduleAtFixedRate(0, time.Millisecond, func() {
		if ticks++; ticks == 3 {
			close(third)
		}
	})
	check(err)
	<-third
	fmt.Println("canceled:", timer.Cancel())
	// Output: canceled: true
}

func ExampleExecutor_Stats() {
	e, stop := start(executor.Config{MeasureDelay: true})
	vars := new(expvar.Map) // expvar.NewMap("executors") also serves it at /debug/vars
	vars.Set(e.Name(), expvar.Func(func() any { return e.Stats() }))

	check(e.Execute(func() {}))
	stop()
	fmt.Println("completed:", e.Stats().Completed)
	// Output: completed: 1
}

func ExampleConfig_onPanic() {
	e, stop := start(executor.Config{OnPanic: func(err error) { fmt.Println(err) }})
	defer stop()

	check(e.Execute(func() { panic("oops") }))
	check(e.Execute(func() { fmt.Println("still running") }))
	// Output:
	// callback panicked: oops
	// still running
}

func ExampleWaitWhenFull() {
	e, err := executor.New(executor.Config{MaxPending: 10, OnFull: executor.WaitWhenFull(time.Minute)})
	check(err)

	sum := 0
	for i := range 100 {
		check(e.Execute(func() { sum += i })) // slows down to the executor's pace
	}
	check(e.Shutdown(context.Background()))
	fmt.Println(sum)
	// Output: 4950
}

func ExampleSubmit() {
	e, stop := start(executor.Config{})
	defer stop()

	f := executor.Submit(e, func() (int, error) { return strconv.Atoi("42") })
	f.OnComplete(func(n int, err error) { fmt.Println(n, err, e.InLoop()) })
	// Output: 42 <nil> true
}

func ExampleSubmitAfter() {
	e, stop := start(executor.Config{})
	defer stop()

	f := executor.SubmitAfter(e, time.Millisecond, func() (string, error) { return "later", nil })
	fmt.Println(f.Await(context.Background()))
	// Output: later <nil>
}

func ExampleInvokeAll() {
	e, stop := start(executor.Config{})
	defer stop()

	all := executor.InvokeAll(e,
		func() (int, error) { return 1, nil },
		func() (int, error) { return 0, errors.New("no luck") },
	)
	fmt.Println(scheduled.Timeout(e, all, time.Minute).Await(context.Background()))
	// Output: [{1 <nil>} {0 no luck}] <nil>
}

func ExampleInvokeAny() {
	e, stop := start(executor.Config{})
	defer stop()

	first := executor.InvokeAny(e,
		func() (string, error) { return "", errors.New("not cached") },
		func() (string, error) { return "computed", nil },
	)
	fmt.Println(first.Await(context.Background()))
	// Output: computed <nil>
}

func lookUp(ctx context.Context) (string, error) { return "Ada", ctx.Err() }

func ExampleGo() {
	e, stop := start(executor.Config{})
	defer stop()
	ctx, names := context.Background(), map[int]string{}

	executor.Go(ctx, e, lookUp).OnComplete(func(name string, err error) {
		check(err)
		names[1] = name // back on e
		fmt.Println(names)
	})
	// Output: map[1:Ada]
}

func ExampleGoIn() {
	e, stop := start(executor.Config{})
	defer stop()
	ctx := context.Background()

	database, err := executor.NewPool(executor.PoolConfig{MaxRunning: 8, MaxWaiting: 100})
	check(err)
	name := scheduled.Timeout(e, executor.GoIn(ctx, e, database, lookUp), time.Minute)
	fmt.Println(name.Await(ctx))
	// Output: Ada <nil>
}

func ExampleNewActor() {
	e, stop := start(executor.Config{})
	defer stop()

	type account struct{ balance int }
	open := func(*executor.Actor[account]) *account { return &account{balance: 100} }
	a := executor.NewActor(e, open, executor.ActorConfig{MaxMailbox: 1000})

	check(a.Tell(func(s *account) { s.balance += 20 }))
	balance := executor.Ask(a, func(s *account) (int, error) { return s.balance, nil })
	fmt.Println(balance.Await(context.Background()))

	a.Stop()
	fmt.Println(a.Tell(func(s *account) { s.balance = 0 }))
	// Output:
	// 120 <nil>
	// executor: actor is stopped
}

func ExampleExecutor_ShutdownGracefully() {
	e, err := executor.New(executor.Config{})
	check(err)
	_, err = e.Schedule(time.Hour, func() { fmt.Println("never") })
	check(err)

	check(e.OnShutdown(func() { fmt.Println("saving") }))
	report, err := e.ShutdownGracefully(10*time.Millisecond, time.Minute).Await(context.Background())
	check(err)
	fmt.Printf("%+v\n", report)
	// Output:
	// saving
	// {TimedOut:false CanceledTimers:1 AbortedChannels:0 Abandoned:0 Dropped:0}
}

func ExampleExecutor_ShutdownNow() {
	e, err := executor.New(executor.Config{})
	check(err)

	check(e.Execute(func() {
		check(e.Execute(func() { fmt.Println("never") }))
		e.ShutdownNow()
	}))
	report, err := e.Terminated().Await(context.Background())
	fmt.Println(report.Dropped, err)
	// Output: 1 <nil>
}
