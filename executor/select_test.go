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
	"github.com/eddy/eddy/promise"
	"github.com/eddy/eddy/scheduled"
	"github.com/eddy/eddy/testkit"
)

// eachCaller runs fn in a routine and on a goroutine.
func eachCaller(t *testing.T, body func(t *testing.T, e *executor.Executor, start func(func(context.Context) error) *done)) {
	bubble(t, executor.Config{}, func(t *testing.T, e *executor.Executor) {
		body(t, e, func(fn func(context.Context) error) *done { return spawn(e, fn) })
		body(t, e, func(fn func(context.Context) error) *done {
			return executor.Go(bg, e, func(ctx context.Context) (struct{}, error) { return struct{}{}, fn(ctx) })
		})
	})
}

// Guarantee R8.
func TestASelectThatWaitsTakesFromOneCaseOnly(t *testing.T) {
	eachCaller(t, func(t *testing.T, e *executor.Executor, start func(func(context.Context) error) *done) {
		for round := range 60 {
			q, ch, p := newQueue(t, e, 1), make(chan error, 1), promise.New[int](e)
			var got journal[string]
			selected := start(func(ctx context.Context) error {
				return executor.Select(ctx,
					executor.OnTake(q, func(int, error) { got.add("queue") }),
					executor.OnReceive(ch, func(err error, ok bool) {
						assert.True(t, ok && err == nil)
						got.add("channel")
					}),
					executor.OnReceive((<-chan int)(nil), func(int, bool) { got.add("never") }),
					executor.OnDone(p.Future(), func(int, error) { got.add("future") }))
			})
			synctest.Wait()
			events := []func(){func() { assert.NoError(t, q.TryPut(1)) }, func() { ch <- nil }, func() { p.Resolve(1) }}
			for i := range events {
				events[(round+i)%3]()
				if round < 3 {
					assert.Equal(t, []string{"queue", "channel", "future"}[round:][:1], got.settled())
				}
			}
			value(t, selected)
			require.Len(t, got.all(), 1)
			assert.Equal(t, got.all()[0] != "queue", len(q.Drain()) == 1)
			assert.Equal(t, got.all()[0] != "channel", len(ch) == 1)
		}
	})
}

// Guarantee R8.
func TestASelectFavoursNoCase(t *testing.T) {
	closed, counts := make(chan int), make([]int, 3)
	close(closed)
	q := newQueue(t, newExecutor(t, executor.Config{}), 1)
	q.Close()
	cases := []executor.Case{
		executor.OnTake(q, func(int, error) { counts[0]++ }),
		executor.OnReceive(closed, func(int, bool) { counts[1]++ }),
		executor.OnDone(promise.Resolved(nil, 1), func(int, error) { counts[2]++ }),
	}
	for range 3000 {
		require.NoError(t, executor.Select(bg, cases...))
	}
	assert.InDeltaSlice(t, []int{1000, 1000, 1000}, counts, 250)
}

// Guarantees R8, D1.
func TestASelectsChoiceIsOnTheTape(t *testing.T) {
	failure := testkit.Find(t, testkit.Config{}, func(t testing.TB, s *testkit.Sim) {
		e, chosen := s.Executor("e"), ""
		executor.Spawn(bg, e, func(ctx context.Context) error {
			return executor.Select(ctx,
				executor.OnDone(promise.Resolved(e, "first"), func(name string, _ error) { chosen = name }),
				executor.OnDone(promise.Resolved(e, "second"), func(name string, _ error) { chosen = name }))
		})
		s.RunUntilIdle()
		assert.Equal(t, "first", chosen)
	})
	require.NotNil(t, failure)
	assert.Equal(t, "v1:1", failure.Tape)
}

func TestASelectNamesABadCaseAndBlocksNoCallback(t *testing.T) {
	bubble(t, executor.Config{}, func(t *testing.T, e *executor.Executor) {
		pending := executor.OnDone(promise.New[int](e).Future(), func(int, error) {})
		assert.ErrorContains(t, executor.Select(bg, pending, executor.Case{}), "cases[1] is the zero Case")
		assert.ErrorContains(t, executor.Select(bg, executor.OnTake(nil, func(int, error) {})), "the queue is nil")
		assert.ErrorContains(t, executor.Select(bg, executor.OnDone(nil, func(int, error) {})), "the future is nil")
		assert.ErrorContains(t, executor.Select(bg, executor.OnReceive[int](nil, nil)), "fn is nil, in cases[0]")
		assert.ErrorIs(t, on(t, e, func() error { return executor.Select(bg, pending) }), promise.ErrWouldBlock)
	})
}

func TestASelectHearsAFutureWhoseExecutorIsStuck(t *testing.T) {
	eachCaller(t, func(t *testing.T, _ *executor.Executor, start func(func(context.Context) error) *done) {
		stuck := newExecutor(t, executor.Config{})
		occupy(t, stuck)
		p := promise.New[int](stuck)
		selected := start(func(ctx context.Context) error {
			return executor.Select(ctx, executor.OnDone(p.Future(), func(int, error) {}))
		})
		synctest.Wait()
		p.Resolve(1)
		value(t, selected)
	})
}

// Guarantee R10.
func TestASelectOnQueuesAndFuturesHasNoGoroutineAndHoldsNoShutdown(t *testing.T) {
	bubble(t, executor.Config{}, func(t *testing.T, e *executor.Executor) {
		const n = 100
		q := newQueue(t, e, 1)
		value(t, spawn(e, executor.Yield))
		before := runtime.NumGoroutine()
		for range n {
			spawn(e, func(ctx context.Context) (err error) {
				for err == nil {
					heartbeat := scheduled.Sleep(e, time.Second)
					assert.NoError(t, executor.Select(ctx, executor.OnTake(q, func(_ int, end error) { err = end }), executor.OnDone(heartbeat, ignore)))
					heartbeat.Cancel()
				}
				return nil
			})
		}
		synctest.Wait()
		assert.InDelta(t, before+n, runtime.NumGoroutine(), n/4, "a routine counts as one")
		e.ShutdownGracefully(0, time.Hour)
		assert.Zero(t, terminatesAfter(t, e, 0))
	})
}

// Guarantee R9.
func TestARoutineThatIsAlwaysReadyGivesWay(t *testing.T) {
	ch := make(chan int)
	close(ch)
	for name, call := range map[string]func(context.Context, *executor.Queue[int], *executor.Semaphore) error{
		"Receive": func(ctx context.Context, _ *executor.Queue[int], _ *executor.Semaphore) error {
			_, _, err := executor.Receive(ctx, ch)
			return err
		},
		"Take": func(ctx context.Context, q *executor.Queue[int], _ *executor.Semaphore) error {
			return errors.Join(q.TryPut(1), errOf(q.Take(ctx)))
		},
		"Select": func(ctx context.Context, _ *executor.Queue[int], _ *executor.Semaphore) error {
			return executor.Select(ctx, executor.OnReceive(ch, func(int, bool) {}))
		},
		"Acquire": func(ctx context.Context, _ *executor.Queue[int], s *executor.Semaphore) error {
			defer s.Release(1)
			return s.Acquire(ctx, 1)
		},
	} {
		for work, most := range map[time.Duration]int{0: 1100, time.Millisecond: 5} {
			bubble(t, executor.Config{}, func(t *testing.T, e *executor.Executor) {
				q, s, calls := newQueue(t, e, 1), newSemaphore(t, 1), 0
				value(t, spawn(e, func(ctx context.Context) error {
					ran := false
					for err := e.Execute(func() { ran = true }); err == nil && !ran && calls < 5000; calls++ {
						err = call(ctx, q, s)
						time.Sleep(work)
					}
					return nil
				}))
				assert.LessOrEqual(t, calls, most, name)
			})
		}
	}
}
