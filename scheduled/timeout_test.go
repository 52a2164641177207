package scheduled_test

import (
	"context"
	"runtime"
	"runtime/debug"
	"testing"
	"time"
	"weak"

	"github.com/stretchr/testify/assert"

	"github.com/eddy/eddy/executor"
	"github.com/eddy/eddy/promise"
	"github.com/eddy/eddy/scheduled"
)

// Guarantee T1.
func TestSleepEndsOnTimeOrWhenCanceledOrShutDown(t *testing.T) {
	bubble(t, func(t *testing.T, r *rig) {
		short, canceled, cut := scheduled.Sleep(r, 10), scheduled.Sleep(r, 20), scheduled.Sleep(r, 20)
		assert.Same(t, r.Executor, short.Executor())
		at, _, err := await(r, short)
		assert.NoError(t, err)
		assert.Equal(t, time.Duration(10), at)

		assert.True(t, canceled.Cancel())
		assert.Equal(t, 1, r.Stats().Timers)
		r.ShutdownNow()
		assert.ErrorIs(t, errOf(cut), executor.ErrShutdown)
		assert.ErrorIs(t, errOf(scheduled.Sleep(r, 1)), executor.ErrShutdown)
	})
}

// Guarantees P2, P6.
func TestTimeoutPassesOnAResultInTimeAndDropsItsTimer(t *testing.T) {
	for _, want := range []error{nil, errBoom} {
		bubble(t, func(t *testing.T, r *rig) {
			owner := newRig(t)
			p := promise.New[int](owner.Executor)
			f := scheduled.Timeout(r, p.Future(), 10)
			assert.Same(t, owner.Executor, f.Executor())
			time.AfterFunc(9, func() { p.Complete(7, want) })

			at, v, err := await(r, f)
			assert.Equal(t, time.Duration(9), at)
			assert.Equal(t, 7, v)
			assert.Equal(t, want, err)
			assert.Zero(t, r.Stats().Timers)

			assert.Equal(t, want, errOf(scheduled.Timeout(r, f, -1)), "a complete future is always in time")
		})
	}
}

// Guarantee P5.
func TestTimeoutCancelsItsInputAndThenFails(t *testing.T) {
	bubble(t, func(t *testing.T, r *rig) {
		p := promise.New[int](nil)
		p.OnCancel(r.working(5))
		at, _, err := await(r, scheduled.Timeout(r, p.Future(), 10))
		assert.ErrorIs(t, err, scheduled.ErrTimeout)
		assert.ErrorIs(t, err, context.DeadlineExceeded)
		assert.Equal(t, time.Duration(15), at)
		assert.Equal(t, times{10}, r.marksUntil(at))
		assert.ErrorIs(t, errOf(p.Future()), promise.ErrCanceled)
	})
}

// Guarantee P5.
func TestTimeoutInterruptsWorkThatHasStartedWithoutWaitingForIt(t *testing.T) {
	bubble(t, func(t *testing.T, r *rig) {
		work := executor.Go(t.Context(), r, func(ctx context.Context) (int, error) {
			<-ctx.Done()
			time.Sleep(5 * time.Nanosecond)
			return 7, nil
		})
		at, _, err := await(r, scheduled.Timeout(r, work, 10))
		assert.ErrorIs(t, err, scheduled.ErrTimeout)
		assert.Equal(t, time.Duration(10), at)
		at, v, _ := await(r, work)
		assert.Equal(t, time.Duration(15), at)
		assert.Equal(t, 7, v)
	})
}

func TestTimeoutDoesNotDependOnItsInputsExecutor(t *testing.T) {
	bubble(t, func(t *testing.T, r *rig) {
		stuck := newRig(t)
		stuck.busy(time.Hour)
		inTime, late := promise.New[int](stuck.Executor), promise.New[int](stuck.Executor)
		succeeds, fails := scheduled.Timeout(r, inTime.Future(), 10), scheduled.Timeout(r, late.Future(), 10)
		inTime.Resolve(7)
		time.Sleep(10 * time.Nanosecond)
		assert.NoError(t, errOf(succeeds))
		assert.ErrorIs(t, errOf(fails), scheduled.ErrTimeout)
	})
}

// Guarantees P5, P6.
func TestCancelingATimeoutCancelsItsInputAndItsTimer(t *testing.T) {
	bubble(t, func(t *testing.T, r *rig) {
		input := promise.New[int](r.Executor).Future()
		assert.True(t, scheduled.Timeout(r, input, 10).Cancel())
		assert.ErrorIs(t, errOf(input), promise.ErrCanceled)

		started := promise.New[int](r.Executor)
		started.SetUncancelable()
		f := scheduled.Timeout(r, started.Future(), 10)
		assert.True(t, f.Cancel())
		assert.True(t, collected(weak.Make(f)))
		assert.Zero(t, r.Stats().Timers)
		runtime.KeepAlive(started)
	})
}

// Guarantee S4.
func TestTimeoutFailsWhenNobodyIsLeftToKeepTheTime(t *testing.T) {
	bubble(t, func(t *testing.T, r *rig) {
		before, after := promise.New[int](nil).Future(), promise.New[int](nil).Future()
		cut := scheduled.Timeout(r, before, time.Hour)
		r.ShutdownNow()
		assert.ErrorIs(t, errOf(cut), executor.ErrShutdown)
		assert.ErrorIs(t, errOf(scheduled.Timeout(r, after, time.Hour)), executor.ErrShutdown)
		assert.ErrorIs(t, errOf(before), promise.ErrCanceled)
		assert.ErrorIs(t, errOf(after), promise.ErrCanceled)
	})
}

// Guarantees P2, P5.
func TestAChainOfTimeoutsUnwindsOnASmallStack(t *testing.T) {
	defer debug.SetMaxStack(debug.SetMaxStack(64 << 10))
	bubble(t, func(t *testing.T, r *rig) {
		head := promise.New[int](r.Executor).Future()
		tail := head
		for range 10_000 {
			tail = scheduled.Timeout(r, tail, time.Hour)
		}
		_, _, err := await(r, scheduled.Timeout(r, tail, 10))
		assert.ErrorIs(t, err, scheduled.ErrTimeout)
		assert.ErrorIs(t, errOf(head), promise.ErrCanceled)
		assert.Zero(t, r.Stats().Timers)
	})
}

func TestNilArgumentsAreNamed(t *testing.T) {
	bubble(t, func(t *testing.T, r *rig) {
		f, cfg := promise.New[int](nil).Future(), scheduled.RetryConfig{}
		nothing := func(int) *promise.Future[int] { return nil }
		assert.EqualError(t, errOf(scheduled.Sleep(nil, 1)), "scheduled: the scheduler is nil")
		assert.EqualError(t, errOf(scheduled.Timeout(nil, f, 1)), "scheduled: the scheduler is nil")
		assert.EqualError(t, errOf(scheduled.Timeout[int](r, nil, 1)), "scheduled: the future is nil")
		assert.EqualError(t, errOf(scheduled.Retry(nil, cfg, nothing)), "scheduled: the scheduler is nil")
		assert.EqualError(t, errOf(scheduled.Retry[int](r, cfg, nil)), "scheduled: attempt is nil")
		assert.EqualError(t, errOf(scheduled.Retry(r, cfg, nothing)), "scheduled: attempt returned a nil future")
	})
}

func TestATimeoutOfAMovedFutureIsHeardWhileItsOwnExecutorIsStuck(t *testing.T) {
	bubble(t, func(t *testing.T, r *rig) {
		stuck := newRig(t)
		stuck.busy(time.Hour)
		work := executor.Submit(stuck, func() (int, error) { return 1, nil })
		scheduled.Timeout(r, work.On(r), time.Second).OnComplete(func(_ int, err error) {
			assert.ErrorIs(t, err, scheduled.ErrTimeout)
			r.mark()
		})
		assert.Equal(t, times{time.Second}, r.marksUntil(time.Minute))
		assert.ErrorIs(t, errOf(work), promise.ErrCanceled)
	})
}

func TestATimeoutOfAMovedFuturePassesOnAResultAndACancel(t *testing.T) {
	bubble(t, func(t *testing.T, r *rig) {
		other := newRig(t)
		for _, f := range []*promise.Future[struct{}]{promise.Resolved(other, struct{}{}), scheduled.Sleep(other, 5)} {
			scheduled.Timeout(r, f.On(r), 10).OnComplete(func(_ struct{}, err error) {
				assert.NoError(t, err)
				r.mark()
			})
		}
		assert.Equal(t, times{0, 5}, r.marksUntil(6))

		work := promise.New[int](other).Future()
		assert.True(t, scheduled.Timeout(r, work.On(r), 10).Cancel())
		assert.ErrorIs(t, errOf(work), promise.ErrCanceled)
		assert.Zero(t, r.Stats().Timers)
	})
}
