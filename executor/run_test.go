package executor_test

import (
	"context"
	"errors"
	"runtime"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/eddy/eddy/executor"
	"github.com/eddy/eddy/internal/core/goroutine"
	"github.com/eddy/eddy/promise"
)

// Guarantee E1.
func TestRunServesOnTheCallersGoroutineUntilTermination(t *testing.T) {
	lockedOrNot(t, executor.Config{Manual: true}, func(t *testing.T, e *executor.Executor) {
		start := time.Now()
		id := executor.Submit(e, func() (goroutine.ID, error) { return goroutine.Current(), nil })
		f := spawn(e, func(ctx context.Context) error {
			e.ShutdownGracefully(time.Second, time.Hour)
			assert.ErrorIs(t, errOf(e.Run()), promise.ErrWouldBlock)
			return sleep(ctx, e, time.Minute)
		})
		synctest.Wait()
		assert.False(t, id.IsDone())

		report, err := e.Run()
		require.NoError(t, err)
		assert.Zero(t, report)
		assert.Equal(t, time.Minute+time.Second, time.Since(start))
		assert.Equal(t, goroutine.Current(), value(t, id))
		value(t, f)
		assert.False(t, e.InLoop())
		assert.ErrorContains(t, errOf(e.Run()), "called before")
	})
}

// Guarantee E3.
func TestRunFinishesWhatWasAcceptedBeforeAnEarlyShutdown(t *testing.T) {
	for _, tasks := range []int{0, 3} {
		bubble(t, executor.Config{Manual: true}, func(t *testing.T, e *executor.Executor) {
			var log journal[int]
			for i := range tasks {
				require.NoError(t, e.Execute(log.task(i)))
			}
			e.ShutdownGracefully(0, time.Second)
			pass(time.Minute)
			assert.Equal(t, tasks > 0, errors.Is(errOf(e.Run()), executor.ErrCutShort), "they waited past the timeout")
			assert.Len(t, log.all(), tasks)
			assert.Equal(t, executor.Terminated, e.State())
		})
	}
}

// Guarantee E5.
func TestAfterAGoexitRunGoesOnAndThenEndsItsCaller(t *testing.T) {
	lockedOrNot(t, executor.Config{Manual: true, OnPanic: func(error) {}}, func(t *testing.T, e *executor.Executor) {
		var log journal[string]
		go func() {
			defer log.add("ended")
			_, _ = e.Run()
			log.add("returned")
		}()
		for range 2 {
			require.NoError(t, e.Execute(runtime.Goexit))
			require.NoError(t, e.Execute(log.task("task")))
		}
		assert.Equal(t, []string{"task", "task"}, log.settled())
		require.NoError(t, e.Shutdown(t.Context()))
		assert.Equal(t, []string{"task", "task", "ended"}, log.settled())
	})
}

func TestRunNeedsManual(t *testing.T) {
	assert.ErrorContains(t, errOf(newExecutor(t, executor.Config{}).Run()), "Config.Manual")
}
