package executor_test

import (
	"context"
	"errors"
	"io"
	"runtime"
	"slices"
	"testing"
	"testing/synctest"
	"time"
	"weak"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/eddy/eddy/executor"
	"github.com/eddy/eddy/promise"
	"github.com/eddy/eddy/scheduled"
	"github.com/eddy/eddy/testkit"
)

func newQueue(t testing.TB, s executor.Service, capacity int, values ...int) *executor.Queue[int] {
	q, err := executor.NewQueue[int](s, capacity)
	require.NoError(t, err)
	for _, v := range values {
		require.NoError(t, q.TryPut(v))
	}
	return q
}

// takeAll passes each value of q to use, and returns the error that ends that.
func takeAll(ctx context.Context, q *executor.Queue[int], use func(int)) error {
	for {
		v, err := q.Take(ctx)
		if err != nil {
			return err
		}
		use(v)
	}
}

// Guarantee R11.
func TestAQueueHoldsBackItsProducerAndEndsAfterItsLastValue(t *testing.T) {
	bubble(t, executor.Config{}, func(t *testing.T, e *executor.Executor) {
		q := newQueue(t, e, 3)
		var put, taken journal[int]
		spawn(e, func(ctx context.Context) error {
			defer q.Close()
			for i := range 20 {
				assert.NoError(t, q.Put(ctx, i))
				put.add(i)
			}
			return nil
		})
		assert.Len(t, put.settled(), 3)
		assert.ErrorIs(t, q.TryPut(0), executor.ErrQueueFull)
		assert.ErrorIs(t, on(t, e, func() error { return q.Put(bg, 0) }), promise.ErrWouldBlock)
		assert.Equal(t, io.EOF, takeAll(bg, q, taken.add))
		assert.Equal(t, upTo(20), taken.all())
		q.Close()
		assert.ErrorIs(t, q.Put(bg, 0), executor.ErrQueueClosed)

		assert.ErrorIs(t, on(t, e, func() error { return errOf(newQueue(t, e, 1).Take(bg)) }), promise.ErrWouldBlock)
		assert.ErrorContains(t, errOf(executor.NewQueue[int](e, 0)), "at least 1, not 0")
		assert.ErrorContains(t, new(executor.Queue[int]).TryPut(1), "NewQueue")
	})
}

// Guarantees R10, S11.
func TestAQueueClosesInItsPlaceAmongTheStopHooks(t *testing.T) {
	bubble(t, executor.Config{}, func(t *testing.T, e *executor.Executor) {
		var log journal[any]
		require.NoError(t, e.OnQuiet(log.task("the file closes")))
		q := newQueue(t, e, 1)
		require.NoError(t, errOf(e.OnStop(func(ctx context.Context) error { return q.Put(ctx, 7) })))
		spawn(e, func(ctx context.Context) error {
			err := takeAll(ctx, q, func(v int) { log.add(v) })
			assert.ErrorIs(t, err, executor.ErrShutdown)
			assert.ErrorIs(t, q.TryPut(0), executor.ErrShutdown)
			log.add(sleep(ctx, e, time.Second) == nil)
			return nil
		})
		synctest.Wait()
		e.ShutdownGracefully(0, time.Hour)
		assert.Zero(t, terminatesAfter(t, e, time.Second))
		assert.Equal(t, []any{7, true, "the file closes"}, log.all())
	})
}

// Guarantee R10.
func TestAQueueStaysOpenPastHalfwayWhileThereIsWork(t *testing.T) {
	bubble(t, executor.Config{}, func(t *testing.T, e *executor.Executor) {
		var taken journal[int]
		require.NoError(t, e.OnQuiet(taken.task(-1)))
		q := newQueue(t, e, 1)
		spawn(e, func(ctx context.Context) error { return takeAll(ctx, q, taken.add) })
		producer := spawn(e, func(ctx context.Context) error { return errors.Join(sleep(ctx, e, 50*time.Second), q.Put(ctx, 1)) })
		e.ShutdownGracefully(0, time.Minute)
		assert.Zero(t, terminatesAfter(t, e, 50*time.Second))
		value(t, producer)
		assert.Equal(t, []int{-1, 1}, taken.all())
	})
}

// Guarantees R10, S10.
func TestValuesThatNobodyTookFailTheShutdown(t *testing.T) {
	bubble(t, executor.Config{}, func(t *testing.T, e *executor.Executor) {
		q, drained := newQueue(t, e, 2, 1, 2), newQueue(t, e, 2, 3, 4)
		assert.Equal(t, []int{3, 4}, drained.Drain())
		blocked := make(chan error)
		go func() { blocked <- q.Put(bg, 3) }()
		synctest.Wait()
		report, err := e.ShutdownGracefully(0, time.Minute).Await(bg)
		assert.ErrorIs(t, err, executor.ErrCutShort)
		assert.ErrorContains(t, err, "2 × value that nobody took")
		assert.Equal(t, executor.Report{Dropped: 2}, report)
		assert.ErrorIs(t, <-blocked, executor.ErrShutdown)
		assert.ErrorIs(t, errOf(q.Take(bg)), executor.ErrShutdown)
	})
}

func TestAQueueThatNobodyWaitsForCanBeCollected(t *testing.T) {
	e := newExecutor(t, executor.Config{})
	q := newQueue(t, e, 1)
	gone := weak.Make(q)
	f := executor.Async(bg, e, q.Take)
	require.NoError(t, on(t, e, func() error { return q.TryPut(1) }))
	value(t, f)
	on(t, e, func() int { return 0 })
	runtime.GC()
	assert.Nil(t, gone.Value())
}

// Guarantee R8.
func TestEveryValueIsTakenOnceOrRefusedInAnyOrder(t *testing.T) {
	sizes := map[int]bool{}
	testkit.Explore(t, testkit.Config{Runs: 300}, func(t testing.TB, s *testkit.Sim) {
		home := s.Executor("home")
		qs := []*executor.Queue[int]{newQueue(t, home, 1), newQueue(t, home, 2)}
		var accepted, taken []int
		var work []*done
		for i, q := range qs {
			e := s.Executor("producer")
			work = append(work, executor.Spawn(bg, e, func(ctx context.Context) error {
				for v := 10 * i; v < 10*i+4 && errors.Join(sleep(ctx, e, time.Second), q.Put(ctx, v)) == nil; v++ {
					accepted = append(accepted, v)
				}
				return nil
			}))
			other := s.Executor("consumer")
			work = append(work, executor.Spawn(bg, other, func(ctx context.Context) error {
				for ended := false; !ended; {
					take := func(v int, err error) {
						if ended = err != nil; !ended {
							taken = append(taken, v)
						}
					}
					ctx, cancel := scheduled.WithTimeout(ctx, other, time.Second) // just as a value comes
					_ = executor.Select(ctx, executor.OnTake(qs[i], take), executor.OnTake(qs[1-i], take))
					cancel()
				}
				return nil
			}))
			_, err := s.Executor("closer").Schedule(time.Duration(1+s.Choose(4))*time.Second, q.Close)
			require.NoError(t, err)
		}
		require.NoError(t, errOf(testkit.Await(s, promise.All(home, work...))))
		require.ElementsMatch(t, accepted, slices.Concat(taken, qs[0].Drain(), qs[1].Drain()))
		sizes[len(accepted)] = true
	})
	assert.Greater(t, len(sizes), 4)
}

// Guarantee R8.
func TestAValueThatACrashedHostWasWokenForGoesToTheNext(t *testing.T) {
	s := testkit.New(t)
	q := newQueue(t, s.Executor("home"), 1)
	executor.Async(bg, s.Executor("doomed"), q.Take)
	s.RunUntilIdle()
	survivor := executor.Async(bg, s.Executor("survivor"), q.Take)
	s.RunUntilIdle()
	require.NoError(t, q.TryPut(7))
	s.Crash("doomed")
	v, err := testkit.Await(s, survivor)
	require.NoError(t, err)
	assert.Equal(t, 7, v)
}
