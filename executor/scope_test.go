package executor_test

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/eddy/eddy/executor"
)

// Guarantee R6.
func TestAScopeRunsNoMoreThanItsLimitAtOnce(t *testing.T) {
	for limit, want := range map[int]time.Duration{0: time.Second, 1: 12 * time.Second, 3: 4 * time.Second} {
		bubble(t, executor.Config{}, func(t *testing.T, e *executor.Executor) {
			start, sc := time.Now(), executor.NewScope(t.Context(), e, limit)
			var finished atomic.Int32
			for range 6 {
				sc.Async(func(ctx context.Context) error {
					defer finished.Add(1)
					assert.True(t, e.InLoop())
					return sleep(ctx, e, time.Second)
				})
				sc.Go(func(context.Context) error {
					defer finished.Add(1)
					assert.False(t, e.InLoop())
					time.Sleep(time.Second)
					return nil
				})
			}
			require.NoError(t, sc.Wait())
			assert.Equal(t, want, time.Since(start))
			assert.EqualValues(t, 12, finished.Load())
		})
	}
}

// Guarantee R6.
func TestAScopesFirstErrorCancelsTheOthersAndWaitWaitsForThem(t *testing.T) {
	lockedOrNot(t, executor.Config{}, func(t *testing.T, e *executor.Executor) {
		start := time.Now()
		var log journal[string]
		f := spawn(e, func(ctx context.Context) error {
			sc := executor.NewScope(ctx, e, 3)
			sc.Async(func(ctx context.Context) error {
				err := executor.WaitDone(ctx)
				assert.ErrorIs(t, context.Cause(ctx), errBoom)
				assert.NoError(t, sleep(context.WithoutCancel(ctx), e, time.Second))
				log.add(stamp("routine", start))
				return err
			})
			sc.Go(func(ctx context.Context) error {
				<-ctx.Done()
				time.Sleep(2 * time.Second)
				log.add(stamp("goroutine", start))
				return ctx.Err()
			})
			sc.Async(func(ctx context.Context) error {
				assert.NoError(t, sleep(ctx, e, time.Minute))
				return errBoom
			})
			sc.Async(func(context.Context) error {
				log.add("the queued one")
				return nil
			})
			defer func() { log.add(stamp("Wait", start)) }()
			return sc.Wait()
		})
		assert.Equal(t, errBoom, failure(f))
		assert.Equal(t, []string{"routine at 1m1s", "goroutine at 1m2s", "Wait at 1m2s"}, log.all())
	})
}

// Guarantee R6.
func TestAScopeFailsWithAPanicARefusalOrASkippedFunction(t *testing.T) {
	bubble(t, executor.Config{OnPanic: func(error) {}}, func(t *testing.T, e *executor.Executor) {
		succeed := func(context.Context) error { return nil }
		sc := executor.NewScope(t.Context(), e, 0)
		sc.Async(func(context.Context) error { panic(errBoom) })
		assert.ErrorIs(t, sc.Wait(), errBoom)

		ctx, cancel := context.WithCancel(t.Context())
		cancel()
		sc, release := executor.NewScope(ctx, e, 1), occupy(t, e)
		sc.Async(succeed)
		sc.Async(succeed)
		release()
		assert.ErrorIs(t, sc.Wait(), context.Canceled)

		value(t, e.ShutdownNow())
		sc = executor.NewScope(t.Context(), e, 0)
		sc.Async(succeed)
		assert.ErrorIs(t, sc.Wait(), executor.ErrShutdown)
	})
}

// Guarantees R6 and R4.
func TestAShutdownWaitsForFunctionsThatAScopeQueuedOrThatAddMore(t *testing.T) {
	bubble(t, executor.Config{}, func(t *testing.T, e *executor.Executor) {
		sc := executor.NewScope(t.Context(), e, 2)
		var crawl func(depth int)
		crawl = func(depth int) {
			sc.Async(func(ctx context.Context) error {
				if depth > 0 {
					crawl(depth - 1)
					crawl(depth - 1)
				}
				return sleep(ctx, e, time.Second)
			})
		}
		crawl(3)
		e.ShutdownGracefully(0, time.Hour)
		assert.Zero(t, terminatesAfter(t, e, 8*time.Second))
		assert.NoError(t, sc.Wait())
	})
}

func TestAScopeNamesAnInvalidArgument(t *testing.T) {
	bubble(t, executor.Config{}, func(t *testing.T, e *executor.Executor) {
		var none context.Context
		for want, sc := range map[string]*executor.Scope{
			"limit":          executor.NewScope(t.Context(), e, -1),
			"service is nil": executor.NewScope(t.Context(), nil, 0),
			"ctx is nil":     executor.NewScope(none, e, 0),
			"fn is nil":      executor.NewScope(t.Context(), e, 0),
		} {
			sc.Go(nil)
			assert.ErrorContains(t, sc.Wait(), want)
		}
		assert.NoError(t, executor.NewScope(t.Context(), e, 0).Wait())
	})
}

// Guarantee R6.
func TestAScopeKeepsEveryErrorButTheEchoesOfItsEnd(t *testing.T) {
	bubble(t, executor.Config{}, func(t *testing.T, e *executor.Executor) {
		rollback := errors.New("rollback failed")
		waitAnd := func(then error) func(context.Context) error {
			return func(ctx context.Context) error {
				return errors.Join(fmt.Errorf("waiting: %w", executor.WaitDone(ctx)), sleep(bg, e, time.Second), then)
			}
		}
		scope := executor.NewScope(bg, e, 0)
		scope.Async(waitAnd(nil))
		scope.Go(func(ctx context.Context) error { return errOf(untilCanceled(ctx)) })
		scope.Async(func(context.Context) error { return errBoom })
		assert.Same(t, errBoom, scope.Wait())

		ctx, cancel := context.WithTimeout(bg, time.Second)
		defer cancel()
		scope = executor.NewScope(ctx, e, 0)
		scope.Async(executor.WaitDone)
		scope.Async(waitAnd(rollback))
		assert.ErrorIs(t, scope.Wait(), context.DeadlineExceeded)
		assert.ErrorIs(t, scope.Wait(), rollback)
		assert.ErrorIs(t, executor.NewScope(ctx, e, 0).Wait(), context.DeadlineExceeded, "an empty scope hears its context")

		scope = executor.NewScope(bg, e, 1).KeepGoing()
		for _, err := range []error{errBoom, nil, rollback} {
			scope.Async(func(ctx context.Context) error { return errors.Join(sleep(ctx, e, time.Second), err) })
		}
		assert.EqualError(t, scope.Wait(), "boom\nrollback failed")
	})
}

// Guarantee R6.
func TestAScopeHoldsItsProducerBackUntilItIsCanceled(t *testing.T) {
	eachCaller(t, func(t *testing.T, e *executor.Executor, start func(func(context.Context) error) *done) {
		scope := executor.NewScope(bg, e, 2)
		var added journal[int]
		producer := start(func(context.Context) error {
			for scope.WaitForRoom() == nil {
				added.add(0)
				scope.Async(func(ctx context.Context) error { return sleep(ctx, e, time.Second) })
			}
			return scope.Wait()
		})
		pass(1500 * time.Millisecond)
		assert.Len(t, added.all(), 4)
		scope.Cancel()
		assert.ErrorIs(t, failure(producer), context.Canceled)

		scope = executor.NewScope(bg, e, 0)
		scope.Async(executor.Yield)
		synctest.Wait()
		scope.Cancel()
		assert.NoError(t, scope.Wait(), "nothing was cut")
		scope.Async(executor.Yield)
		assert.ErrorIs(t, scope.Wait(), context.Canceled, "to skip is no success")
	})
}

// Guarantees R4, R10.
func TestARoutineThatWaitsForItsScopeHoldsAShutdownAsLongAsTheMembersDo(t *testing.T) {
	bubble(t, executor.Config{}, func(t *testing.T, e *executor.Executor) {
		q, elsewhere := newQueue(t, e, 1), newExecutor(t, executor.Config{})
		wait := func(s executor.Service, member func(context.Context) error) *done {
			return spawn(e, func(ctx context.Context) error {
				scope := executor.NewScope(ctx, s, 0)
				scope.Async(member)
				return scope.Wait()
			})
		}
		idle := wait(e, func(ctx context.Context) error { return errOf(q.Take(ctx)) })
		foreign := wait(elsewhere, func(ctx context.Context) error { return sleep(ctx, elsewhere, time.Second) })
		e.ShutdownGracefully(0, time.Hour)
		assert.Zero(t, terminatesAfter(t, e, time.Second))
		assert.ErrorIs(t, failure(idle), executor.ErrShutdown)
		value(t, foreign)
	})
}

// Guarantee R4.
func TestARoutineThatWasIdleAtTheTimeoutIsCountedIfItHasToBeEndedByForce(t *testing.T) {
	bubble(t, executor.Config{Logger: new(logbook).logger()}, func(t *testing.T, e *executor.Executor) {
		executor.Spawn(bg, e, func(ctx context.Context) error {
			sc := executor.NewScope(ctx, e, 0)
			sc.Async(executor.WaitDone)
			for _ = sc.Wait(); ; {
				_ = executor.WaitDone(bg)
			}
		})
		report, err := e.ShutdownGracefully(0, time.Second).Await(bg)
		assert.ErrorIs(t, err, executor.ErrCutShort)
		assert.Equal(t, 2, report.Abandoned)
	})
}
