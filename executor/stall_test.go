package executor_test

import (
	"runtime"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/eddy/eddy/executor"
)

func stuckForAnHour() { time.Sleep(time.Hour) }

// watched runs body with an executor that reports stalls of a second.
func watched(t *testing.T, body func(t *testing.T, e *executor.Executor, log *logbook)) {
	t.Helper()
	var log logbook
	cfg := executor.Config{Name: "billing", StallThreshold: time.Second, Logger: log.logger(), OnPanic: func(error) {}}
	bubble(t, cfg, func(t *testing.T, e *executor.Executor) { body(t, e, &log) })
}

func TestAStallIsReportedOnceWithItsStackWhileItLasts(t *testing.T) {
	for _, kind := range []string{"Execute", "listener", "timer", "Ask"} {
		t.Run(kind, func(t *testing.T) {
			watched(t, func(t *testing.T, e *executor.Executor, log *logbook) {
				require.NoError(t, e.Execute(runtime.Goexit)) // the report must be of the goroutine that took over
				pass(300 * time.Millisecond)
				callbacks[kind](e, stuckForAnHour)
				pass(time.Second - 1)
				assert.Empty(t, log.all())
				pass(1)
				require.Len(t, log.all(), 1)
				assert.Regexp(t, `level=WARN .* executor=billing for=1s stack=.*stuckForAnHour`, log.all()[0])

				pass(time.Hour)
				assert.Len(t, log.all(), 1)
				callbacks[kind](e, stuckForAnHour)
				pass(time.Second)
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
		pass(time.Second)
		assert.Len(t, log.all(), 1)
	})
}
