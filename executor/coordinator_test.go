package executor_test

import (
	"context"
	"math"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/eddy/eddy/executor"
	"github.com/eddy/eddy/internal/core/seam"
)

// Guarantee S3.
func TestQuietPeriodCountsFromTheCallWhenActivityCameBefore(t *testing.T) {
	bubble(t, executor.Config{}, func(t *testing.T, e *executor.Executor) {
		require.NoError(t, e.Execute(nothing))
		pass(time.Second)
		e.ShutdownGracefully(executor.DefaultQuietPeriod, executor.DefaultShutdownTimeout)
		assert.Zero(t, terminatesAfter(t, e, 2*time.Second))
	})
}

// Guarantee S3.
func TestQuietPeriodRestartsWhenAnyCallbackEnds(t *testing.T) {
	for kind, arrange := range callbacks {
		if kind == "fixed rate" || kind == "fixed delay" { // a shutdown refuses them
			continue
		}
		t.Run(kind, func(t *testing.T) {
			bubble(t, executor.Config{}, func(t *testing.T, e *executor.Executor) {
				e.ShutdownGracefully(time.Second, time.Minute)
				pass(time.Second - 1)
				arrange(e, func() { time.Sleep(3 * time.Second) })
				assert.Zero(t, terminatesAfter(t, e, 4*time.Second))
			})
		})
	}
}

// Guarantee S3.
func TestATaskRunningAtTheCallDelaysTheQuietPeriod(t *testing.T) {
	bubble(t, executor.Config{}, func(t *testing.T, e *executor.Executor) {
		time.AfterFunc(25, occupy(t, e))
		e.ShutdownGracefully(10, 100)
		assert.Zero(t, terminatesAfter(t, e, 35))
	})
}

// Guarantees S2, S3.
func TestATimerCountsOnlyIfItIsDueByTheEndOfTheQuietPeriod(t *testing.T) {
	for delay, want := range map[time.Duration]struct {
		closeAt time.Duration
		err     error
	}{9: {19, nil}, 10: {20, nil}, 11: {10, executor.ErrShutdown}} {
		bubble(t, executor.Config{}, func(t *testing.T, e *executor.Executor) {
			timer := futureOf(e.Schedule(delay, nothing))
			e.ShutdownGracefully(10, 100)
			terminatesAfter(t, e, want.closeAt)
			assert.ErrorIs(t, errOf(timer.Result()), want.err)
		})
	}
}

// Guarantee S3.
func TestHousekeepingIsNotActivity(t *testing.T) {
	bubble(t, executor.Config{StallThreshold: 3, MeasureDelay: true}, func(t *testing.T, e *executor.Executor) {
		require.NoError(t, e.Execute(nothing))
		e.ShutdownGracefully(10, 100)
		pass(4)
		timer, err := e.Schedule(2, nothing) // wakes the executor now, and perhaps at the deadline
		require.NoError(t, err)
		pass(1)
		timer.Cancel()
		e.Stats()
		assert.Zero(t, terminatesAfter(t, e, 5))
	})
}

// Guarantee S3.
func TestTimeoutClosesAnExecutorThatIsNeverQuiet(t *testing.T) {
	bubble(t, executor.Config{}, func(t *testing.T, e *executor.Executor) {
		var tick func()
		tick = func() { _, _ = e.Schedule(9, tick) }
		tick()
		e.ShutdownGracefully(10, 100)
		assert.Equal(t, executor.Report{TimedOut: true, CanceledTimers: 1}, terminatesAfter(t, e, 100))
	})
}

// Guarantee S3.
func TestQuietAtTheInstantOfTheTimeoutIsNoTimeout(t *testing.T) {
	for lastTask, timedOut := range map[time.Duration]bool{5: false, 6: true} {
		bubble(t, executor.Config{}, func(t *testing.T, e *executor.Executor) {
			require.NoError(t, errOf(e.Schedule(lastTask, nothing)))
			e.ShutdownGracefully(10, 15)
			assert.Equal(t, executor.Report{TimedOut: timedOut}, terminatesAfter(t, e, 15))
		})
	}
}

// Guarantee S3.
func TestAGoFunctionIsActivityUntilItReturns(t *testing.T) {
	bubble(t, executor.Config{}, func(t *testing.T, e *executor.Executor) {
		f := executor.Go(t.Context(), e, func(ctx context.Context) (int, error) {
			time.Sleep(50 * time.Nanosecond)
			return 1, ctx.Err()
		})
		e.ShutdownGracefully(10, 100)
		assert.Zero(t, terminatesAfter(t, e, 60))
		assert.Equal(t, 1, value(t, f))
	})
}

// Guarantee S6.
func TestExecutorsShutDownTogetherWaitForEachOther(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		idle, busy := newExecutor(t, executor.Config{}), newExecutor(t, executor.Config{})
		time.AfterFunc(25, occupy(t, busy))
		require.NoError(t, executor.ShutdownTogether(10, 100))
		require.NoError(t, executor.ShutdownTogether(10, 100, busy, idle, busy))
		terminatesAfter(t, idle, 35)
		terminatesAfter(t, busy, 0)
	})
}

// Guarantees S1, S6.
func TestOneThatClosesEarlyHoldsUpTheOthersOnlyUntilItsLastTask(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		early, other := newExecutor(t, executor.Config{}), newExecutor(t, executor.Config{})
		time.AfterFunc(25, occupy(t, early))
		require.NoError(t, executor.ShutdownTogether(10, 100, early, other))
		early.ShutdownGracefully(0, 5)
		assert.True(t, terminatesAfter(t, early, 25).TimedOut)
		assert.Zero(t, terminatesAfter(t, other, 10))
	})
}

// An alarmHost records the alarms that are set on it.
type alarmHost struct {
	seam.Host
	alarms journal[time.Duration]
}

func (h *alarmHost) AfterFunc(d time.Duration, fn func()) func() bool {
	h.alarms.add(d)
	return h.Host.AfterFunc(d, fn)
}

// A virtual clock would jump centuries to such an alarm, where it should report a deadlock.
func TestAShutdownWithNoTimeLimitSetsNoAlarmForIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		cfg := executor.Config{StallThreshold: -1}
		host := &alarmHost{Host: seam.Real()}
		seam.Of(&cfg).Host = host
		e := newExecutor(t, cfg)
		time.AfterFunc(25, occupy(t, e))
		e.ShutdownGracefully(10, math.MaxInt64)
		assert.Zero(t, terminatesAfter(t, e, 35))
		assert.Equal(t, []time.Duration{10 * time.Second, 10}, host.alarms.all())
	})
}

// A countingHost counts the readings of its clock. A coordinator takes one for each member that it looks at.
type countingHost struct {
	seam.Host
	readings *atomic.Int64
}

func (h countingHost) Elapsed() time.Duration {
	h.readings.Add(1)
	return h.Host.Elapsed()
}

// Guarantee S6.
func TestShuttingDownTogetherTakesWorkInProportionToTheMembers(t *testing.T) {
	for name, args := range map[string][2]time.Duration{"at once": {0, time.Hour}, "quiet": {time.Minute, time.Hour}, "timeout": {0, 1}} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				const members = 500
				var readings atomic.Int64
				all := make([]*executor.Executor, members)
				for i := range all {
					cfg := executor.Config{Unlocked: true, Spin: -1}
					seam.Of(&cfg).Host = countingHost{seam.Real(), &readings}
					all[i] = newExecutor(t, cfg)
					require.NoError(t, all[i].Execute(func() { time.Sleep(time.Duration(i + 1)) }))
				}
				require.NoError(t, executor.ShutdownTogether(args[0], args[1], all...))
				for _, e := range all {
					reportOf(t, e.Terminated())
				}
				assert.Less(t, readings.Load(), int64(40*members))
			})
		})
	}
}
