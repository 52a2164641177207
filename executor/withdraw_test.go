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
)

// Guarantees R7, E4.
func TestCanceledWorkGivesItsPlaceBack(t *testing.T) {
	bubble(t, executor.Config{MaxPending: 2}, func(t *testing.T, e *executor.Executor) {
		a := newCounter(e, executor.ActorConfig{MaxMailbox: 1})
		b, flushed := newBatcher(t, e, executor.BatcherConfig{MaxItems: 1, MaxPending: 1})
		for name, start := range map[string]func() cancelable{
			"Submit":   func() cancelable { return executor.Submit(e, one) },
			"Async":    func() cancelable { return executor.Async(bg, e, ignoringContext(one)) },
			"Ask":      func() cancelable { return executor.Ask(a, read) },
			"AskAsync": func() cancelable { return executor.AskAsync(bg, a, slowly(e, 0)) },
			"Add":      func() cancelable { return b.Add(bg, 1) },
		} {
			synctest.Wait()
			release := occupy(t, e)
			for range 5 {
				require.True(t, start().Cancel(), name)
			}
			last := start()
			assert.False(t, last.IsDone(), name)
			release()
			pass(time.Minute)
			assert.True(t, last.IsDone(), name)
			assert.Zero(t, e.Stats().Pending, name)
		}
		assert.Len(t, flushed.all(), 1)
	})
}

type cancelable interface {
	Cancel() bool
	IsDone() bool
}

// Guarantee R7.
func TestARequestWhoseContextEndsInAMailboxIsSkippedAtOnce(t *testing.T) {
	bubble(t, executor.Config{}, func(t *testing.T, e *executor.Executor) {
		a := newCounter(e, executor.ActorConfig{MaxMailbox: 1})
		ask := func(ctx context.Context) *promise.Future[int] {
			return executor.AskAsync(ctx, a, func(context.Context, *int) (int, error) { panic("it ran") })
		}
		first := executor.AskAsync(bg, a, slowly(e, time.Minute))
		synctest.Wait()
		ctx, cancel := context.WithTimeoutCause(bg, time.Second, errBoom)
		defer cancel()
		start, err := time.Now(), failure(ask(ctx))
		assert.ErrorIs(t, err, context.DeadlineExceeded)
		assert.ErrorIs(t, err, errBoom)
		assert.Equal(t, time.Second, time.Since(start))
		require.NoError(t, a.Tell(increment), "it has given its place back")
		value(t, first)
		synctest.Wait()
		assert.ErrorIs(t, failure(ask(ctx)), errBoom)
	})
}

// Guarantee R7.
func TestWhatAnEndedContextRefusesAndWhatItDoesNot(t *testing.T) {
	bubble(t, executor.Config{}, func(t *testing.T, e *executor.Executor) {
		b, flushed := newBatcher(t, e, executor.BatcherConfig{})
		ctx, cancel := context.WithCancelCause(bg)
		accepted := b.Add(ctx, 1)
		cancel(errBoom)
		assert.ErrorIs(t, failure(b.Add(ctx, 2)), errBoom)
		value(t, accepted)
		require.Len(t, flushed.all(), 1)
		assert.Contains(t, flushed.all()[0], "[1]")

		assert.ErrorIs(t, failure(executor.GoIn(ctx, e, newPool(t, executor.PoolConfig{}), ignoringContext(one))), errBoom)
		value(t, executor.Async(ctx, e, ignoringContext(one)))
		value(t, executor.Go(ctx, e, ignoringContext(one)))
		value(t, executor.Spawn(ctx, e, func(context.Context) error { return nil }))
	})
}
