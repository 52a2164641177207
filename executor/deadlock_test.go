package executor_test

import (
	"context"
	"errors"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/eddy/eddy/executor"
	"github.com/eddy/eddy/promise"
)

// awaiting is a message that awaits what ask returns.
func awaiting(ask func(context.Context) *promise.Future[int]) func(context.Context, *int) (int, error) {
	return func(ctx context.Context, _ *int) (int, error) { return ask(ctx).Await(ctx) }
}

// Guarantee A6.
func TestAnActorThatAwaitsItsOwnReplyGetsAnError(t *testing.T) {
	type future = *promise.Future[int]
	same := func(n int) (int, error) { return n, nil }
	inRoutine := func(ctx context.Context, a *counter) future {
		return executor.Async(ctx, a.Executor(), func(ctx context.Context) (int, error) { return executor.Ask(a, read).Await(ctx) })
	}
	for name, ask := range map[string]func(context.Context, *counter) future{
		"Ask": func(_ context.Context, a *counter) future { return executor.Ask(a, read) },
		"AskAsync": func(ctx context.Context, a *counter) future {
			return executor.AskAsync(ctx, a, slowly(a.Executor(), 0))
		},
		"Stop": func(_ context.Context, a *counter) future {
			return promise.Map(a.Stop(), func(struct{}) (int, error) { return 0, nil })
		},
		"derived": func(_ context.Context, a *counter) future {
			return promise.Finally(promise.Map(executor.Ask(a, read).On(nil).Shield(), same), nothing)
		},
		"All": func(_ context.Context, a *counter) future {
			all := promise.All(nil, executor.Submit(a.Executor(), one), executor.Ask(a, read))
			return promise.Map(all, func([]int) (int, error) { return 0, nil })
		},
		"a routine that asks later": inRoutine,
		"a routine that has asked": func(ctx context.Context, a *counter) future {
			f := inRoutine(ctx, a)
			assert.NoError(t, executor.Yield(ctx))
			return f
		},
	} {
		t.Run(name, func(t *testing.T) {
			bubble(t, executor.Config{}, func(t *testing.T, e *executor.Executor) {
				a := newCounter(e, executor.ActorConfig{})
				err := failure(executor.AskAsync(t.Context(), a, awaiting(func(ctx context.Context) future { return ask(ctx, a) })))
				assert.ErrorIs(t, err, promise.ErrDeadlock)
				assert.ErrorIs(t, err, promise.ErrWouldBlock)
				value(t, a.Stop())
			})
		})
	}
}

// Guarantees A6, R6.
func TestAScopeThatAsksItsOwnActorFails(t *testing.T) {
	for _, askFirst := range []bool{false, true} {
		bubble(t, executor.Config{}, func(t *testing.T, e *executor.Executor) {
			a, returned := newCounter(e, executor.ActorConfig{}), 0
			err := failure(executor.AskAsync(t.Context(), a, func(ctx context.Context, _ *int) (int, error) {
				sc := executor.NewScope(ctx, e, 1)
				sc.Async(func(context.Context) error { return nil })
				sc.Async(func(ctx context.Context) error {
					defer func() { returned++ }()
					return errOf(executor.Ask(a, read).Await(ctx))
				})
				if askFirst {
					assert.NoError(t, doze(ctx, e, time.Second))
				}
				defer func() { assert.Equal(t, 1, returned) }()
				return 0, sc.Wait()
			}))
			assert.ErrorIs(t, err, promise.ErrDeadlock)
		})
	}
}

// Guarantee A6.
func TestAnInitThatAwaitsItsOwnActorFails(t *testing.T) {
	bubble(t, executor.Config{Logger: new(logbook).logger()}, func(t *testing.T, e *executor.Executor) {
		a := executor.NewActorAsync(e, func(ctx context.Context, self *counter) (*int, error) {
			return nil, errOf(executor.Ask(self, read).Await(ctx))
		}, nil, executor.ActorConfig{})
		assert.ErrorIs(t, failure(a.Stopped()), promise.ErrDeadlock)
	})
}

// Guarantee A6.
func TestActorsOnSeveralThreadsThatAskEachOtherDoNotHang(t *testing.T) {
	executors := []*executor.Executor{newExecutor(t, executor.Config{}), newExecutor(t, executor.Config{})}
	for round := range 300 {
		ring := make([]*counter, 2+round%3)
		for i := range ring {
			ring[i] = newCounter(executors[i%2], executor.ActorConfig{})
		}
		var asks []*promise.Future[int]
		var started atomic.Int32
		all := promise.New[int](nil)
		for i, a := range ring {
			asks = append(asks, executor.AskAsync(t.Context(), a, awaiting(func(ctx context.Context) *promise.Future[int] {
				if int(started.Add(1)) == len(ring) {
					all.Resolve(0)
				}
				_, _ = all.Future().Await(ctx)
				return executor.Ask(ring[(i+1)%len(ring)], read)
			})))
		}
		outcomes := value(t, promise.Settled(nil, asks...))
		require.True(t, slices.ContainsFunc(outcomes, func(o promise.Outcome[int]) bool { return errors.Is(o.Err, promise.ErrDeadlock) }))
	}
}

// Guarantee A6.
func TestWaitsThatCanEndAreNoDeadlock(t *testing.T) {
	t.Run("a race with another future", func(t *testing.T) {
		bubble(t, executor.Config{}, func(t *testing.T, e *executor.Executor) {
			a := newCounter(e, executor.ActorConfig{})
			assert.Equal(t, 1, value(t, executor.AskAsync(t.Context(), a, awaiting(func(context.Context) *promise.Future[int] {
				return promise.Race(e, executor.Ask(a, read), executor.SubmitAfter(e, time.Second, one))
			}))))
		})
	})
	t.Run("a wait that was given up", func(t *testing.T) {
		bubble(t, executor.Config{}, func(t *testing.T, e *executor.Executor) {
			a, b := newCounter(e, executor.ActorConfig{}), newCounter(e, executor.ActorConfig{})
			ctx, cancel := context.WithCancel(t.Context())
			back := executor.AskAsync(t.Context(), b, awaiting(func(ctx context.Context) *promise.Future[int] {
				assert.NoError(t, doze(ctx, e, time.Second))
				cancel()
				return executor.Ask(a, read)
			}))
			executor.AskAsync(ctx, a, awaiting(func(context.Context) *promise.Future[int] { return executor.Ask(b, read) }))
			assert.NoError(t, failure(back))
		})
	})
	t.Run("two actors that take turns to ask", func(t *testing.T) {
		pair := []*counter{
			newCounter(newExecutor(t, executor.Config{}), executor.ActorConfig{}),
			newCounter(newExecutor(t, executor.Config{}), executor.ActorConfig{}),
		}
		for i := range 2000 { // the answer's actor asks back at once, while the first may still be in its Await
			a, b := pair[i%2], pair[1-i%2]
			back := make(chan *promise.Future[int], 1)
			there := executor.AskAsync(t.Context(), a, awaiting(func(context.Context) *promise.Future[int] {
				f := executor.Ask(b, read)
				back <- executor.AskAsync(t.Context(), b, awaiting(func(context.Context) *promise.Future[int] { return executor.Ask(a, read) }))
				return f
			}))
			require.NoError(t, errors.Join(failure(there), failure(<-back)))
		}
	})
}
