package executor_test

import (
	"context"
	"fmt"
	"log/slog"
	"math"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/eddy/eddy/executor"
	"github.com/eddy/eddy/promise"
)

// newBatcher returns a batcher whose flushes take a second. It notes each at its start.
func newBatcher(t *testing.T, e *executor.Executor, cfg executor.BatcherConfig) (*executor.Batcher[int], *journal[string]) {
	t.Helper()
	flushed, start := new(journal[string]), time.Now()
	b, err := executor.NewBatcher(e, cfg, func(ctx context.Context, items []int) error {
		flushed.add(stamp(fmt.Sprint(items), start))
		if slices.Contains(items, -1) {
			return errBoom
		}
		return doze(ctx, e, time.Second)
	})
	require.NoError(t, err)
	return b, flushed
}

func addAll(ctx context.Context, b *executor.Batcher[int], items ...int) (fs []*done) {
	for _, item := range items {
		fs = append(fs, b.Add(ctx, item))
	}
	return fs
}

// Guarantee B1.
func TestABatchIsFlushedAtItsSizeOrItsAge(t *testing.T) {
	bubble(t, executor.Config{}, func(t *testing.T, e *executor.Executor) {
		b, flushed := newBatcher(t, e, executor.BatcherConfig{MaxItems: 3, MaxAge: time.Minute})
		first := addAll(t.Context(), b, 1, 2)
		pass(10 * time.Second)
		addAll(t.Context(), b, 3, 4)
		assert.False(t, first[0].IsDone())
		pass(30 * time.Second)
		assert.NoError(t, errOf(first[0].Result()))
		canceled := addAll(t.Context(), b, 5)[0]
		assert.True(t, canceled.Cancel())
		pass(time.Hour)
		assert.Equal(t, []string{"[1 2 3] at 10s", "[4] at 1m10s"}, flushed.all())
		assert.Zero(t, e.Stats().Timers)
	})
}

// Guarantee B1.
func TestFlushesAreBoundedAndAddWaitsInTurnForRoom(t *testing.T) {
	bubble(t, executor.Config{}, func(t *testing.T, e *executor.Executor) {
		b, flushed := newBatcher(t, e, executor.BatcherConfig{MaxItems: 2, MaxFlushes: 2, MaxPending: 2})
		addAll(t.Context(), b, 0, 1, 2, 3, 4, 5)
		assert.Len(t, flushed.settled(), 2)

		err := on(t, e, func() error { return errOf(b.Add(t.Context(), 99).Result()) })
		assert.ErrorIs(t, err, executor.ErrQueueFull)
		assert.ErrorContains(t, err, "BatcherConfig.MaxPending (2)")
		ctx, cancel := context.WithTimeout(t.Context(), time.Millisecond)
		defer cancel()
		assert.ErrorIs(t, errOf(b.Add(ctx, 99).Result()), context.DeadlineExceeded)

		var adds []*done
		for i := 6; i < 10; i++ {
			adds = append(adds, executor.Async(t.Context(), e, func(ctx context.Context) (struct{}, error) { return b.Add(ctx, i).Await(ctx) }))
		}
		value(t, promise.All(nil, adds...))
		assert.Equal(t, []string{"[0 1] at 0s", "[2 3] at 0s", "[4 5] at 1s", "[6 7] at 1s", "[8 9] at 2s"}, flushed.all())
	})
}

// Guarantee B1.
func TestEveryItemFromManyGoroutinesIsFlushedOnceAndInOrder(t *testing.T) {
	const producers, each = 4, 2000
	e, got := newExecutor(t, executor.Config{}), make([][]int, producers)
	b, err := executor.NewBatcher(e, executor.BatcherConfig{MaxItems: 7, MaxPending: 10, MaxAge: time.Hour}, func(ctx context.Context, items [][2]int) error {
		for _, item := range items {
			got[item[0]] = append(got[item[0]], item[1])
		}
		return executor.Yield(ctx)
	})
	require.NoError(t, err)
	var wg sync.WaitGroup
	for p := range producers {
		wg.Go(func() {
			for i := range each {
				b.Add(t.Context(), [2]int{p, i})
			}
		})
	}
	wg.Wait()
	require.NoError(t, e.Shutdown(t.Context()))
	assert.Equal(t, slices.Repeat([][]int{upTo(each)}, producers), got)
}

// Guarantee B2.
func TestAFlushThatFailsFailsOnlyItsOwnItems(t *testing.T) {
	var log logbook
	bubble(t, executor.Config{Logger: log.logger()}, func(t *testing.T, e *executor.Executor) {
		b, _ := newBatcher(t, e, executor.BatcherConfig{Name: "rows", MaxItems: 2})
		fs := addAll(t.Context(), b, 1, -1, 2)
		assert.ErrorIs(t, failure(fs[0]), errBoom)
		assert.NoError(t, failure(fs[2]))
		assert.Contains(t, log.all()[0], "batcher=rows items=2 error=boom")

		b.Add(t.Context(), -1)
		assert.ErrorIs(t, e.Shutdown(t.Context()), errBoom)
	})
}

// Guarantee B2.
func TestAShutdownFlushesAtOnceAndWaits(t *testing.T) {
	bubble(t, executor.Config{}, func(t *testing.T, e *executor.Executor) {
		b, flushed := newBatcher(t, e, executor.BatcherConfig{MaxAge: time.Hour})
		b.Add(t.Context(), 1)
		require.NoError(t, e.OnQuiet(func() { addAll(t.Context(), b, 2, 3) }))
		synctest.Wait()
		e.ShutdownGracefully(0, time.Minute)
		assert.False(t, terminatesAfter(t, e, 2*time.Second).TimedOut)
		assert.Equal(t, []string{"[1] at 0s", "[2 3] at 1s"}, flushed.all())
		assert.ErrorIs(t, errOf(b.Add(t.Context(), 4).Result()), executor.ErrShutdown)
	})
}

// Guarantees B2, S4.
func TestAShutdownThatRunsOutOfTimeFailsEveryItemAndSaysSo(t *testing.T) {
	bubble(t, executor.Config{Logger: slog.New(slog.DiscardHandler)}, func(t *testing.T, e *executor.Executor) {
		b, flushed := newBatcher(t, e, executor.BatcherConfig{MaxItems: 1, MaxPending: 49})
		fs := addAll(t.Context(), b, upTo(50)...)
		blocked := make(chan *done)
		go func() { blocked <- b.Add(t.Context(), 50) }()
		synctest.Wait()
		assert.ErrorIs(t, failure(e.ShutdownGracefully(0, time.Millisecond)), executor.ErrShutdown)
		for _, f := range append(fs, <-blocked) {
			assert.ErrorIs(t, errOf(f.Result()), executor.ErrShutdown)
		}
		assert.Len(t, flushed.all(), 1, "no flush begins once it has given up")
	})
}

func TestBadBatcherConfigurationNamesTheField(t *testing.T) {
	e, flush := newExecutor(t, executor.Config{}), func(context.Context, []int) error { return nil }
	for want, cfg := range map[string]executor.BatcherConfig{
		"MaxItems -1": {MaxItems: -1}, "MaxAge -1ns": {MaxAge: -1}, "MaxFlushes -1": {MaxFlushes: -1}, "MaxWeight -1": {MaxWeight: -1},
		"MaxPending 5 is less than MaxItems 100": {MaxPending: 5},
	} {
		assert.ErrorContains(t, errOf(executor.NewBatcher(e, cfg, flush)), "BatcherConfig."+want)
	}
	assert.ErrorContains(t, errOf(executor.NewBatcher[int](e, executor.BatcherConfig{}, nil)), "flush is nil")
	assert.NoError(t, errOf(executor.NewBatcher(e, executor.BatcherConfig{MaxItems: math.MaxInt}, flush)))
}
