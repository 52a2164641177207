package executor_test

import (
	"runtime"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/eddy/eddy/executor"
	"github.com/eddy/eddy/internal/core/seam"
)

// A countingWaiter takes a microsecond to wake, as a thread takes time, so more submissions can come meanwhile.
type countingWaiter struct {
	seam.Waiter
	sleeps, wakes atomic.Int32
}

func (w *countingWaiter) Sleep(timeout time.Duration) {
	w.sleeps.Add(1)
	w.Waiter.Sleep(timeout)
	time.Sleep(time.Microsecond)
}

func (w *countingWaiter) Wake() {
	w.wakes.Add(1)
	w.Waiter.Wake()
}

// asleep runs body with an executor that has started, and gone to sleep for the first time.
func asleep(t *testing.T, cfg executor.Config, body func(t *testing.T, e *executor.Executor, w *countingWaiter)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		w := &countingWaiter{Waiter: seam.NewWaiter(nil)}
		seam.Of(&cfg).Waiter = w
		e := newExecutor(t, cfg)
		require.NoError(t, e.Execute(nothing))
		synctest.Wait()
		body(t, e, w)
	})
}

// Guarantee E7.
func TestAnIdleExecutorSleepsUntilItsNextTimer(t *testing.T) {
	cfg := executor.Config{StallThreshold: time.Second, MeasureDelay: true}
	asleep(t, cfg, func(t *testing.T, e *executor.Executor, w *countingWaiter) {
		pass(time.Hour)
		assert.EqualValues(t, 1, w.sleeps.Load())

		require.NoError(t, errOf(e.Schedule(time.Minute, nothing)))
		pass(time.Hour)
		assert.EqualValues(t, 3, w.sleeps.Load(), "one until the timer, and one after")
		assert.Zero(t, e.Stats().Busy)
	})
}

// Guarantee E7.
func TestSubmissionsWakeASleepingExecutorOnce(t *testing.T) {
	asleep(t, executor.Config{}, func(t *testing.T, e *executor.Executor, w *countingWaiter) {
		for round := 1; round <= 3; round++ {
			for i := range 100 {
				require.NoError(t, e.Execute(nothing))
				require.NoError(t, errOf(e.Schedule(time.Duration(100-i), nothing)))
				e.Dispatch(nothing)
			}
			pass(time.Second)
			assert.EqualValues(t, round, w.wakes.Load())
			assert.EqualValues(t, round, e.Stats().Wakeups)
			assert.EqualValues(t, 1+100*round, e.Stats().Completed)
		}
	})
}

// Guarantee E7.
func TestSubmissionsNeverWakeABusyExecutor(t *testing.T) {
	asleep(t, executor.Config{}, func(t *testing.T, e *executor.Executor, w *countingWaiter) {
		release := occupy(t, e)
		for range 100 {
			require.NoError(t, e.Execute(func() { assert.NoError(t, e.Execute(nothing)) }))
			require.NoError(t, errOf(e.Schedule(0, nothing)))
		}
		release()
		synctest.Wait()
		assert.EqualValues(t, 1, w.wakes.Load(), "the one that made it busy")
		assert.EqualValues(t, 202, e.Stats().Completed)
	})
}

// Guarantee E7.
func TestATimerBehindTheFirstWakesNobody(t *testing.T) {
	asleep(t, executor.Config{}, func(t *testing.T, e *executor.Executor, w *countingWaiter) {
		for i := range 10 {
			require.NoError(t, errOf(e.Schedule(time.Duration(1+i)*time.Hour, nothing)))
			pass(time.Second)
		}
		assert.EqualValues(t, 1, w.wakes.Load())
	})
}

// Guarantees E3, E7.
func TestNoWakeUpIsLostAsTheExecutorFallsAsleep(t *testing.T) {
	for _, spin := range []time.Duration{-1, 0} {
		// A lost wake-up leaves the bubble blocked, which fails the test.
		bubble(t, executor.Config{Spin: spin, Unlocked: true}, func(t *testing.T, e *executor.Executor) {
			ran := make(chan struct{})
			task := func() { ran <- struct{}{} }
			for range 1000 {
				require.NoError(t, e.Execute(task))
				<-ran
				require.NoError(t, errOf(e.Schedule(0, task)))
				<-ran
			}
			assert.LessOrEqual(t, e.Stats().Wakeups, uint64(2000))
		})
	}
}

func TestKeepPollingDecidesWhenToSleep(t *testing.T) {
	var cfg executor.Config
	seam.Of(&cfg).KeepPolling = func(idle time.Duration) bool {
		time.Sleep(time.Second)
		return idle < time.Minute
	}
	asleep(t, cfg, func(t *testing.T, e *executor.Executor, w *countingWaiter) {
		assert.Equal(t, 1, value(t, executor.Submit(e, one)))
		pass(time.Minute)
		assert.Zero(t, w.sleeps.Load())
		assert.Zero(t, w.wakes.Load())
		pass(time.Second)
		assert.EqualValues(t, 1, w.sleeps.Load())
	})
}

// Guarantee E5.
func TestAFaultyKeepPollingIsReportedOnceAndDropped(t *testing.T) {
	for _, raise := range []func(){faults[0].raise, runtime.Goexit} {
		var reports journal[error]
		cfg := executor.Config{OnPanic: reports.add}
		seam.Of(&cfg).KeepPolling = func(time.Duration) bool { raise(); return true }
		asleep(t, cfg, func(t *testing.T, e *executor.Executor, _ *countingWaiter) {
			assert.Equal(t, 1, value(t, executor.Submit(e, one)))
			assert.Len(t, reports.settled(), 1)
		})
	}
}
