package testkit_test

import (
	"context"
	"errors"
	"math"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/eddy/eddy/executor"
	"github.com/eddy/eddy/promise"
	"github.com/eddy/eddy/scheduled"
	"github.com/eddy/eddy/testkit"
)

func TestAStepIsOneCallbackAndLeavesTheClockAlone(t *testing.T) {
	s := testkit.New(t)
	a, b, start, ran := s.Executor("a"), s.Executor("b"), s.Now(), 0
	count := func() { ran++ }
	require.NoError(t, errors.Join(a.Execute(count), a.Execute(count), b.AfterTurn(count)))
	promise.Resolved(b, 1).OnComplete(func(int, error) { ran++ })
	_, _ = a.Schedule(0, count)
	_, _ = a.Schedule(1, count)
	for want := range 5 {
		require.Equal(t, want, ran)
		require.True(t, s.Step())
	}
	assert.False(t, s.Step())
	assert.Equal(t, 5, ran)
	assert.Equal(t, start, s.Now())
}

func TestRunUntilIdleFollowsWorkFromExecutorToExecutor(t *testing.T) {
	s := testkit.New(t)
	a, b := s.Executor("a"), s.Executor("b")
	f := promise.Map(executor.Submit(a, func() (int, error) { return 20, nil }).On(b), func(n int) (int, error) { return n + 1, nil })
	later := scheduled.Sleep(a, time.Nanosecond)
	s.RunUntilIdle()
	n, err := f.Result()
	assert.NoError(t, err)
	assert.Equal(t, 21, n)
	assert.False(t, later.IsDone())
}

// Guarantees T1, T3.
func TestAdvanceVisitsEachDeadlineInTurn(t *testing.T) {
	s := testkit.New(t)
	a, b, start := s.Executor("a"), s.Executor("b"), s.Now()
	var seen []string
	note := func(e *executor.Executor) func() {
		return func() { seen = append(seen, e.Name()+" "+e.Now().Sub(start).String()) }
	}
	_, _ = a.ScheduleAtFixedRate(2*time.Second, 2*time.Second, note(a))
	_, _ = b.Schedule(time.Second, func() { _, _ = b.Schedule(2*time.Second, note(b)) })
	s.Advance(6*time.Second - 1)
	assert.Equal(t, []string{"a 2s", "b 3s", "a 4s"}, seen)
	assert.Equal(t, 6*time.Second-1, s.Now().Sub(start))
	s.Advance(1)
	assert.Equal(t, "a 6s", seen[3])
}

func TestEachDeadlineOfAdvanceHasItsOwnBudget(t *testing.T) {
	s, ticks := testkit.NewWith(t, testkit.Config{MaxSteps: 20}), 0
	_, _ = s.Executor("a").ScheduleAtFixedRate(1, 1, func() { ticks++ })
	s.Advance(200)
	assert.Equal(t, 200, ticks)
}

func TestAwaitMovesTheClockNoFurtherThanItMust(t *testing.T) {
	s := testkit.New(t)
	e, start, cause := s.Executor("a"), s.Now(), errors.New("no")
	_, _ = e.Schedule(2*time.Hour, func() {})
	n, err := testkit.Await(s, executor.SubmitAfter(e, time.Hour, func() (int, error) { return 7, nil }))
	assert.NoError(t, err)
	assert.Equal(t, 7, n)
	assert.Equal(t, time.Hour, s.Now().Sub(start))
	_, err = testkit.Await(s, promise.Rejected[int](e, cause))
	assert.Equal(t, cause, err)
}

func TestRunUntilStopsAtTheStepThatMakesItTrue(t *testing.T) {
	s, ran := testkit.New(t), 0
	e := s.Executor("a")
	for range 10 {
		require.NoError(t, e.Execute(func() { ran++ }))
	}
	s.RunUntil("three tasks", func() bool { return ran >= 3 })
	assert.Equal(t, 3, ran)
}

func TestABudgetEndsWithWhatWasStillRunning(t *testing.T) {
	for waitingFor, call := range map[string]func(*testkit.Sim, *executor.Executor){
		"everything to be idle": func(s *testkit.Sim, _ *executor.Executor) { s.RunUntilIdle() },
		"everything to be":      func(s *testkit.Sim, _ *executor.Executor) { s.Advance(time.Second) },
		"pigs to fly":           func(s *testkit.Sim, _ *executor.Executor) { s.RunUntil("pigs to fly", func() bool { return false }) },
		"the future to":         func(s *testkit.Sim, e *executor.Executor) { _, _ = testkit.Await(s, e.Terminated()) },
	} {
		log := failingSim(t, testkit.Config{MaxSteps: 50}, func(t testing.TB, s *testkit.Sim) {
			e := s.Executor("busy")
			spin(e)
			call(s, e)
			t.Log("carried on")
		})
		assert.Contains(t, log, "gave up waiting for "+waitingFor)
		assert.Contains(t, log, "after 50 steps (Config.MaxSteps)")
		assert.Regexp(t, `still running.*\n\t\d+ × busy: task from main_test.go:\d+`, log)
		assert.NotContains(t, log, "carried on")
	}
}

func TestARepeatingTimerCannotKeepTheTestWaitingForEver(t *testing.T) {
	for want, call := range map[string]func(*testkit.Sim){
		"gave up advancing":       func(s *testkit.Sim) { s.Advance(math.MaxInt64) },
		"gave up waiting for Mr.": func(s *testkit.Sim) { s.RunUntil("Mr. Godot", func() bool { return false }) },
	} {
		var site string
		log := failingSim(t, testkit.Config{MaxSteps: 20}, func(_ testing.TB, s *testkit.Sim) {
			site = nextLine()
			_, _ = s.Executor("clock").ScheduleAtFixedRate(0, time.Second, func() {})
			call(s)
		})
		assert.Contains(t, log, want)
		assert.Contains(t, log, "× clock: timer from "+site)
	}
}

func TestADeadlockNamesWhatWasWaitedFor(t *testing.T) {
	var made, waited string
	log := failingSim(t, testkit.Config{}, func(_ testing.TB, s *testkit.Sim) {
		made = nextLine()
		p := promise.New[int](s.Executor("a"))
		waited = nextLine()
		_, _ = testkit.Await(s, p.Future())
	})
	assert.Contains(t, log, waited+": testkit: waiting for the future to complete, but at 0s nothing is left to run")
	assert.Contains(t, log, "promise made at "+made+" on a")
	assert.NotContains(t, log, "leaked", "one cause, one complaint")
}

func TestTimeSlipsOnlyIfAskedAndNoFurtherThanAllowed(t *testing.T) {
	race := func(_ testing.TB, s *testkit.Sim) error {
		a, b := s.Executor("a"), s.Executor("b")
		_, err := testkit.Await(s, scheduled.Timeout(a, executor.Submit(b, func() (int, error) { return 1, nil }), time.Second))
		return err
	}
	assert.Equal(t, []error{nil}, outcomes(t, testkit.Config{}, race))
	assert.Equal(t, []error{nil}, outcomes(t, testkit.Config{TimeSlip: time.Second - 1}, race))
	assert.ElementsMatch(t, []error{nil, scheduled.ErrTimeout}, outcomes(t, testkit.Config{TimeSlip: time.Second, Runs: 500}, race))
}

func TestASlippingClockStaysWithinAdvance(t *testing.T) {
	testkit.Explore(t, testkit.Config{TimeSlip: time.Hour}, func(t testing.TB, s *testkit.Sim) {
		e, start, d := s.Executor("a"), s.Now(), time.Duration(s.Choose(2))
		late := scheduled.Sleep(e, 2)
		for range 10 {
			require.NoError(t, e.Execute(func() {}))
		}
		s.Advance(d)
		require.False(t, late.IsDone())
		require.Equal(t, d, s.Now().Sub(start))
	})
}

// Guarantee P4.
func TestARealAwaitInABodyDoesNotHang(t *testing.T) {
	testkit.Explore(t, testkit.Config{Runs: 1}, func(t testing.TB, s *testkit.Sim) {
		_, err := s.Executor("a").Terminated().Await(context.Background())
		require.ErrorIs(t, err, promise.ErrWouldBlock)
	})
}
