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

func stuckForAnHour() { time.Sleep(time.Hour) }

// watched runs body with an executor that reports stalls of a second.
func watched(t *testing.T, body func(t *testing.T, e *executor.Executor, log *logbook)) {
	t.Helper()
	var log logbook
	cfg := executor.Config{Name: "billing", StallThreshold: time.Second, Logger: log.logger(), OnPanic: func(error) {}}
	bubble(t, cfg, func(t *testing.T, e *executor.Executor) { body(t, e, &log) })
}

// Guarantee E9.
func TestAStallIsReportedOnceWithItsStackWhileItLasts(t *testing.T) {
	for _, kind := range []string{"Execute", "listener", "timer", "Ask"} {
		t.Run(kind, func(t *testing.T) {
			watched(t, func(t *testing.T, e *executor.Executor, log *logbook) {
				require.NoError(t, e.Execute(runtime.Goexit)) // the report must be of the goroutine that took over
				pass(300 * time.Millisecond)
				callbacks[kind](e, stuckForAnHour)
				pass(time.Second - 1)
				assert.Empty(t, log.all())
				pass(time.Second/8 + 1)
				require.Len(t, log.all(), 1)
				assert.Regexp(t, `level=WARN .* executor=billing for=1s stack=.*stuckForAnHour`, log.all()[0])

				pass(time.Hour)
				assert.Len(t, log.all(), 1)
				callbacks[kind](e, stuckForAnHour)
				pass(time.Second + time.Second/8)
				assert.Len(t, log.all(), 2)
			})
		})
	}
}

func TestManyShortCallbacksAndIdleTimeAreNoStall(t *testing.T) {
	watched(t, func(t *testing.T, e *executor.Executor, log *logbook) {
		for range 10 {
			require.NoError(t, e.Execute(func() { time.Sleep(time.Second - 1) }))
		}
		pass(time.Hour)
		assert.Empty(t, log.all())
	})
}

func TestNestedCallbacksStallAsOne(t *testing.T) {
	watched(t, func(t *testing.T, e *executor.Executor, log *logbook) {
		require.NoError(t, e.Execute(func() {
			for range 3 {
				coreOf(e).Call(func() { time.Sleep(400 * time.Millisecond) }, nil)
			}
		}))
		pass(time.Second + time.Second/8)
		assert.Len(t, log.all(), 1)
	})
}

// Guarantee E9.
func TestTheWatchIsOnUnlessItIsTurnedOff(t *testing.T) {
	for threshold, lines := range map[time.Duration]int{0: 1, -1: 0} {
		logged(t, executor.Config{StallThreshold: threshold}, func(t *testing.T, e *executor.Executor, log *logbook) {
			require.NoError(t, e.Execute(stuckForAnHour))
			pass(2250 * time.Millisecond)
			assert.Len(t, log.all(), lines)
		})
	}
}

// Guarantee E7.
func TestTheWatchHasNoTimerWhileItsExecutorRestsOrIsKnownToBeStuck(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		cfg, host := executor.Config{Logger: new(logbook).logger()}, &alarmHost{Host: seam.Real()}
		seam.Of(&cfg).Host = host
		e := newExecutor(t, cfg)
		require.NoError(t, e.Execute(nothing))
		pass(time.Hour)
		assert.Len(t, host.alarms.all(), 1)
		require.NoError(t, e.Execute(stuckForAnHour))
		pass(time.Hour - 1)
		assert.Len(t, host.alarms.all(), 10)
	})
}

// A frozenHost fires its first alarm a minute late, as in a process that was stopped.
type frozenHost struct {
	seam.Host
	thawed atomic.Bool
}

func (h *frozenHost) AfterFunc(d time.Duration, fn func()) func() bool {
	if !h.thawed.Swap(true) {
		d += time.Minute
	}
	return h.Host.AfterFunc(d, fn)
}

func TestTimeInWhichTheProcessStoodStillIsNoStall(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var log logbook
		cfg := executor.Config{Logger: log.logger()}
		seam.Of(&cfg).Host = &frozenHost{Host: seam.Real()}
		require.NoError(t, newExecutor(t, cfg).Execute(func() { time.Sleep(time.Minute + time.Second) }))
		pass(time.Hour)
		assert.Empty(t, log.all())
	})
}

func TestAShutdownWithNoTimeoutLogsWhatHoldsIt(t *testing.T) {
	logged(t, executor.Config{}, func(t *testing.T, e *executor.Executor, log *logbook) {
		release, err := e.Hold()
		require.NoError(t, err)
		time.AfterFunc(time.Hour, release)
		require.NoError(t, e.Shutdown(bg))
		require.Len(t, log.all(), 1)
		assert.Regexp(t, `still waiting.* after=10s for="1 × hold taken at stall_test.go`, log.all()[0])
	})
}
