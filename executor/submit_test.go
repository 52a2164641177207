package executor_test

import (
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/eddy/eddy/executor"
	"github.com/eddy/eddy/promise"
	"github.com/eddy/eddy/scheduled"
)

func boom() (int, error) { return 0, errBoom }

// slow returns a function that records n, and gives it a second later.
func slow(started *journal[int], n int) func() (int, error) {
	return func() (int, error) {
		started.add(n)
		time.Sleep(time.Second)
		return n, nil
	}
}

// Guarantee P2.
func TestSubmitGivesTheResultToListenersOnTheExecutor(t *testing.T) {
	bubble(t, executor.Config{}, func(t *testing.T, e *executor.Executor) {
		var inLoop journal[bool]
		f := executor.Submit(e, one)
		f.OnComplete(func(int, error) { inLoop.add(e.InLoop()) })
		assert.Equal(t, 1, value(t, f))
		assert.Equal(t, []bool{true}, inLoop.settled())
		assert.ErrorIs(t, failure(executor.Submit(e, boom)), errBoom)
	})
}

// Guarantee P5.
func TestCancelSkipsATaskOnlyBeforeItStarts(t *testing.T) {
	for _, kind := range []string{"Submit", "SubmitAfter", "timer", "Ask"} {
		t.Run(kind, func(t *testing.T) {
			bubble(t, executor.Config{}, func(t *testing.T, e *executor.Executor) {
				var log journal[string]
				running := callbacks[kind](e, func() { time.Sleep(time.Second) })
				synctest.Wait()
				waiting := callbacks[kind](e, log.task("ran"))
				assert.False(t, running.Cancel())
				assert.True(t, waiting.Cancel())
				assert.Zero(t, e.Stats().Timers)
				assert.NoError(t, failure(running))
				assert.ErrorIs(t, failure(waiting), promise.ErrCanceled)
				assert.Empty(t, log.settled())
			})
		})
	}
}

func TestSubmitAfterRunsAtItsDelay(t *testing.T) {
	bubble(t, executor.Config{}, func(t *testing.T, e *executor.Executor) {
		f := executor.SubmitAfter(e, time.Minute, one)
		pass(time.Minute - 1)
		assert.False(t, f.IsDone())
		pass(1)
		require.True(t, f.IsDone())
		assert.Equal(t, 1, value(t, f))
	})
}

func TestInvokeAllGivesEveryOutcomeInOrder(t *testing.T) {
	bubble(t, executor.Config{MaxPending: 3}, func(t *testing.T, e *executor.Executor) {
		release := occupy(t, e)
		f := executor.InvokeAll(e, one, boom, slow(new(journal[int]), 3), one)
		release()
		assert.Equal(t,
			[]promise.Outcome[int]{{Value: 1}, {Err: errBoom}, {Value: 3}, {Err: executor.ErrQueueFull}}, value(t, f))
		assert.Empty(t, value(t, executor.InvokeAll[int](e)))
	})
}

func TestInvokeAnyGivesTheFirstSuccessAndSkipsTheRest(t *testing.T) {
	bubble(t, executor.Config{}, func(t *testing.T, e *executor.Executor) {
		var started journal[int]
		assert.Equal(t, 2, value(t, executor.InvokeAny(e, boom, slow(&started, 2), slow(&started, 3))))
		assert.Equal(t, []int{2}, started.settled())
	})
}

func TestInvokeAnyJoinsTheErrorsWhenAllFail(t *testing.T) {
	bubble(t, executor.Config{}, func(t *testing.T, e *executor.Executor) {
		errOther := errors.New("other")
		err := failure(executor.InvokeAny(e, boom, func() (int, error) { return 0, errOther }))
		assert.ErrorIs(t, err, errBoom)
		assert.ErrorIs(t, err, errOther)
		assert.ErrorContains(t, failure(executor.InvokeAny[int](e)), "empty")
	})
}

// Guarantee P5.
func TestTimeoutOnInvokeAllSkipsWhatHasNotStarted(t *testing.T) {
	bubble(t, executor.Config{}, func(t *testing.T, e *executor.Executor) {
		var started journal[int]
		release := occupy(t, e)
		all := executor.InvokeAll(e, slow(&started, 0), slow(&started, 1), slow(&started, 2))
		limited := scheduled.Timeout(e, all, 1500*time.Millisecond)
		release()
		assert.ErrorIs(t, failure(limited), scheduled.ErrTimeout)
		assert.Equal(t, upTo(2), started.settled())
		assert.ErrorIs(t, failure(all), promise.ErrCanceled)
	})
}

// Guarantee P5.
func TestTimeoutOnInvokeAnyIsKeptByAnotherExecutorToTheNanosecond(t *testing.T) {
	bubble(t, executor.Config{}, func(t *testing.T, e *executor.Executor) {
		var started journal[int]
		clock, start, release := newExecutor(t, executor.Config{}), time.Now(), occupy(t, e)
		limited := scheduled.Timeout(clock, executor.InvokeAny(e, slow(&started, 0)), time.Minute)
		assert.ErrorIs(t, failure(limited), scheduled.ErrTimeout)
		assert.Equal(t, time.Minute, time.Since(start))
		synctest.Wait()
		release()
		assert.Empty(t, started.settled())
	})
}
