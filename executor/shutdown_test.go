package executor_test

import (
	"context"
	"math"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/eddy/eddy/executor"
	"github.com/eddy/eddy/promise"
)

// Guarantees S1, S4.
func TestStatesAdvanceInOrder(t *testing.T) {
	bubble(t, executor.Config{}, func(t *testing.T, e *executor.Executor) {
		assert.Equal(t, executor.NotStarted, e.State())
		release := occupy(t, e)
		assert.Equal(t, executor.Running, e.State())
		terminated := e.ShutdownGracefully(0, time.Second)
		assert.Same(t, e.Terminated(), terminated)
		pass(time.Second - 1)
		assert.Equal(t, executor.ShuttingDown, e.State())
		pass(1)
		assert.Equal(t, executor.Closed, e.State())

		assert.Same(t, terminated, e.ShutdownGracefully(time.Hour, time.Hour))
		assert.Equal(t, executor.Closed, e.State())
		assert.False(t, terminated.IsDone())
		release()
		assert.Equal(t, executor.Report{TimedOut: true}, terminatesAfter(t, e, 0))

		assert.Same(t, terminated, e.ShutdownGracefully(time.Hour, time.Hour))
		assert.Equal(t, executor.Terminated, e.State())
	})
}

// Guarantees S1, S2.
func TestShutdownMayBeCalledFromEverywhereAtOnce(t *testing.T) {
	for range 50 {
		e := newExecutor(t, executor.Config{})
		var hooks journal[int]
		shutDown := func() { e.ShutdownGracefully(0, time.Hour) }
		require.NoError(t, e.OnShutdown(hooks.task(0)))
		require.NoError(t, e.OnShutdown(shutDown))
		var wg sync.WaitGroup
		for range 4 {
			wg.Go(func() {
				states := []executor.State{e.State()}
				steps := []func(){func() { _ = e.Execute(shutDown) }, shutDown, func() { e.Dispatch(shutDown) }}
				for _, step := range steps {
					step()
					states = append(states, e.State())
				}
				assert.True(t, slices.IsSorted(states), "%v", states)
			})
		}
		wg.Wait()
		assert.Zero(t, value(t, e.Terminated()))
		assert.Len(t, hooks.all(), 1)
	}
}

// Guarantee S1.
func TestALaterCallShortensTheWaitButNeverLengthensIt(t *testing.T) {
	// The first call is (10, 20), and the second comes 4 later.
	for name, tc := range map[string]struct {
		busy                    bool
		quiet, timeout, closeAt time.Duration
	}{
		"shorter quiet period":            {false, 3, 100, 7},
		"shorter, but it would end later": {false, 9, 100, 10},
		"longer quiet period":             {false, 50, 100, 10},
		"shorter timeout":                 {true, 0, 5, 9},
		"longer timeout":                  {true, 0, math.MaxInt64, 20},
	} {
		t.Run(name, func(t *testing.T) {
			bubble(t, executor.Config{}, func(t *testing.T, e *executor.Executor) {
				if tc.busy {
					executor.Go(t.Context(), e, untilCanceled)
				}
				e.ShutdownGracefully(10, 20)
				pass(4)
				e.ShutdownGracefully(tc.quiet, tc.timeout)
				assert.Equal(t, tc.busy, terminatesAfter(t, e, tc.closeAt-4).TimedOut)
			})
		})
	}
}

// Guarantee S1.
func TestBadDurationsFailTheFutureAndChangeNothing(t *testing.T) {
	bubble(t, executor.Config{}, func(t *testing.T, e *executor.Executor) {
		assert.ErrorContains(t, failure(e.ShutdownGracefully(-1, 1)), "quiet period -1ns is negative")
		assert.Equal(t, executor.NotStarted, e.State())
		e.ShutdownGracefully(10, 20)
		assert.ErrorContains(t, failure(e.ShutdownGracefully(2, 1)), "shorter than the quiet period")
		terminatesAfter(t, e, 10)
	})
}

// Guarantee S2.
func TestTasksAndOneShotTimersGoOnWhileShuttingDown(t *testing.T) {
	bubble(t, executor.Config{}, func(t *testing.T, e *executor.Executor) {
		var log journal[string]
		start := time.Now()
		note := func(text string) func() { return func() { log.add(stamp(text, start)) } }
		require.NoError(t, errOf(e.Schedule(7, note("old timer"))))
		e.ShutdownGracefully(10, 100)
		pass(2)
		require.NoError(t, e.Execute(note("task")))
		require.NoError(t, errOf(e.Schedule(3, note("new timer"))))
		assert.Zero(t, terminatesAfter(t, e, 15))
		assert.Equal(t, []string{"task at 2ns", "new timer at 5ns", "old timer at 7ns"}, log.all())
	})
}

// Guarantee S2.
func TestRepeatingTimersEndWhenShutdownBegins(t *testing.T) {
	bubble(t, executor.Config{}, func(t *testing.T, e *executor.Executor) {
		var ticks journal[int]
		rate := futureOf(e.ScheduleAtFixedRate(2, 2, ticks.task(0)))
		delay := futureOf(e.ScheduleWithFixedDelay(2, 2, ticks.task(0)))
		pass(3)
		e.ShutdownGracefully(10, 100)
		assert.ErrorIs(t, errOf(rate.Result()), executor.ErrShutdown)
		assert.ErrorIs(t, errOf(delay.Result()), executor.ErrShutdown)
		assert.ErrorIs(t, errOf(e.ScheduleAtFixedRate(0, 2, nothing)), executor.ErrShutdown)
		assert.ErrorIs(t, errOf(e.ScheduleWithFixedDelay(0, 2, nothing)), executor.ErrShutdown)
		assert.Equal(t, executor.Report{CanceledTimers: 2}, terminatesAfter(t, e, 10))
		assert.Len(t, ticks.all(), 2)
	})
}

// Guarantee S2.
func TestHooksRunOnceEachInOrderAtTheStart(t *testing.T) {
	bubble(t, executor.Config{}, func(t *testing.T, e *executor.Executor) {
		var log journal[string]
		require.NoError(t, e.OnShutdown(func() {
			log.add("first")
			assert.NoError(t, e.OnShutdown(log.task("added by a hook")))
		}))
		require.NoError(t, e.OnShutdown(log.task("second")))
		require.NoError(t, e.Execute(nothing))
		assert.Empty(t, log.settled())

		e.ShutdownGracefully(time.Hour, time.Hour)
		want := []string{"first", "second", "added by a hook"}
		assert.Equal(t, want, log.settled())
		require.NoError(t, e.Shutdown(t.Context()))
		assert.ErrorIs(t, e.OnShutdown(log.task("too late")), executor.ErrShutdown)
		assert.Equal(t, want, log.settled())
	})
}

// Guarantee S5.
func TestAnExecutorThatNeverStartedIsQuietWithoutAThread(t *testing.T) {
	for name, tc := range map[string]struct {
		before, during func(*executor.Executor) error
		threads        int
	}{
		"untouched":   {},
		"with a hook": {before: func(e *executor.Executor) error { return e.OnShutdown(nothing) }, threads: 1},
		"given work":  {during: func(e *executor.Executor) error { return e.Execute(nothing) }, threads: 1},
	} {
		t.Run(name, func(t *testing.T) {
			var threads journal[int]
			bubble(t, executor.Config{OnThread: threads.task(0)}, func(t *testing.T, e *executor.Executor) {
				if tc.before != nil {
					require.NoError(t, tc.before(e))
				}
				e.ShutdownGracefully(time.Second, time.Minute)
				if tc.during != nil {
					require.NoError(t, tc.during(e))
				}
				assert.Equal(t, executor.ShuttingDown, e.State())
				assert.Zero(t, terminatesAfter(t, e, time.Second))
				assert.Len(t, threads.settled(), tc.threads)
			})
		})
	}
}

// Guarantee P5.
func TestTerminatedCannotBeCanceled(t *testing.T) {
	e := newExecutor(t, executor.Config{})
	assert.False(t, e.Terminated().Cancel())
	assert.False(t, e.Terminated().IsDone())
}

func TestShutdownBlocksUntilTheWorkIsDone(t *testing.T) {
	bubble(t, executor.Config{}, func(t *testing.T, e *executor.Executor) {
		start := time.Now()
		require.NoError(t, e.Execute(func() { time.Sleep(time.Hour) }))
		require.NoError(t, e.Shutdown(t.Context()))
		assert.Equal(t, time.Hour, time.Since(start))
		assert.Zero(t, terminatesAfter(t, e, 0))
	})
}

// Guarantee S3.
func TestShutdownClosesTheExecutorWhenItsContextEnds(t *testing.T) {
	bubble(t, executor.Config{}, func(t *testing.T, e *executor.Executor) {
		start, release := time.Now(), occupy(t, e)
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		assert.ErrorIs(t, e.Shutdown(ctx), context.DeadlineExceeded)
		assert.Equal(t, time.Second, time.Since(start))
		assert.Equal(t, executor.Closed, e.State())
		release()
		assert.True(t, terminatesAfter(t, e, 0).TimedOut)
	})
}

// Guarantee P4.
func TestShutdownOnAnExecutorBeginsAndDoesNotBlock(t *testing.T) {
	for _, caller := range []string{"itself", "another"} {
		t.Run(caller, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				e := newExecutor(t, executor.Config{})
				from := map[string]*executor.Executor{"itself": e, "another": newExecutor(t, executor.Config{})}[caller]
				executor.Go(t.Context(), e, untilCanceled)
				assert.ErrorIs(t, on(t, from, func() error {
					ctx, cancel := context.WithTimeout(t.Context(), time.Second)
					defer cancel()
					return e.Shutdown(ctx)
				}), promise.ErrWouldBlock)
				assert.Equal(t, executor.ShuttingDown, e.State())
				assert.True(t, terminatesAfter(t, e, time.Second).TimedOut)
			})
		})
	}
}
