package testkit_test

import (
	"context"
	"runtime"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/eddy/eddy/executor"
	"github.com/eddy/eddy/promise"
	"github.com/eddy/eddy/scheduled"
	"github.com/eddy/eddy/testkit"
)

// routine starts one that has only an error for its result.
func routine(on executor.Service, fn func(ctx context.Context) error) *promise.Future[struct{}] {
	return executor.Async(context.Background(), on, func(ctx context.Context) (struct{}, error) { return struct{}{}, fn(ctx) })
}

func sleep(ctx context.Context, on scheduled.Scheduler, d time.Duration) error {
	_, err := scheduled.Sleep(on, d).Await(ctx)
	return err
}

func succeed(t testing.TB, s *testkit.Sim, futures ...*promise.Future[struct{}]) {
	t.Helper()
	for _, f := range futures {
		_, err := testkit.Await(s, f)
		require.NoError(t, err)
	}
}

// Guarantee R1.
func TestARoutinesStepsCarryTheLinesAtWhichItWaited(t *testing.T) {
	s := testkit.New(t)
	e, ch := s.Executor("a"), make(chan int, 1)
	var want, got []string
	succeed(t, s, routine(e, func(ctx context.Context) error {
		want = append(want, nextLine())
		_, _ = scheduled.Sleep(e, time.Second).Await(ctx)
		want = append(want, nextLine())
		_ = executor.Yield(ctx)
		_, _ = e.Schedule(time.Second, func() { ch <- 1 })
		want = append(want, nextLine())
		_, _, _ = executor.Receive(ctx, ch)
		scope := executor.NewScope(ctx, e, 0)
		scope.Async(func(context.Context) error { return nil })
		want = append(want, nextLine())
		_ = scope.Wait()
		ctx, cancel := scheduled.WithTimeout(ctx, e, time.Second)
		defer cancel()
		want = append(want, nextLine())
		_ = executor.WaitDone(ctx)
		return nil
	}))
	for _, event := range s.Trace() {
		if event.What == "routine" {
			assert.Equal(t, "a", event.Track)
			got = append(got, event.Site)
		}
	}
	assert.Equal(t, want, got, s.Trace())
}

// Guarantees R4, S8, D4.
func TestALeftOverRoutineOrHoldFailsTheTestWithItsLine(t *testing.T) {
	for _, strict := range []bool{false, true} {
		var waitAt, receiveAt, holdAt string
		log, failed, _ := testkit.Record(t, func(t testing.TB) {
			s := testkit.NewWith(t, testkit.Config{Strict: strict})
			e := s.Executor("a")
			routine(e, func(ctx context.Context) error {
				waitAt = nextLine()
				return executor.WaitDone(ctx)
			})
			routine(e, func(ctx context.Context) error {
				receiveAt = nextLine()
				_, _, err := executor.Receive(ctx, make(chan int))
				return err
			})
			holdAt = nextLine()
			_, _ = e.Hold()
			release, _ := e.Hold()
			release()
			s.RunUntilIdle()
		})
		assert.True(t, failed, log)
		assert.Contains(t, log, "routine waiting at "+waitAt+" on a\n")
		assert.Contains(t, log, "routine waiting at "+receiveAt+" on a\n")
		assert.Contains(t, log, "hold made at "+holdAt+" on a\n")
		assert.NotContains(t, log, "promise made at")
	}
}

func TestRoutinesThatWaitForEachOtherAreNamed(t *testing.T) {
	var firstAt, secondAt string
	log := failingSim(t, testkit.Config{}, func(t testing.TB, s *testkit.Sim) {
		var first, second *promise.Future[struct{}]
		first = routine(s.Executor("a"), func(ctx context.Context) error {
			firstAt = nextLine()
			_, err := second.Await(ctx)
			return err
		})
		second = routine(s.Executor("b"), func(ctx context.Context) error {
			secondAt = nextLine()
			_, err := first.Await(ctx)
			return err
		})
		succeed(t, s, first)
	})
	assert.Contains(t, log, "nothing is left to run")
	assert.Contains(t, log, "routine waiting at "+firstAt+" on a")
	assert.Contains(t, log, "routine waiting at "+secondAt+" on b")
}

// Guarantee R4.
func TestARoutineThatWaitsForEverIsUnwoundWhenTheRunEnds(t *testing.T) {
	started, unwound := 0, 0
	found := testkit.Find(t, testkit.Config{}, func(_ testing.TB, s *testkit.Sim) {
		for _, e := range []executor.Service{s.Executor("a"), s.Loops("b", 2)} {
			routine(e, func(ctx context.Context) error {
				started++
				defer func() { unwound++ }()
				for {
					_ = executor.WaitDone(context.WithoutCancel(ctx))
				}
			})
		}
		s.Step()
	})
	assert.NotNil(t, found)
	assert.Positive(t, started)
	assert.Equal(t, started, unwound)
	goleak.VerifyNone(t)
}

// Guarantee R4.
func TestARoutineIsUnwoundEvenIfCleanupGivesUp(t *testing.T) {
	for steps := 1; steps <= 2; steps++ {
		started, unwound := 0, 0
		_, _, _ = testkit.Record(t, func(t testing.TB) {
			s := testkit.NewWith(t, testkit.Config{MaxSteps: steps})
			e := s.ExecutorWith(executor.Config{OnPanic: func(error) {}})
			for range 3 {
				routine(e, func(ctx context.Context) error {
					started++
					defer func() { unwound++ }()
					defer panic("while it is unwound")
					return executor.WaitDone(ctx)
				})
			}
			var again func()
			again = func() {
				if e.State() < executor.Terminated {
					e.Dispatch(again)
				}
				runtime.Goexit()
			}
			e.Dispatch(again)
		})
		require.Equal(t, 3, started)
		require.Equal(t, started, unwound, "with a budget of %d steps", steps)
	}
	goleak.VerifyNone(t)
}

// Guarantees E5, R5.
func TestARoutineThatDoesNotReturnFailsTheTestAndSparesTheOthers(t *testing.T) {
	for want, fail := range map[string]func(testing.TB){
		"boom":   func(testing.TB) { panic("boom") },
		"Goexit": func(testing.TB) { runtime.Goexit() },
		"fatal":  func(t testing.TB) { t.Fatal("fatal") },
	} {
		deferred, wentOn := 0, false
		log := failingSim(t, testkit.Config{}, func(t testing.TB, s *testkit.Sim) {
			e := s.Executor("a")
			routine(e, func(ctx context.Context) error {
				defer func() { deferred++ }()
				return executor.WaitDone(ctx)
			})
			routine(e, func(ctx context.Context) error {
				defer func() { deferred++ }()
				_ = executor.Yield(ctx)
				fail(t)
				return nil
			})
			s.RunUntilIdle()
			wentOn = true
		})
		assert.Contains(t, log, want)
		assert.Contains(t, log, "routine from routine_test.go:", "the last step is shown")
		assert.False(t, wentOn, want)
		assert.Equal(t, 2, deferred, want)
		if want == "fatal" {
			assert.NotContains(t, log, "Goexit")
		}
		goleak.VerifyNone(t)
	}
}

// Guarantee R5.
func TestARoutineGoesOnAfterATaskHasEndedItsExecutorsGoroutine(t *testing.T) {
	testkit.Explore(t, testkit.Config{Runs: 10}, func(t testing.TB, s *testkit.Sim) {
		e := s.ExecutorWith(executor.Config{OnPanic: func(error) {}})
		succeed(t, s, routine(e, func(ctx context.Context) error {
			require.NoError(t, e.Execute(runtime.Goexit))
			err := sleep(ctx, e, time.Second)
			require.True(t, e.InLoop())
			return err
		}))
		require.EqualValues(t, 1, e.Stats().Panics)
	})
}

// withdrawals has two routines take all of a balance, with a wait between the check and the act unless it is careful.
func withdrawals(careful bool) body {
	return func(t testing.TB, s *testkit.Sim) {
		bank, auditor, client := s.Executor("bank"), s.Executor("auditor"), s.Executor("client")
		balance := 10
		withdraw := func(ctx context.Context) error {
			if balance < 10 {
				return nil
			}
			_, err := executor.Submit(auditor, func() (int, error) { return 0, nil }).Await(ctx)
			if !careful || balance >= 10 {
				balance -= 10
			}
			require.GreaterOrEqual(t, balance, 0, "overdrawn")
			return err
		}
		succeed(t, s, routine(bank, withdraw), routine(client, func(ctx context.Context) error {
			for range 4 { // In the fixed order, the first withdrawal is over by then.
				_ = executor.Yield(ctx)
			}
			_, err := routine(bank, withdraw).Await(ctx)
			return err
		}))
	}
}

func TestExploreFindsACheckThenActRaceAcrossAnAwaitAndItsTapeReplays(t *testing.T) {
	withdrawals(false)(t, testkit.New(t))
	assert.Nil(t, testkit.Find(t, testkit.Config{}, withdrawals(true)))

	failure := testkit.Find(t, testkit.Config{}, withdrawals(false))
	require.NotNil(t, failure)
	assert.False(t, failure.Unrepeatable)
	assert.Contains(t, failure.Log, "overdrawn")
	assert.Equal(t, "routine", failure.Trace[len(failure.Trace)-1].What)

	again := testkit.Find(t, testkit.Config{Tape: failure.Tape}, withdrawals(false))
	require.NotNil(t, again)
	assert.Equal(t, failure.Trace, again.Trace)
}

func TestAFailureInARoutineIsShrunk(t *testing.T) {
	failure := testkit.Find(t, testkit.Config{}, func(t testing.TB, s *testkit.Sim) {
		succeed(t, s, routine(s.Executor("a"), func(ctx context.Context) error {
			var choices [10]int
			for i := range choices {
				choices[i] = s.Choose(100)
				_ = executor.Yield(ctx)
			}
			require.Less(t, choices[6], 40)
			return nil
		}))
	})
	require.NotNil(t, failure)
	assert.Equal(t, "v1:z6,40", failure.Tape)
}
