package promise_test

import (
	"context"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"

	"github.com/eddy/eddy/executor"
	"github.com/eddy/eddy/promise"
)

// Guarantee P5.
func TestCancelSkipsATaskUnlessItHasStarted(t *testing.T) {
	bubble(t, func(t *testing.T, e *executor.Executor) {
		gate := make(chan int)
		started := executor.Submit(e, func() (int, error) { return <-gate, nil })
		queued := executor.Submit(e, func() (int, error) { panic("a canceled task ran") })
		synctest.Wait()
		assert.False(t, started.Cancel())
		assert.True(t, queued.Cancel())
		gate <- 7
		assert.Equal(t, 7, valueOf(t, started))
		assert.ErrorIs(t, errOf(queued), promise.ErrCanceled)
	})
}

// Guarantee P5.
func TestCancelReachesTheInputInsideTheCall(t *testing.T) {
	forEach(t, links, func(t *testing.T, e *executor.Executor, derive link) {
		defer hold(t, e)()
		p, canceled := promise.New[int](e), 0
		p.OnCancel(func() { canceled++ })
		f := derive(p.Future())
		assert.True(t, f.Cancel())
		assert.False(t, f.Cancel())
		assert.Equal(t, 1, canceled)
		assert.ErrorIs(t, errOf(p.Future()), promise.ErrCanceled)
	})
}

// Guarantee P5.
func TestCancelOnlyInterruptsAnInputThatHasStarted(t *testing.T) {
	forEach(t, links, func(t *testing.T, e *executor.Executor, derive link) {
		p, interrupted := promise.New[int](e), false
		p.OnInterrupt(func() { interrupted = true })
		p.SetUncancelable()
		f := derive(p.Future())
		assert.True(t, f.Cancel())
		assert.True(t, interrupted)
		assert.True(t, p.Resolve(7))
		assert.ErrorIs(t, errOf(f), promise.ErrCanceled)
	})
}

// Guarantee P5.
func TestCancelSkipsAStageThatIsAlreadyQueued(t *testing.T) {
	forEach(t, stages, func(t *testing.T, e *executor.Executor, after stage) {
		defer hold(t, e)()
		assert.True(t, after(e, explode).Cancel())
	})
}

// Guarantee P5.
func TestCancelReachesTheFutureAFollowerWasGiven(t *testing.T) {
	forEach(t, followers, func(t *testing.T, e *executor.Executor, follow follower) {
		inner := promise.New[int](e)
		f := follow(e, inner.Future)
		synctest.Wait()
		assert.True(t, f.Cancel())
		assert.ErrorIs(t, errOf(inner.Future()), promise.ErrCanceled)
	})
}

// Guarantee P5.
func TestCancelReachesAFutureThatAFollowerHasYetToBeGiven(t *testing.T) {
	forEach(t, followers, func(t *testing.T, e *executor.Executor, follow follower) {
		given, inner := make(chan *future), promise.New[int](e).Future()
		f := follow(e, func() *future { return <-given })
		synctest.Wait()
		assert.True(t, f.Cancel())
		given <- inner
		assert.ErrorIs(t, errOf(inner), promise.ErrCanceled)
	})
}

// Guarantee P5.
func TestCancelStopsAtAShield(t *testing.T) {
	bubble(t, func(t *testing.T, e *executor.Executor) {
		p := promise.New[int](e)
		impatient, patient := p.Future().Shield(), p.Future().Shield()
		assert.True(t, links["Map"](impatient).Cancel())
		assert.ErrorIs(t, errOf(impatient), promise.ErrCanceled)
		assert.True(t, p.Resolve(7))
		assert.Equal(t, 7, valueOf(t, patient))
	})
}

// Guarantee P5.
func TestCancelEndsRepeatAndItsCurrentStep(t *testing.T) {
	bubble(t, func(t *testing.T, e *executor.Executor) {
		release := hold(t, e)
		assert.True(t, promise.Repeat(e, func() *promise.Future[bool] { panic("a canceled loop stepped") }).Cancel())
		release()

		step := promise.New[bool](e)
		loop := promise.Repeat(e, step.Future)
		synctest.Wait()
		assert.True(t, loop.Cancel())
		assert.ErrorIs(t, errOf(step.Future()), promise.ErrCanceled)
	})
}

// Guarantee P5.
func TestTerminatedCannotBeCanceled(t *testing.T) {
	bubble(t, func(t *testing.T, e *executor.Executor) {
		assert.False(t, e.Terminated().Cancel())
		assert.True(t, e.Terminated().On(nil).Cancel())
		assert.ErrorIs(t, errOf(e.Terminated()), promise.ErrPending)
	})
}

// Guarantee P5.
func TestCancelingGoCancelsItsContextAndAwaitsItsResult(t *testing.T) {
	bubble(t, func(t *testing.T, e *executor.Executor) {
		gate := make(chan int)
		f := executor.Go(t.Context(), e, func(ctx context.Context) (int, error) {
			<-ctx.Done()
			return <-gate, nil
		})
		synctest.Wait()
		assert.False(t, f.Cancel())
		assert.ErrorIs(t, errOf(f), promise.ErrPending)
		gate <- 7
		assert.Equal(t, 7, valueOf(t, f))
	})
}
