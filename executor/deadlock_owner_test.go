package executor_test

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/eddy/eddy/executor"
	"github.com/eddy/eddy/promise"
)

// asking is a message that awaits a's reply.
func asking(a *counter) func(context.Context, *int) (int, error) {
	return awaiting(func(context.Context) *promise.Future[int] { return executor.Ask(a, read) })
}

// crashingOwner returns an actor that is busy for a second, and then panics and restarts.
func crashingOwner(t *testing.T, e *executor.Executor) *counter {
	t.Helper()
	owner := newCounter(e, executor.ActorConfig{MaxRestarts: 1})
	executor.AskAsync(t.Context(), owner, func(ctx context.Context, _ *int) (int, error) {
		assert.NoError(t, doze(ctx, e, time.Second))
		panic(errBoom)
	})
	return owner
}

func ownedBy(t *testing.T, owner *counter) *counter {
	t.Helper()
	worker := newCounter(owner.Executor(), executor.ActorConfig{})
	require.NoError(t, executor.Own(owner, worker, nil))
	return worker
}

// Guarantees A6, A8.
func TestEveryCircleThroughARestartingOwnerIsBroken(t *testing.T) {
	type message = func(context.Context, *int) (int, error)
	for name, work := range map[string]func(owner *counter) message{
		"each asks": asking,
		"all await one reply": func(owner *counter) message {
			shared := executor.Ask(owner, read).Shield()
			return awaiting(func(context.Context) *promise.Future[int] { return shared })
		},
		"each asks again": func(owner *counter) message {
			return func(ctx context.Context, n *int) (int, error) {
				_, _ = asking(owner)(ctx, n)
				return asking(owner)(ctx, n)
			}
		},
		"each has a scope that asks twice": func(owner *counter) message {
			return func(ctx context.Context, _ *int) (int, error) {
				sc := executor.NewScope(ctx, owner.Executor(), 0).KeepGoing()
				for range 2 {
					sc.Async(func(ctx context.Context) error { return errOf(asking(owner)(ctx, nil)) })
				}
				return 0, sc.Wait()
			}
		},
	} {
		t.Run(name, func(t *testing.T) {
			bubble(t, executor.Config{OnPanic: func(error) {}}, func(t *testing.T, e *executor.Executor) {
				owner := crashingOwner(t, e)
				msg, foreman := work(owner), ownedBy(t, owner)
				var results []*promise.Future[int]
				for range 3 {
					results = append(results,
						executor.AskAsync(t.Context(), ownedBy(t, owner), msg),
						executor.AskAsync(t.Context(), ownedBy(t, foreman), msg))
				}
				for _, f := range results {
					assert.ErrorIs(t, failure(f), promise.ErrDeadlock)
				}
				assert.Zero(t, value(t, executor.Ask(owner, read)))
			})
		})
	}
}

// Guarantees A6, A8.
func TestARestartingOwnerFailsOneWaitOfACircleAndNoneOutsideIt(t *testing.T) {
	bubble(t, executor.Config{OnPanic: func(error) {}}, func(t *testing.T, e *executor.Executor) {
		owner, between := crashingOwner(t, e), newCounter(e, executor.ActorConfig{})
		last := executor.AskAsync(t.Context(), between, asking(owner))
		first := executor.AskAsync(t.Context(), ownedBy(t, owner), asking(between))
		slow := executor.AskAsync(t.Context(), ownedBy(t, owner), slowly(e, time.Minute))
		outsider := executor.AskAsync(t.Context(), newCounter(e, executor.ActorConfig{}), asking(owner))
		assert.ErrorIs(t, failure(last), promise.ErrDeadlock)
		assert.NoError(t, failure(promise.All(nil, first, slow, outsider)))
	})
}
