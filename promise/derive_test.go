package promise_test

import (
	"context"
	"log"
	"runtime"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/eddy/eddy/executor"
	"github.com/eddy/eddy/promise"
)

// stages put fn after a complete future on ex, in each of the ways that take a function.
var stages = map[string]func(ex promise.Executor, fn func() int) *future{
	"Map": func(ex promise.Executor, fn func() int) *future {
		return promise.Map(promise.Resolved(ex, 0), func(int) (int, error) { return fn(), nil })
	},
	"Then": func(ex promise.Executor, fn func() int) *future {
		return promise.Then(promise.Resolved(ex, 0), func(int) *future { return promise.Resolved(nil, fn()) })
	},
	"Recover": func(ex promise.Executor, fn func() int) *future {
		return promise.Recover(promise.Rejected[int](ex, errBoom), func(error) (int, error) { return fn(), nil })
	},
	"Catch": func(ex promise.Executor, fn func() int) *future {
		return promise.Catch(promise.Rejected[int](ex, errBoom), func(error) *future { return promise.Resolved(nil, fn()) })
	},
}

// followers wait on the future that their function returns.
var followers = map[string]func(ex promise.Executor, fn func() *future) *future{
	"Then": func(ex promise.Executor, fn func() *future) *future {
		return promise.Then(promise.Resolved(ex, 0), func(int) *future { return fn() })
	},
	"Catch": func(ex promise.Executor, fn func() *future) *future {
		return promise.Catch(promise.Rejected[int](ex, errBoom), func(error) *future { return fn() })
	},
}

type (
	stage    = func(promise.Executor, func() int) *future
	follower = func(promise.Executor, func() *future) *future
	link     = func(*future) *future
)

// Guarantee P2.
func TestADerivedFuturePassesResultsOnAndKeepsTheExecutor(t *testing.T) {
	forEach(t, links, func(t *testing.T, e *executor.Executor, derive link) {
		good, bad := promise.New[int](e), promise.New[int](e)
		succeeds, fails := derive(good.Future()), derive(bad.Future())
		assert.Same(t, e, succeeds.Executor())
		assert.ErrorIs(t, errOf(succeeds), promise.ErrPending)
		good.Resolve(7)
		bad.Reject(errBoom)
		assert.Equal(t, 7, valueOf(t, succeeds))
		assert.Same(t, errBoom, errOf(fails))
	})
}

// Guarantee P2.
func TestAStageRunsOnItsInputsExecutor(t *testing.T) {
	forEach(t, stages, func(t *testing.T, e *executor.Executor, after stage) {
		assert.Equal(t, 7, valueOf(t, after(e, func() int {
			assert.True(t, e.InLoop())
			return 7
		})))
	})
}

// Guarantee P2.
func TestOnMovesListenersToAnotherExecutor(t *testing.T) {
	bubble(t, func(t *testing.T, e *executor.Executor) {
		other, p := start(t, executor.Config{}), promise.New[int](e)
		moved := promise.Map(p.Future().On(other), func(int) (bool, error) { return other.InLoop(), nil })
		p.Resolve(1)
		assert.True(t, valueOf(t, moved))
	})
}

func TestAStageIsSkippedForTheOtherKindOfResult(t *testing.T) {
	bubble(t, func(t *testing.T, e *executor.Executor) {
		f := promise.Rejected[int](e, errBoom)
		f = promise.Map(f, func(int) (int, error) { panic("Map ran") })
		f = promise.Then(f, func(int) *future { panic("Then ran") })
		assert.Same(t, errBoom, errOf(f))

		f = promise.Resolved(e, 7)
		f = promise.Recover(f, func(error) (int, error) { panic("Recover ran") })
		f = promise.Catch(f, func(error) *future { panic("Catch ran") })
		assert.Equal(t, 7, valueOf(t, f))

		assert.Same(t, errOther, errOf(promise.Map(f, func(int) (int, error) { return 0, errOther })))
	})
}

func TestAFollowerTakesTheResultOfTheFutureItIsGiven(t *testing.T) {
	forEach(t, followers, func(t *testing.T, e *executor.Executor, follow follower) {
		inner := promise.New[int](start(t, executor.Config{}))
		f := follow(e, inner.Future)
		assert.ErrorIs(t, errOf(f), promise.ErrPending)
		inner.Reject(errOther)
		assert.Same(t, errOther, errOf(f))
		assert.Same(t, e, f.Executor())
	})
}

func TestAFollowerRefusesANilFutureAndItself(t *testing.T) {
	forEach(t, followers, func(t *testing.T, e *executor.Executor, follow follower) {
		assert.ErrorContains(t, errOf(follow(e, func() *future { return nil })), "fn returned a nil future")

		release := hold(t, e)
		var self *future
		self = follow(e, func() *future { return self })
		release()
		assert.ErrorContains(t, errOf(self), "fn returned the future that waits for it")
	})
}

func explode() int { panic(errBoom) }

func exit() int {
	runtime.Goexit()
	return 0
}

// Guarantee E5.
func TestAStageThatDoesNotReturnFailsItsFutureAndIsReportedOnce(t *testing.T) {
	forEach(t, stages, func(t *testing.T, _ *executor.Executor, after stage) {
		var reported []error
		e := start(t, executor.Config{OnPanic: func(err error) { reported = append(reported, err) }})

		var panicked, exited *promise.PanicError
		require.ErrorAs(t, errOf(after(e, explode)), &panicked)
		require.ErrorAs(t, errOf(after(e, exit)), &exited)
		assert.Equal(t, errBoom, panicked.Value)
		assert.Contains(t, string(panicked.Stack), "promise_test.explode")
		assert.Nil(t, exited.Value)
		require.Len(t, reported, 2)
		assert.Same(t, panicked, reported[0])
	})
}

func TestAStagesPanicIsLoggedWithItsStackWhenThereIsNoExecutor(t *testing.T) {
	var logged strings.Builder
	defer log.SetOutput(log.Writer())
	log.SetOutput(&logged)
	synctest.Test(t, func(t *testing.T) {
		assert.ErrorIs(t, errOf(stages["Map"](nil, explode)), errBoom)
	})
	assert.Contains(t, logged.String(), "boom")
	assert.Contains(t, logged.String(), "promise_test.explode")
}

func TestWithContextFailsWhenTheContextEnds(t *testing.T) {
	bubble(t, func(t *testing.T, e *executor.Executor) {
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		began, input := time.Now(), promise.New[int](e).Future()
		_, err := promise.WithContext(ctx, input).Await(t.Context())
		assert.Equal(t, context.DeadlineExceeded, err)
		assert.Equal(t, time.Second, time.Since(began))
		assert.ErrorIs(t, errOf(input), promise.ErrCanceled)

		_, err = promise.WithContext(ctx, promise.New[int](e).Future()).Result()
		assert.Equal(t, context.DeadlineExceeded, err, "an ended context fails it at once")
		assert.Equal(t, 7, valueOf(t, promise.WithContext(ctx, promise.Resolved(e, 7))), "but a result comes first")
	})
}

// Guarantee P5.
func TestWithContextCancelsItsInputBeforeItFails(t *testing.T) {
	bubble(t, func(t *testing.T, e *executor.Executor) {
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		p, began := promise.New[int](e), time.Now()
		p.OnCancel(func() { time.Sleep(time.Second) })
		_, err := promise.WithContext(ctx, p.Future()).Await(t.Context())
		assert.Equal(t, context.DeadlineExceeded, err)
		assert.Equal(t, 2*time.Second, time.Since(began))
		time.Sleep(time.Second)
	})
}

// Guarantee E5.
func TestAPanicWhileWithContextCancelsGoesToTheExecutor(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		panics := make(chan error, 1)
		p := promise.New[int](start(t, executor.Config{OnPanic: func(err error) { panics <- err }}))
		p.OnCancel(func() { panic(errBoom) })
		ctx, cancel := context.WithCancel(t.Context())
		f := promise.WithContext(ctx, p.Future())
		cancel()
		assert.ErrorIs(t, <-panics, errBoom)
		assert.Equal(t, context.Canceled, errOf(f))
	})
}

func TestRepeatStepsOnItsExecutorUntilFalseOrAnError(t *testing.T) {
	forEach(t, map[string]error{"false": nil, "error": errBoom}, func(t *testing.T, e *executor.Executor, last error) {
		other, steps := start(t, executor.Config{}), 0
		loop := promise.Repeat(e, func() *promise.Future[bool] {
			assert.True(t, e.InLoop())
			steps++
			return executor.Submit(other, func() (bool, error) {
				if steps < 5 {
					return true, nil
				}
				return last != nil, last
			})
		})
		assert.Equal(t, last, errOf(loop))
		assert.Equal(t, 5, steps)
	})
}

// Guarantee E5.
func TestRepeatEndsAtAPanic(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var reported error
		e := start(t, executor.Config{OnPanic: func(err error) { reported = err }})
		assert.ErrorIs(t, errOf(promise.Repeat(e, func() *promise.Future[bool] { panic(errBoom) })), errBoom)
		assert.ErrorIs(t, reported, errBoom)
	})
}

func TestNilArgumentsAreNamed(t *testing.T) {
	bubble(t, func(t *testing.T, e *executor.Executor) {
		f := promise.New[int](e).Future()
		var noContext context.Context
		_, awaited := f.Await(noContext)
		for want, errs := range map[string][]error{
			"fn is nil": {
				errOf(promise.Map[int, int](f, nil)), errOf(promise.Then[int, int](f, nil)),
				errOf(promise.Recover(f, nil)), errOf(promise.Catch(f, nil)),
			},
			"the future is nil": {
				errOf(links["Map"](nil)), errOf(links["Recover"](nil)), errOf(links["WithContext"](nil)),
				errOf(promise.Derive[int, int](nil).Future()),
			},
			"fs[1] is nil": {
				errOf(promise.All(e, f, nil)), errOf(promise.Any(e, f, nil)),
				errOf(promise.Race(e, f, nil)), errOf(promise.Settled(e, f, nil)),
			},
			"ctx is nil":                 {errOf(promise.WithContext(noContext, f)), awaited},
			"step is nil":                {errOf(promise.Repeat(e, nil))},
			"step returned a nil future": {errOf(promise.Repeat(e, func() *promise.Future[bool] { return nil }))},
		} {
			for i, err := range errs {
				assert.EqualError(t, err, "promise: "+want, "case %d", i)
			}
		}
		assert.False(t, f.IsDone())
	})
}
