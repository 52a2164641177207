package executor_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/eddy/eddy/executor"
	"github.com/eddy/eddy/promise"
	"github.com/eddy/eddy/testkit"
)

// Guarantee B1.
func TestAPlainCallbackIsNotRefusedUnlessMaxPendingIsSet(t *testing.T) {
	bubble(t, executor.Config{}, func(t *testing.T, e *executor.Executor) {
		b, flushed := newBatcher(t, e, executor.BatcherConfig{MaxItems: 1})
		items := on(t, e, func() []*done { return addAll(t.Context(), b, upTo(50)...) })
		start := time.Now()
		last := b.Add(t.Context(), 50)
		assert.Equal(t, 40*time.Second, time.Since(start), "a goroutine still waits for room")
		value(t, promise.All(nil, append(items, last)...))
		for i, flush := range flushed.all() {
			assert.Contains(t, flush, fmt.Sprintf("[%d]", i))
		}
	})
}

// Guarantee B1.
func TestABatchIsLimitedByWeight(t *testing.T) {
	bubble(t, executor.Config{}, func(t *testing.T, e *executor.Executor) {
		b, flushed := newBatcher(t, e, executor.BatcherConfig{MaxWeight: 10, MaxAge: time.Minute})
		for _, weight := range []int{4, 6, 7, 5, 25, 1} {
			b.AddWeighted(t.Context(), weight, weight)
		}
		assert.True(t, b.AddWeighted(t.Context(), 8, 8).Cancel())
		b.AddWeighted(t.Context(), 2, 2)
		assert.ErrorContains(t, failure(b.AddWeighted(t.Context(), 0, -1)), "weight -1")
		pass(time.Hour)
		assert.Equal(t, []string{"[4 6] at 0s", "[7] at 1s", "[5] at 2s", "[25] at 3s", "[1 2] at 1m0s"}, flushed.all())
	})
}

// Guarantee B1.
func TestTheWeightThatWaitsIsBounded(t *testing.T) {
	bubble(t, executor.Config{}, func(t *testing.T, e *executor.Executor) {
		b, _ := newBatcher(t, e, executor.BatcherConfig{MaxWeight: 10, MaxItems: 100, MaxPending: 200})
		start := time.Now()
		for i := range 5 {
			b.AddWeighted(t.Context(), i, 10)
		}
		assert.Equal(t, 2*time.Second, time.Since(start))
		require.NoError(t, b.Close(t.Context()))
	})
}

// Guarantee B1.
func TestFlushWaitsForTheItemsBeforeItAndNoOthers(t *testing.T) {
	bubble(t, executor.Config{Logger: silent}, func(t *testing.T, e *executor.Executor) {
		b, flushed := newBatcher(t, e, executor.BatcherConfig{MaxItems: 2, MaxAge: time.Hour})
		require.NoError(t, b.Flush(t.Context()))
		addAll(t.Context(), b, 1, 2, 3)
		require.NoError(t, errOf(e.Schedule(1500*time.Millisecond, func() { b.Add(t.Context(), -1) })))
		require.NoError(t, b.Flush(t.Context()))
		pass(time.Minute)
		assert.Equal(t, []string{"[1 2] at 0s", "[3] at 1s"}, flushed.all())
		require.ErrorIs(t, b.Flush(t.Context()), errBoom)

		b.Add(t.Context(), 4)
		require.ErrorIs(t, on(t, e, func() error { return b.Flush(t.Context()) }), promise.ErrWouldBlock)
		assert.Equal(t, "[4] at 1m2s", flushed.settled()[3])
	})
}

// Guarantee B2.
func TestCloseFlushesEvenWhatWaitsForRoomAndRefusesTheRest(t *testing.T) {
	bubble(t, executor.Config{}, func(t *testing.T, e *executor.Executor) {
		b, flushed := newBatcher(t, e, executor.BatcherConfig{MaxItems: 2, MaxPending: 2, MaxAge: time.Hour})
		go addAll(t.Context(), b, upTo(5)...)
		synctest.Wait()
		require.NoError(t, b.Close(t.Context()))
		assert.Equal(t, []string{"[0 1] at 0s", "[2 3] at 1s", "[4] at 2s"}, flushed.all())
		require.ErrorIs(t, failure(b.Add(t.Context(), 5)), executor.ErrBatcherClosed)
		assert.NoError(t, b.Close(t.Context()))
	})
}

// Guarantee B1.
func TestAFlushThatWaitsForItsOwnBatcherGetsAnError(t *testing.T) {
	type batcher = *executor.Batcher[int]
	for name, c := range map[string]struct {
		flushes int
		use     func(context.Context, batcher) error
		want    error
	}{
		"an item":         {1, func(ctx context.Context, b batcher) error { return errOf(b.Add(ctx, 1).Await(ctx)) }, promise.ErrDeadlock},
		"another context": {1, func(_ context.Context, b batcher) error { return errOf(b.Add(bg, 1).Shield().Await(bg)) }, promise.ErrDeadlock},
		"room":            {1, func(ctx context.Context, b batcher) error { return errOf(addAll(ctx, b, 1, 2)[1].Result()) }, promise.ErrDeadlock},
		"Flush":           {1, func(ctx context.Context, b batcher) error { return b.Flush(ctx) }, promise.ErrDeadlock},
		"Close":           {1, func(ctx context.Context, b batcher) error { return b.Close(ctx) }, promise.ErrDeadlock},
		"Flush of two":    {2, func(ctx context.Context, b batcher) error { return b.Flush(ctx) }, promise.ErrDeadlock},
		"one of two":      {2, func(ctx context.Context, b batcher) error { return errOf(b.Add(ctx, 1).Await(ctx)) }, nil},
		"two of two":      {2, func(ctx context.Context, b batcher) error { return errOf(b.Add(ctx, 0).Await(ctx)) }, promise.ErrDeadlock},
		"only adds": {1, func(ctx context.Context, b batcher) error {
			b.Add(ctx, 1)
			return nil
		}, nil},
	} {
		t.Run(name, func(t *testing.T) {
			bubble(t, executor.Config{Logger: silent}, func(t *testing.T, e *executor.Executor) {
				var b batcher
				uses := 0
				b, err := executor.NewBatcher(e, executor.BatcherConfig{MaxItems: 1, MaxPending: 1, MaxFlushes: c.flushes}, func(ctx context.Context, items []int) error {
					if items[0] != 0 || uses == 2 {
						return nil
					}
					uses++
					return c.use(ctx, b)
				})
				require.NoError(t, err)
				require.ErrorIs(t, failure(b.Add(t.Context(), 0)), c.want)
				assert.NoError(t, b.Flush(t.Context()))
			})
		})
	}
}

// Guarantee B1.
func TestACircleThroughAnActorAndABatcherIsBroken(t *testing.T) {
	bubble(t, executor.Config{Logger: silent}, func(t *testing.T, e *executor.Executor) {
		a := newCounter(e, executor.ActorConfig{})
		b, err := executor.NewBatcher(e, executor.BatcherConfig{}, func(ctx context.Context, _ []int) error { return errOf(executor.Ask(a, read).Await(ctx)) })
		require.NoError(t, err)
		f := executor.AskAsync(t.Context(), a, func(ctx context.Context, _ *int) (struct{}, error) { return b.Add(ctx, 1).Await(ctx) })
		assert.ErrorIs(t, failure(f), promise.ErrDeadlock)
	})
}

// Guarantee B2.
func TestItemsThatAShutdownDropsAreLogged(t *testing.T) {
	var log logbook
	bubble(t, executor.Config{Logger: log.logger()}, func(t *testing.T, e *executor.Executor) {
		b, _ := newBatcher(t, e, executor.BatcherConfig{Name: "rows", MaxItems: 2, MaxAge: time.Hour})
		addAll(t.Context(), b, upTo(5)...)
		synctest.Wait()
		report, err := e.ShutdownNow().Await(t.Context())
		require.ErrorContains(t, err, `3 items that batcher "rows" had not flushed`)
		assert.Equal(t, 1, report.CanceledTimers, "only the sleep of the flush")
		assert.Contains(t, strings.Join(log.all(), "\n"), "batcher=rows items=3")
		assert.Contains(t, strings.Join(log.all(), "\n"), "batcher=rows items=2")
	})
}

// Guarantee B1.
func TestABatchAgesWhateverTheWallClockDoes(t *testing.T) {
	for _, step := range []time.Duration{-time.Hour, time.Hour} {
		s := testkit.New(t)
		b, err := executor.NewBatcher(s.Executor("main"), executor.BatcherConfig{MaxAge: time.Minute}, func(context.Context, []int) error { return nil })
		require.NoError(t, err)
		item := b.Add(t.Context(), 1)
		s.StepWallClock(step)
		s.Advance(59 * time.Second)
		assert.False(t, item.IsDone())
		s.Advance(time.Second)
		assert.True(t, item.IsDone())
	}
}

// Guarantees B1, B2.
func TestEveryAcceptedItemIsFlushedOrFailsTheShutdown(t *testing.T) {
	testkit.Explore(t, testkit.Config{Runs: 300}, func(t testing.TB, s *testkit.Sim) {
		e := s.ExecutorWith(executor.Config{Logger: silent})
		var stored []int
		cfg := executor.BatcherConfig{MaxItems: 2, MaxWeight: 4 * s.Choose(2), MaxFlushes: 1 + s.Choose(2), MaxAge: time.Second}
		b, err := executor.NewBatcher(e, cfg, func(ctx context.Context, items []int) error {
			assert.NoError(t, ctx.Err(), "a flush began too late")
			err := sleep(ctx, e, time.Second)
			if err == nil {
				stored = append(stored, items...)
			}
			return err
		})
		require.NoError(t, err)
		var items []*done
		for i := range 6 {
			items = append(items, b.AddWeighted(bg, i, s.Choose(6)))
			if s.Choose(4) == 1 {
				items[s.Choose(len(items))].Cancel()
			}
			s.Advance(time.Duration(s.Choose(3)) * 400 * time.Millisecond)
		}
		_, outcome := testkit.Await(s, e.ShutdownGracefully(0, time.Duration(s.Choose(8))*time.Second))
		s.RunUntilIdle()
		for i, item := range items {
			require.True(t, item.IsDone())
			err := errOf(item.Result())
			assert.Equal(t, err == nil, slices.Contains(stored, i))
			if err != nil && !errors.Is(err, promise.ErrCanceled) {
				assert.ErrorIs(t, outcome, executor.ErrShutdown)
			}
		}
	})
}

// Guarantee S11.
func TestAReservedPlaceOrdersAHookThatIsAddedLater(t *testing.T) {
	bubble(t, executor.Config{}, func(t *testing.T, e *executor.Executor) {
		log, place := newStopLog(t), e.ReserveStop(nil)
		log.hook(e, "later")
		reserved := func(ctx context.Context) error { return log.stop(ctx, e, "reserved") }
		require.NoError(t, errOf(place.OnStop(reserved)))
		require.NoError(t, e.Shutdown(t.Context()))
		assert.Equal(t, []string{"later at 1s", "reserved at 2s"}, log.all())
		require.ErrorIs(t, errOf(place.OnStop(reserved)), executor.ErrShutdown)
		assert.ErrorContains(t, errOf(executor.StopPlace{}.OnStop(reserved)), "ReserveStop")
	})
}
