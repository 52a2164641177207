package promise_test

import (
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"

	"github.com/eddy/eddy/executor"
	"github.com/eddy/eddy/promise"
)

func TestFinallyRunsOnceBeforeItsResultHoweverTheInputEnds(t *testing.T) {
	forEach(t, map[string]error{"success": nil, "failure": assert.AnError, "cancel": promise.ErrCanceled},
		func(t *testing.T, e *executor.Executor, want error) {
			p, calls := promise.New[int](e), 0
			var result *promise.Future[int]
			result = promise.Finally(p.Future(), func() {
				assert.True(t, e.InLoop())
				assert.False(t, result.IsDone())
				calls++
			})
			p.Complete(7, want)
			v, err := result.Await(t.Context())
			assert.Equal(t, 7, v)
			assert.Equal(t, want, err)
			assert.Equal(t, 1, calls)
		})
}

// Guarantee P5.
func TestFinallyOutlivesACancelAndWaitsForWorkThatCannotBeCanceled(t *testing.T) {
	forEach(t, map[string]bool{"waiting": false, "started": true}, func(t *testing.T, e *executor.Executor, started bool) {
		p, released := promise.New[int](e), make(chan struct{}, 2)
		if started {
			p.SetUncancelable()
		}
		assert.True(t, promise.Finally(p.Future(), func() { released <- struct{}{} }).Cancel())
		if synctest.Wait(); started {
			assert.Empty(t, released)
		}
		assert.Equal(t, started, p.Resolve(1))
		synctest.Wait()
		assert.Len(t, released, 1)
	})
}

// Guarantee P3.
func TestFinallyRunsAfterItsExecutorHasTerminated(t *testing.T) {
	bubble(t, func(t *testing.T, e *executor.Executor) {
		p, ran := promise.New[int](e), false
		result := promise.Finally(p.Future(), func() { ran = true })
		<-e.ShutdownNow().Done()
		p.Resolve(7)
		assert.Equal(t, 7, valueOf(t, result))
		assert.True(t, ran)
		assert.ErrorContains(t, errOf(promise.Finally[int](nil, func() {})), "future is nil")
		assert.ErrorContains(t, errOf(promise.Finally(result, nil)), "fn is nil")
	})
}
