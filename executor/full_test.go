package executor_test

import (
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/eddy/eddy/executor"
	"github.com/eddy/eddy/promise"
)

// full runs body with an executor that is busy until release, and whose queue is full.
func full(t *testing.T, policy executor.FullPolicy, body func(t *testing.T, e *executor.Executor, release func())) {
	t.Helper()
	bubble(t, executor.Config{MaxPending: 1, OnFull: policy}, func(t *testing.T, e *executor.Executor) {
		release := occupy(t, e)
		require.NoError(t, e.Execute(nothing))
		body(t, e, release)
	})
}

// Guarantee E4.
func TestMaxPendingCountsEveryKindOfSubmission(t *testing.T) {
	bubble(t, executor.Config{MaxPending: 5}, func(t *testing.T, e *executor.Executor) {
		a, release := newCounter(e, executor.ActorConfig{}), occupy(t, e)
		refusal := func(f *promise.Future[int]) error {
			if !f.IsDone() {
				return nil
			}
			return failure(f)
		}
		submitEach := func() []error {
			return []error{
				e.Execute(nothing), e.AfterTurn(nothing), a.Tell(increment),
				refusal(executor.Submit(e, one)), refusal(executor.Ask(a, read)),
			}
		}
		assert.Equal(t, make([]error, 5), submitEach())
		for _, err := range submitEach() {
			assert.ErrorIs(t, err, executor.ErrQueueFull)
		}
		release()
		synctest.Wait()
		assert.Equal(t, 1, value(t, executor.Ask(a, read)))
	})
}

// Guarantee E4.
func TestMaxPendingNeverCountsListenersTimersOrHooks(t *testing.T) {
	bubble(t, executor.Config{MaxPending: 1}, func(t *testing.T, e *executor.Executor) {
		var log journal[int]
		release := occupy(t, e)
		e.ShutdownGracefully(time.Hour, time.Hour)
		uncounted := func() {
			promise.Resolved(e, 0).OnComplete(func(int, error) { log.add(0) })
			require.NoError(t, errOf(e.Schedule(0, log.task(0))))
			require.NoError(t, e.OnShutdown(log.task(0)))
		}
		uncounted()
		require.NoError(t, e.Execute(nothing), "they take no room")
		uncounted()
		release()
		assert.Len(t, log.settled(), 6)
	})
}

// Guarantee E4.
func TestATaskMakesRoomWhenItStartsNotWhenItsBatchIsTaken(t *testing.T) {
	bubble(t, executor.Config{MaxPending: 3}, func(t *testing.T, e *executor.Executor) {
		release := occupy(t, e)
		for range 3 {
			require.NoError(t, e.Execute(func() { time.Sleep(time.Second) }))
		}
		release()
		synctest.Wait()
		assert.NoError(t, e.Execute(nothing))
		assert.ErrorIs(t, e.Execute(nothing), executor.ErrQueueFull)
	})
}

// Guarantee E4.
func TestMaxPendingIsExactUnderContention(t *testing.T) {
	e := newExecutor(t, executor.Config{MaxPending: 1000})
	occupy(t, e)
	var accepted atomic.Int32
	var wg sync.WaitGroup
	for range 8 {
		wg.Go(func() {
			for range 500 {
				if e.Execute(nothing) == nil {
					accepted.Add(1)
				}
			}
		})
	}
	wg.Wait()
	assert.EqualValues(t, 1000, accepted.Load())
	assert.EqualValues(t, 3000, e.Stats().Rejected)
}

// Guarantee E4.
func TestWaitWhenFullBacksOffUntilItsLimit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var pauses []time.Duration
		last := time.Now()
		err := executor.WaitWhenFull(20 * time.Millisecond)(func() error {
			pauses, last = append(pauses, time.Since(last)/time.Microsecond), time.Now()
			return executor.ErrQueueFull
		})
		assert.ErrorIs(t, err, executor.ErrQueueFull)
		assert.Equal(t, []time.Duration{50, 100, 200, 400, 800, 1600, 3200, 5000, 5000, 3650}, pauses)
	})
}

// Guarantee E4.
func TestWaitWhenFullEndsAtRoomShutdownOrTheLimit(t *testing.T) {
	for name, tc := range map[string]struct {
		event func(e *executor.Executor, release func())
		err   error
		after time.Duration
		runs  int
	}{
		"room": {func(_ *executor.Executor, release func()) { release() }, nil, 150 * time.Microsecond, 1},
		"shutdown": {
			func(e *executor.Executor, _ func()) { e.ShutdownNow() }, executor.ErrShutdown, 150 * time.Microsecond, 0,
		},
		"limit": {func(*executor.Executor, func()) {}, executor.ErrQueueFull, time.Second, 0},
	} {
		t.Run(name, func(t *testing.T) {
			full(t, executor.WaitWhenFull(time.Second), func(t *testing.T, e *executor.Executor, release func()) {
				var ran journal[int]
				start := time.Now()
				time.AfterFunc(100*time.Microsecond, func() { tc.event(e, release) })
				assert.ErrorIs(t, e.Execute(ran.task(1)), tc.err)
				assert.Equal(t, tc.after, time.Since(start))
				release()
				assert.Len(t, ran.settled(), tc.runs)
			})
		})
	}
}

// Guarantees E4, P4.
func TestNoPolicyIsAskedOnAnyExecutorsGoroutine(t *testing.T) {
	full(t, executor.WaitWhenFull(time.Hour), func(t *testing.T, e *executor.Executor, _ func()) {
		start, other := time.Now(), newExecutor(t, executor.Config{})
		assert.ErrorIs(t, on(t, other, func() error { return e.Execute(nothing) }), executor.ErrQueueFull)
		assert.Zero(t, time.Since(start))
	})
}

// Guarantees E3, E4.
func TestWhateverAPolicyDoesTheResultSaysWhetherTheTaskRuns(t *testing.T) {
	for name, tc := range map[string]struct {
		retries        int
		returns, wants error
	}{
		"gives its own error":     {0, errBoom, errBoom},
		"claims a false success":  {0, nil, executor.ErrQueueFull},
		"retries too often":       {3, nil, nil},
		"fails after a good turn": {1, errBoom, nil},
	} {
		t.Run(name, func(t *testing.T) {
			var makeRoom func()
			var late func() error
			policy := func(retry func() error) error {
				late = retry
				makeRoom()
				for range tc.retries {
					synctest.Wait()
					assert.NoError(t, retry())
				}
				return tc.returns
			}
			full(t, policy, func(t *testing.T, e *executor.Executor, release func()) {
				var ran journal[int]
				makeRoom = release
				assert.ErrorIs(t, e.Execute(ran.task(1)), tc.wants)
				synctest.Wait()
				_ = late() // too late to change anything
				assert.Len(t, ran.settled(), min(tc.retries, 1))
			})
		})
	}
}
