package executor_test

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/eddy/eddy/executor"
	"github.com/eddy/eddy/promise"
)

// Guarantee A6.
func TestACircleIsSeenWhereAnEarlierSearchFoundNone(t *testing.T) {
	type future = *promise.Future[int]
	// Each makes b wait a second, and then for a.
	for name, redirect := range map[string]func(ctx context.Context, a, b *counter){
		"a routine awaits something else": func(ctx context.Context, a, b *counter) {
			executor.AskAsync(ctx, b, func(ctx context.Context, n *int) (int, error) {
				assert.NoError(t, doze(ctx, b.Executor(), time.Second))
				return asking(a)(ctx, n)
			})
		},
		"the actor goes on to its next message": func(ctx context.Context, a, b *counter) {
			executor.AskAsync(ctx, b, slowly(b.Executor(), time.Second))
			executor.AskAsync(ctx, b, asking(a))
		},
		"a scope gains a routine": func(ctx context.Context, a, b *counter) {
			executor.AskAsync(ctx, b, func(ctx context.Context, _ *int) (int, error) {
				sc := executor.NewScope(ctx, b.Executor(), 1)
				sc.Async(func(ctx context.Context) error { return doze(ctx, b.Executor(), time.Second) })
				sc.Async(func(ctx context.Context) error { return errOf(asking(a)(ctx, nil)) })
				return 0, sc.Wait()
			})
		},
		"a Then follows another future": func(ctx context.Context, a, b *counter) {
			executor.AskAsync(ctx, b, awaiting(func(context.Context) future {
				return promise.Then(executor.SubmitAfter(b.Executor(), time.Second, one), func(int) future { return executor.Ask(a, read) })
			}))
		},
	} {
		t.Run(name, func(t *testing.T) {
			bubble(t, executor.Config{}, func(t *testing.T, e *executor.Executor) {
				a, b, c := newCounter(e, executor.ActorConfig{}), newCounter(e, executor.ActorConfig{}), newCounter(e, executor.ActorConfig{})
				closing := executor.AskAsync(t.Context(), a, func(ctx context.Context, n *int) (int, error) {
					assert.NoError(t, errOf(executor.SubmitAfter(e, time.Minute, one).Await(ctx)))
					return asking(c)(ctx, n)
				})
				redirect(t.Context(), a, b)
				synctest.Wait()
				reply := executor.AskAsync(t.Context(), c, asking(b))
				synctest.Wait()
				onlooker := waiter(t, e, reply)
				assert.ErrorIs(t, failure(closing), promise.ErrDeadlock)
				value(t, onlooker)
			})
		})
	}
}

// Guarantee A6.
func TestACircleIsSeenBehindANodeThatAnEarlierSearchReachedTwice(t *testing.T) {
	bubble(t, executor.Config{}, func(t *testing.T, e *executor.Executor) {
		a, b := newCounter(e, executor.ActorConfig{}), newCounter(e, executor.ActorConfig{})
		closing := executor.AskAsync(t.Context(), a, func(ctx context.Context, n *int) (int, error) {
			assert.NoError(t, doze(ctx, e, time.Second))
			return asking(b)(ctx, n)
		})
		waiter(t, e, closing)
		synctest.Wait()
		reply := executor.AskAsync(t.Context(), b, asking(a))
		synctest.Wait()
		onlooker := waiter(t, e, promise.Map(promise.Settled(nil, closing, reply), func([]promise.Outcome[int]) (int, error) { return 0, nil }))
		assert.ErrorIs(t, failure(closing), promise.ErrDeadlock)
		value(t, onlooker)
	})
}

// Guarantee A6.
func TestAWaitThatEndsDuringASearchIsNoPartOfACircle(t *testing.T) {
	for _, anotherWay := range []bool{false, true} {
		bubble(t, executor.Config{}, func(t *testing.T, e *executor.Executor) {
			a, g, start := newCounter(e, executor.ActorConfig{}), newGate(), promise.New[*promise.Future[int]](nil)
			result := executor.AskAsync(t.Context(), a, func(ctx context.Context, _ *int) (int, error) {
				f, _ := start.Future().Await(ctx)
				return f.Await(ctx)
			})
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			own := executor.Ask(a, read)
			f := executor.Async(ctx, e, func(ctx context.Context) (int, error) {
				_, _ = sum(g.Future(), own).Await(ctx)
				return 0, nil
			})
			synctest.Wait()
			g.visited = cancel // when the search is past the routine, and has yet to come to a
			if anotherWay {
				start.Resolve(sum(f, own))
				assert.ErrorIs(t, failure(result), promise.ErrDeadlock)
			} else {
				start.Resolve(f)
				assert.NoError(t, failure(result))
			}
		})
	}
}
