package executor_test

import (
	"context"
	"runtime"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/eddy/eddy/executor"
	"github.com/eddy/eddy/promise"
	"github.com/eddy/eddy/scheduled"
)

func untilCanceled(ctx context.Context) (int, error) {
	<-ctx.Done()
	return 0, ctx.Err()
}

func ignoringContext[T any](fn func() (T, error)) func(context.Context) (T, error) {
	return func(context.Context) (T, error) { return fn() }
}

func newPool(t *testing.T, cfg executor.PoolConfig) *executor.Pool {
	t.Helper()
	pool, err := executor.NewPool(cfg)
	require.NoError(t, err)
	return pool
}

func assertLoad(t *testing.T, pool *executor.Pool, running, waiting int) {
	t.Helper()
	synctest.Wait()
	r, w := pool.Load()
	assert.Equal(t, [2]int{running, waiting}, [2]int{r, w}, "running and waiting")
}

// Guarantee P2.
func TestGoLeavesTheExecutorFreeAndBringsTheResultBack(t *testing.T) {
	bubble(t, executor.Config{}, func(t *testing.T, e *executor.Executor) {
		var inLoop journal[bool]
		f := executor.Go(t.Context(), e, func(ctx context.Context) (int, error) {
			inLoop.add(e.InLoop())
			return executor.Submit(e, one).Await(ctx)
		})
		f.OnComplete(func(int, error) { inLoop.add(e.InLoop()) })
		assert.Equal(t, 1, value(t, f))
		assert.Equal(t, []bool{false, true}, inLoop.settled())
	})
}

// Guarantee P5.
func TestCancelingGoCancelsItsContextAndWaitsForTheFunction(t *testing.T) {
	bubble(t, executor.Config{}, func(t *testing.T, e *executor.Executor) {
		start := time.Now()
		finishes := executor.Go(t.Context(), e, func(ctx context.Context) (int, error) {
			<-ctx.Done()
			time.Sleep(time.Second)
			return 7, nil
		})
		assert.False(t, finishes.Cancel())
		assert.Equal(t, 7, value(t, finishes))
		assert.Equal(t, time.Second, time.Since(start))

		givesUp := executor.Go(t.Context(), e, untilCanceled)
		givesUp.Cancel()
		assert.ErrorIs(t, failure(givesUp), promise.ErrCanceled)
	})
}

// Guarantee P5.
func TestGoEndsWithItsCallersContextOrATimeout(t *testing.T) {
	bubble(t, executor.Config{}, func(t *testing.T, e *executor.Executor) {
		ctx, cancel := context.WithCancel(t.Context())
		f := executor.Go(ctx, e, untilCanceled)
		cancel()
		assert.Equal(t, context.Canceled, failure(f))

		f = executor.Go(t.Context(), e, untilCanceled)
		assert.ErrorIs(t, failure(scheduled.Timeout(e, f, time.Second)), scheduled.ErrTimeout)
		assert.ErrorIs(t, failure(f), promise.ErrCanceled)
	})
}

func TestPoolBoundsRunningAndWaitingAndKeepsTheirOrder(t *testing.T) {
	bubble(t, executor.Config{}, func(t *testing.T, e *executor.Executor) {
		pool := newPool(t, executor.PoolConfig{MaxRunning: 2, MaxWaiting: 3})
		var started journal[int]
		var fs []*promise.Future[int]
		for i := range 5 {
			fs = append(fs, executor.GoIn(t.Context(), e, pool, ignoringContext(slow(&started, i))))
			pass(1)
		}
		assertLoad(t, pool, 2, 3)
		err := failure(executor.GoIn(t.Context(), e, pool, untilCanceled))
		assert.ErrorIs(t, err, executor.ErrQueueFull)
		assert.ErrorContains(t, err, "PoolConfig.MaxWaiting (3)")

		e.ShutdownGracefully(0, time.Hour)
		assert.Zero(t, terminatesAfter(t, e, 3*time.Second-5), "a shutdown waits for those in the queue too")
		assert.Equal(t, upTo(5), value(t, promise.All(nil, fs...)))
		assert.Equal(t, upTo(5), started.all())
		assertLoad(t, pool, 0, 0)
	})
}

func TestZeroPoolConfigRuns64AndQueuesTheRest(t *testing.T) {
	bubble(t, executor.Config{}, func(t *testing.T, e *executor.Executor) {
		pool := newPool(t, executor.PoolConfig{})
		for range 200 {
			executor.GoIn(t.Context(), e, pool, untilCanceled)
		}
		assertLoad(t, pool, 64, 136)
	})
}

// Guarantees P5, S4.
func TestAFunctionThatGivesUpItsPlaceInAPoolNeverRuns(t *testing.T) {
	for _, tc := range []struct {
		name string
		want error
	}{{"Cancel", promise.ErrCanceled}, {"context", context.Canceled}, {"shutdown", executor.ErrShutdown}} {
		t.Run(tc.name, func(t *testing.T) {
			bubble(t, executor.Config{}, func(t *testing.T, e *executor.Executor) {
				pool := newPool(t, executor.PoolConfig{MaxRunning: 1})
				holder := executor.GoIn(t.Context(), newExecutor(t, executor.Config{}), pool, untilCanceled)
				ctx, cancel := context.WithCancel(t.Context())
				defer cancel()
				var started journal[int]
				f := executor.GoIn(ctx, e, pool, ignoringContext(slow(&started, 0)))
				map[string]func(){
					"Cancel":   func() { assert.True(t, f.Cancel()) },
					"context":  cancel,
					"shutdown": func() { e.ShutdownNow() },
				}[tc.name]()
				assert.ErrorIs(t, failure(f), tc.want)
				assertLoad(t, pool, 1, 0)

				holder.Cancel()
				assertLoad(t, pool, 0, 0)
				assert.Empty(t, started.all())
				assert.NoError(t, e.Shutdown(t.Context()))
			})
		})
	}
}

func TestPoolGetsItsSlotBackHoweverTheFunctionEnds(t *testing.T) {
	bubble(t, executor.Config{OnPanic: func(error) {}}, func(t *testing.T, e *executor.Executor) {
		pool := newPool(t, executor.PoolConfig{MaxRunning: 1})
		for _, fault := range faults {
			f := executor.GoIn(t.Context(), e, pool, ignoringContext(returning(fault.raise)))
			assert.ErrorAs(t, failure(f), new(*promise.PanicError))
			assertLoad(t, pool, 0, 0)
		}
		ended, cancel := context.WithCancel(t.Context())
		cancel()
		assert.ErrorIs(t, failure(executor.GoIn(ended, e, pool, ignoringContext(one))), context.Canceled)
		assertLoad(t, pool, 0, 0)
	})
}

func TestPoolKeepsItsBoundWhileFunctionsAreCanceledConcurrently(t *testing.T) {
	bubble(t, executor.Config{}, func(t *testing.T, e *executor.Executor) {
		pool := newPool(t, executor.PoolConfig{MaxRunning: 2})
		var running atomic.Int32
		var wg sync.WaitGroup
		for range 4 {
			wg.Go(func() {
				for i := range 150 {
					ctx, cancel := context.WithCancel(t.Context())
					f := executor.GoIn(ctx, e, pool, func(context.Context) (int, error) {
						defer running.Add(-1)
						assert.LessOrEqual(t, running.Add(1), int32(2))
						runtime.Gosched()
						return 0, nil
					})
					[]func(){cancel, func() { f.Cancel() }, nothing}[i%3]()
					<-f.Done()
					cancel()
				}
			})
		}
		wg.Wait()
		assertLoad(t, pool, 0, 0)
		assert.Zero(t, value(t, e.ShutdownGracefully(0, time.Hour)))
	})
}

func TestInvalidPoolIsNamed(t *testing.T) {
	assert.ErrorContains(t, errOf(executor.NewPool(executor.PoolConfig{MaxRunning: -1})), "PoolConfig.MaxRunning -1")
	assert.ErrorContains(t, errOf(executor.NewPool(executor.PoolConfig{MaxWaiting: -1})), "PoolConfig.MaxWaiting -1")
	e := newExecutor(t, executor.Config{})
	for _, pool := range []*executor.Pool{nil, {}} {
		assert.ErrorContains(t, failure(executor.GoIn(t.Context(), e, pool, untilCanceled)), "NewPool")
	}
}

// Guarantee S4.
func TestAbandoningAPoolsRunningFunctionsStartsNoneOfItsWaitingOnes(t *testing.T) {
	bubble(t, executor.Config{}, func(t *testing.T, e *executor.Executor) {
		pool, err := executor.NewPool(executor.PoolConfig{MaxRunning: 1})
		require.NoError(t, err)
		executor.GoIn(t.Context(), e, pool, untilCanceled)
		const waiting = 20_000 // so that the running one returns while they are being abandoned
		var started atomic.Int64
		for range waiting {
			executor.GoIn(t.Context(), e, pool, func(context.Context) (int64, error) { return started.Add(1), nil })
		}
		assert.Equal(t, 1+waiting, value(t, e.ShutdownNow()).Abandoned)
		synctest.Wait()
		assert.Zero(t, started.Load())
		running, left := pool.Load()
		assert.Zero(t, running+left)
	})
}
