package promise_test

import (
	"context"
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

// Guarantee P1.
func TestOneOfRacingCompletionsWinsAndEveryoneSeesIt(t *testing.T) {
	e := start(t, executor.Config{})
	outcomes := []promise.Outcome[int]{{Value: 1}, {Err: errBoom}, {Value: 2, Err: errOther}, {Err: promise.ErrCanceled}}
	for range 300 {
		p := promise.New[int](e)
		f := p.Future()
		seen := make(chan promise.Outcome[int], 3)
		see := func(v int, err error) { seen <- promise.Outcome[int]{Value: v, Err: err} }
		var wg sync.WaitGroup
		wg.Go(func() { f.OnComplete(see) })
		wg.Go(func() { see(f.Await(t.Context())) })
		wg.Go(func() {
			<-f.Done()
			see(f.Result())
		})
		var wins, winner atomic.Int32
		for i, complete := range []func() bool{
			func() bool { return p.Resolve(1) },
			func() bool { return p.Reject(errBoom) },
			func() bool { return p.Complete(2, errOther) },
			f.Cancel,
		} {
			wg.Go(func() {
				if complete() {
					wins.Add(1)
					winner.Store(int32(i))
				}
			})
		}
		wg.Wait()
		require.EqualValues(t, 1, wins.Load())
		for range cap(seen) {
			require.Equal(t, outcomes[winner.Load()], <-seen)
		}
	}
}

// Guarantee P1.
func TestErrCanceledMatchesContextCanceled(t *testing.T) {
	f := promise.New[int](nil).Future()
	require.True(t, f.Cancel())
	_, err := f.Result()
	assert.ErrorIs(t, err, promise.ErrCanceled)
	assert.ErrorIs(t, err, context.Canceled)
}

// Guarantee P1.
func TestRejectingWithNilStillFails(t *testing.T) {
	_, err := promise.Rejected[int](nil, nil).Result()
	assert.ErrorContains(t, err, "rejected with a nil error")
}

// Guarantee P4.
func TestAwaitRefusesToBlockAnyExecutor(t *testing.T) {
	bubble(t, func(t *testing.T, e *executor.Executor) {
		for _, owner := range []promise.Executor{e, start(t, executor.Config{}), nil} {
			p := promise.New[int](owner)
			await := func() (int, error) { return p.Future().Await(t.Context()) }
			assert.ErrorIs(t, errOf(executor.Submit(e, await)), promise.ErrWouldBlock)
			assert.True(t, p.Resolve(7))
			assert.Equal(t, 7, valueOf(t, executor.Submit(e, await)), "a complete future needs no wait")
		}
	})
}

// manual is an executor from outside eddy, which runs its tasks when told to.
type manual struct {
	tasks   []func()
	running bool
}

func (m *manual) InLoop() bool         { return m.running }
func (m *manual) Dispatch(task func()) { m.tasks = append(m.tasks, task) }

func (m *manual) runAll() {
	m.running = true
	for i := 0; i < len(m.tasks); i++ { //nolint:intrange // a task may add more
		m.tasks[i]()
	}
	m.tasks, m.running = nil, false
}

// Guarantee P4.
func TestAwaitRefusesToBlockAForeignExecutorOnItsOwnFuture(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var m manual
		var err error
		m.Dispatch(func() { _, err = promise.New[int](&m).Future().Await(t.Context()) })
		m.runAll()
		assert.ErrorIs(t, err, promise.ErrWouldBlock)
	})
}

// Guarantee P4.
func TestAwaitEndsWithItsContextAndLeavesTheFutureAlone(t *testing.T) {
	bubble(t, func(t *testing.T, e *executor.Executor) {
		p, began := promise.New[int](e), time.Now()
		time.AfterFunc(3*time.Second, func() { p.Resolve(7) })
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()

		_, err := p.Future().Await(ctx)
		assert.ErrorIs(t, err, context.DeadlineExceeded)
		assert.Equal(t, time.Second, time.Since(began))
		assert.ErrorIs(t, errOf(p.Future()), promise.ErrPending)

		v, err := p.Future().Await(t.Context())
		assert.NoError(t, err)
		assert.Equal(t, 7, v)
		assert.Equal(t, 3*time.Second, time.Since(began))

		_, err = p.Future().Await(ctx)
		assert.NoError(t, err, "a result comes before an ended context")
	})
}

func TestPanicErrorDescribesItsCause(t *testing.T) {
	assert.EqualError(t, &promise.PanicError{Value: 7}, "callback panicked: 7")
	assert.EqualError(t, &promise.PanicError{}, "callback called runtime.Goexit")
	assert.ErrorIs(t, &promise.PanicError{Value: errBoom}, errBoom)
	assert.NoError(t, (&promise.PanicError{Value: "boom"}).Unwrap())
}

func TestAPromiseThatNobodyListensToIsOneAllocation(t *testing.T) {
	var p *source
	assert.InDelta(t, 1, testing.AllocsPerRun(100, func() {
		p = promise.New[int](nil)
		p.Resolve(1)
		_, _ = p.Future().Await(context.Background())
	}), 0)
}

func TestAListenerIsOneAllocationUntilItIsQueued(t *testing.T) {
	f := promise.New[int](nil).Future()
	assert.InDelta(t, 1, testing.AllocsPerRun(100, func() { f.OnComplete(func(int, error) {}).Remove() }), 0)
}
