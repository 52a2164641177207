package executor_test

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/eddy/eddy/executor"
	"github.com/eddy/eddy/promise"
	"github.com/eddy/eddy/scheduled"
)

// An ownBatcher is what a user can write with the exported API, to show that the built-in one needs no privilege.
type ownBatcher struct {
	e      *executor.Executor
	maxAge time.Duration
	flush  func(context.Context, []int) error

	mu    sync.Mutex
	items []int // of the batch that is filling
	last  *done // the flush of the latest batch

	lost error // the executor's own
}

func newOwnBatcher(e *executor.Executor, maxAge time.Duration, flush func(context.Context, []int) error) (*ownBatcher, error) {
	b := &ownBatcher{e: e, maxAge: maxAge, flush: flush, last: promise.Resolved(e, struct{}{})}
	_, err := e.OnStop(func(ctx context.Context) error {
		b.mu.Lock()
		last := b.last
		b.mu.Unlock()
		_, err := last.Await(ctx)
		return errors.Join(b.lost, err)
	})
	return b, err
}

func (b *ownBatcher) Add(_ context.Context, item int) *done {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.items = append(b.items, item)
	if len(b.items) == 1 {
		earlier := b.last
		b.last = executor.Spawn(context.Background(), b.e, func(ctx context.Context) error { return b.run(ctx, earlier) })
	}
	return b.last.Shield()
}

func (b *ownBatcher) run(ctx context.Context, earlier *done) error {
	serving, cancel := executor.UntilShutdown(ctx, b.e)
	defer cancel()
	aged := scheduled.Sleep(b.e, b.maxAge)
	defer aged.Cancel()
	_, _ = aged.Await(serving) // either way it is time
	_, _ = earlier.Await(ctx)  // its own items have its error

	b.mu.Lock()
	items := b.items
	b.items = nil
	b.mu.Unlock()
	err := context.Cause(ctx)
	if err == nil {
		err = b.flush(ctx, items)
	}
	if b.e.State() >= executor.ShuttingDown {
		b.lost = errors.Join(b.lost, err)
	}
	return err
}

type adder interface {
	Add(context.Context, int) *done
}

// eachBatcher runs body with both batchers, whose flushes take a second. A hook made before them notes when it ran.
func eachBatcher(t *testing.T, cfg executor.Config, result error, body func(t *testing.T, e *executor.Executor, b adder, log *stopLog)) {
	cfg.Logger = slog.New(slog.DiscardHandler)
	for name, open := range map[string]func(*executor.Executor, func(context.Context, []int) error) (adder, error){
		"built in": func(e *executor.Executor, flush func(context.Context, []int) error) (adder, error) {
			return executor.NewBatcher(e, executor.BatcherConfig{MaxAge: time.Hour}, flush)
		},
		"a user's": func(e *executor.Executor, flush func(context.Context, []int) error) (adder, error) {
			return newOwnBatcher(e, time.Hour, flush)
		},
	} {
		t.Run(name, func(t *testing.T) {
			bubble(t, cfg, func(t *testing.T, e *executor.Executor) {
				log := newStopLog(t)
				log.hook(e, "closed")
				b, err := open(e, func(ctx context.Context, _ []int) error { return errors.Join(log.stop(ctx, e, "flushed"), result) })
				require.NoError(t, err)
				body(t, e, b, log)
			})
		})
	}
}

// Guarantees B2, S10.
func TestABatchersFlushThatFailsAtShutdownFailsItsItemsAndTheShutdown(t *testing.T) {
	eachBatcher(t, executor.Config{}, errBoom, func(t *testing.T, e *executor.Executor, b adder, log *stopLog) {
		item := b.Add(t.Context(), 1)
		err := e.Shutdown(t.Context())
		require.ErrorIs(t, err, errBoom)
		require.ErrorIs(t, err, executor.ErrCutShort)
		assert.ErrorIs(t, errOf(item.Result()), errBoom)
		assert.Equal(t, []string{"flushed at 1s", "closed at 2s"}, log.all())
	})
}

// Guarantees B2, E4.
func TestABatcherFlushesThoughTheQueueIsFull(t *testing.T) {
	eachBatcher(t, executor.Config{MaxPending: 1}, nil, func(t *testing.T, e *executor.Executor, b adder, log *stopLog) {
		release := occupy(t, e)
		require.NoError(t, e.Execute(nothing))
		require.ErrorIs(t, e.Execute(nothing), executor.ErrQueueFull)
		item := b.Add(t.Context(), 1)
		e.ShutdownGracefully(0, time.Minute)
		release()
		assert.Zero(t, value(t, e.Terminated()))
		assert.NoError(t, errOf(item.Result()))
		assert.Equal(t, []string{"flushed at 1s", "closed at 2s"}, log.all())
		assert.ErrorIs(t, failure(b.Add(t.Context(), 2)), executor.ErrShutdown)
	})
}

// Guarantees B2, S11.
func TestABatcherFlushesBeforeWhatItWritesToIsClosedThoughItIsNeverQuiet(t *testing.T) {
	eachBatcher(t, executor.Config{}, nil, func(t *testing.T, e *executor.Executor, b adder, log *stopLog) {
		mustHold(t, e)
		first := b.Add(t.Context(), 1)
		e.ShutdownGracefully(0, time.Minute)
		pass(29500 * time.Millisecond)
		second := b.Add(t.Context(), 2)
		assert.True(t, reportOf(t, e.Terminated()).TimedOut)
		assert.NoError(t, errors.Join(errOf(first.Result()), errOf(second.Result())))
		assert.Equal(t, []string{"flushed at 1s", "flushed at 30.5s", "closed at 31.5s"}, log.all())
	})
}

// Guarantee B2.
func TestABatcherBeginsNoFlushOnceTheShutdownHasGivenUp(t *testing.T) {
	eachBatcher(t, executor.Config{}, nil, func(t *testing.T, e *executor.Executor, b adder, log *stopLog) {
		item := b.Add(t.Context(), 1)
		synctest.Wait()
		release := occupy(t, e)
		e.ShutdownNow()
		release()
		require.ErrorIs(t, failure(e.Terminated()), executor.ErrShutdown)
		assert.ErrorIs(t, failure(item), executor.ErrShutdown)
		assert.Equal(t, []string{"closed at 0s"}, log.all())
	})
}
