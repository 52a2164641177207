package executor_test

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/eddy/eddy/executor"
	"github.com/eddy/eddy/promise"
	"github.com/eddy/eddy/testkit"
)

// Guarantees R7, R12.
func TestBlockReturnsOnlyWhenItsFunctionHasAndLeavesItsContextAlone(t *testing.T) {
	eachCaller(t, func(t *testing.T, e *executor.Executor, start func(func(context.Context) error) *done) {
		f := start(func(ctx context.Context) error {
			opened, err := executor.Block(ctx, func(ctx context.Context) (context.Context, error) { return ctx, nil })
			assert.NoError(t, err)
			assert.NoError(t, opened.Err())

			v, err := executor.Block(ctx, func(ctx context.Context) (int, error) {
				assert.Nil(t, executor.Current())
				<-ctx.Done()
				time.Sleep(time.Minute)
				return 7, nil
			})
			assert.Equal(t, 7, v)
			assert.ErrorIs(t, errOf(executor.Block(ctx, func(context.Context) (int, error) { panic("it ran") })), promise.ErrCanceled)
			return err
		})
		synctest.Wait()
		assert.ErrorIs(t, on(t, e, func() error { return errOf(executor.Block(bg, ignoringContext(one))) }), promise.ErrWouldBlock)
		f.Cancel()
		value(t, f)
	})
}

// Guarantee R12.
func TestAFaultInBlockIsReportedAndReturned(t *testing.T) {
	for _, fault := range faults {
		var reported journal[error]
		bubble(t, executor.Config{OnPanic: reported.add}, func(t *testing.T, e *executor.Executor) {
			err := failure(spawn(e, func(ctx context.Context) error {
				return errOf(executor.Block(ctx, ignoringContext(returning(fault.raise))))
			}))
			assert.Equal(t, []error{err}, reported.settled())
		})
	}
}

// Guarantees R4, R12.
func TestAtATimeoutBlockWaitsASecondForItsFunctionAndNeverReturnsBeforeIt(t *testing.T) {
	for lag, returns := range map[time.Duration]bool{time.Second / 2: true, time.Hour: false} {
		bubble(t, executor.Config{}, func(t *testing.T, e *executor.Executor) {
			returned, deferred := false, false
			spawn(e, func(context.Context) error {
				defer func() { deferred = true }()
				_, err := executor.Block(bg, func(ctx context.Context) (int, error) {
					<-ctx.Done()
					time.Sleep(lag)
					return 0, context.Cause(ctx)
				})
				returned = assert.ErrorIs(t, err, executor.ErrShutdown)
				return err
			})
			e.ShutdownGracefully(0, time.Minute)
			assert.Equal(t, 1, terminatesAfter(t, e, time.Minute+min(lag, time.Second)).Abandoned)
			assert.Equal(t, returns, returned)
			assert.True(t, deferred)
			pass(lag)
		})
	}
}

// Guarantee R12.
func TestBlockTakesPartInASimulationAndItsCrashes(t *testing.T) {
	testkit.Explore(t, testkit.Config{Runs: 20}, func(t testing.TB, s *testkit.Sim) {
		q, sem := newQueue(t, s.Executor("home"), 1), newSemaphore(t, 1)
		take := func(ctx context.Context) (int, error) {
			return executor.Block(ctx, func(ctx context.Context) (int, error) {
				if err := sem.Acquire(ctx, 1); err != nil {
					return 0, err
				}
				defer sem.Release(1)
				return q.Take(ctx)
			})
		}
		executor.Async(bg, s.Executor("doomed"), take)
		survivor := executor.Async(bg, s.Executor("survivor"), take)
		s.RunUntilIdle()
		s.Crash("doomed")
		require.NoError(t, q.TryPut(7))
		v, err := testkit.Await(s, survivor)
		require.NoError(t, err)
		require.Equal(t, 7, v)
	})
}
