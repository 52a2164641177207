package executor_test

import (
	"encoding/json"
	"expvar"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/eddy/eddy/executor"
)

func TestStatsCountTasksTimersAndTime(t *testing.T) {
	bubble(t, executor.Config{MaxPending: 2, OnPanic: func(error) {}}, func(t *testing.T, e *executor.Executor) {
		pass(time.Hour)
		assert.Zero(t, e.Stats())

		release := occupy(t, e)
		require.NoError(t, e.Execute(nothing))
		require.NoError(t, e.Execute(faults[0].raise))
		require.Error(t, e.Execute(nothing))
		require.NoError(t, errOf(e.Schedule(time.Hour, nothing)))
		e.Dispatch(nothing)
		pass(time.Second)
		assert.Equal(t, executor.Stats{
			Pending: 2, Rejected: 1, Timers: 1, Uptime: time.Second, Busy: time.Second, BusyFraction: 1,
		}, e.Stats())

		release()
		pass(3 * time.Second)
		require.NoError(t, e.Shutdown(t.Context()))
		require.Error(t, e.Execute(nothing))
		pass(time.Hour)
		assert.Equal(t, executor.Stats{
			Completed: 3, Rejected: 2, Panics: 1, Wakeups: e.Stats().Wakeups,
			Uptime: 4 * time.Second, Busy: time.Second, BusyFraction: 0.25,
		}, e.Stats())
	})
}

func TestMeasureDelayReportsTheOldestTaskOfABatch(t *testing.T) {
	bubble(t, executor.Config{MeasureDelay: true}, func(t *testing.T, e *executor.Executor) {
		for _, step := range []struct{ wait, worst time.Duration }{{5, 5}, {9, 9}, {2, 9}} {
			release := occupy(t, e)
			require.NoError(t, e.Execute(nothing))
			pass(step.wait)
			require.NoError(t, e.Execute(nothing))
			release()
			synctest.Wait()
			assert.Equal(t, step.wait, e.Stats().QueueDelay)
			assert.Equal(t, step.worst, e.Stats().MaxQueueDelay)
		}
	})
}

func TestExpvarCanPublishStatsWhileTheExecutorWorks(t *testing.T) {
	e := newExecutor(t, executor.Config{MeasureDelay: true})
	published := expvar.Func(func() any { return e.Stats() })
	snapshot := func() (s executor.Stats) {
		require.NoError(t, json.Unmarshal([]byte(published.String()), &s))
		return s
	}
	assert.Zero(t, snapshot())
	for i := range 500 {
		require.NoError(t, e.Execute(nothing))
		s := snapshot()
		require.GreaterOrEqual(t, s.Pending, 0)
		require.LessOrEqual(t, s.Completed, uint64(i+1))
		require.LessOrEqual(t, s.BusyFraction, 1.0)
	}
	require.NoError(t, e.Shutdown(t.Context()))
	assert.EqualValues(t, 500, snapshot().Completed)
}

func TestMeasureDelayCountsTheWaitWithinABatch(t *testing.T) {
	bubble(t, executor.Config{MeasureDelay: true}, func(t *testing.T, e *executor.Executor) {
		release := occupy(t, e)
		for range 11 {
			require.NoError(t, e.Execute(func() { time.Sleep(100 * time.Millisecond) }))
		}
		release()
		pass(time.Minute)
		assert.Equal(t, time.Second, e.Stats().QueueDelay)
	})
}
