package testkit_test

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/eddy/eddy/executor"
	"github.com/eddy/eddy/scheduled"
	"github.com/eddy/eddy/testkit"
)

// onEachService explores test with an executor, and with a group.
func onEachService(t *testing.T, test func(t testing.TB, s *testkit.Sim, on executor.Service)) {
	cfg := testkit.Config{Runs: 20}
	t.Run("executor", func(t *testing.T) {
		testkit.Explore(t, cfg, func(t testing.TB, s *testkit.Sim) { test(t, s, s.Executor("a")) })
	})
	t.Run("group", func(t *testing.T) {
		testkit.Explore(t, cfg, func(t testing.TB, s *testkit.Sim) { test(t, s, s.Loops("a", 2)) })
	})
}

type contextKey struct{}

// Guarantee R2.
func TestNestedTimeoutsEndAtTheEarlierVirtualDeadline(t *testing.T) {
	onEachService(t, func(t testing.TB, s *testkit.Sim, on executor.Service) {
		start, outer, inner := s.Now(), time.Duration(1+s.Choose(3))*time.Hour, 2*time.Hour
		ctx, cancel := scheduled.WithTimeout(t.Context(), on, outer)
		defer cancel()
		_, err := testkit.Await(s, executor.Async(context.WithValue(ctx, contextKey{}, 1), on, func(ctx context.Context) (int, error) {
			ctx, cancel := scheduled.WithTimeout(ctx, on, inner)
			defer cancel()
			at, _ := ctx.Deadline()
			require.Equal(t, min(outer, inner), at.Sub(start))
			return 0, sleep(ctx, on, 24*time.Hour)
		}))
		require.ErrorIs(t, err, context.DeadlineExceeded)
		require.Equal(t, min(outer, inner), s.Now().Sub(start))
	})
}

// Guarantees R2, R3.
func TestATimeoutEndsWithItsParentAndLeavesNoTimer(t *testing.T) {
	onEachService(t, func(t testing.TB, s *testkit.Sim, on executor.Service) {
		start, cause := s.Now(), errors.New("the cause")
		parent, cancelParent := context.WithCancelCause(t.Context())
		outer, cancel := scheduled.WithTimeout(parent, on, time.Hour)
		defer cancel()
		f := routine(on, func(context.Context) error {
			inner, cancel := scheduled.WithTimeout(outer, on, time.Hour)
			defer cancel()
			require.ErrorIs(t, executor.WaitDone(inner), context.Canceled)
			return context.Cause(inner)
		})
		for range s.Choose(3) {
			s.Step()
		}
		cancelParent(cause)
		_, err := testkit.Await(s, f)
		require.Equal(t, cause, err)
		require.Equal(t, start, s.Now())
		require.Zero(t, on.NextExecutor().Stats().Timers+on.NextExecutor().Stats().Timers)
	})
}

// Guarantee R2.
func TestAValueIsReceivedOrLeftInTheChannelWhenTheWaitTimesOutWithIt(t *testing.T) {
	assert.ElementsMatch(t, []bool{false, true}, outcomes(t, testkit.Config{Runs: 30}, func(t testing.TB, s *testkit.Sim) (received bool) {
		a, ch := s.Executor("a"), make(chan int, 1)
		_, _ = s.Executor("b").Schedule(time.Second, func() { ch <- 1 })
		succeed(t, s, routine(a, func(ctx context.Context) error {
			ctx, cancel := scheduled.WithTimeout(ctx, a, time.Second)
			defer cancel()
			_, received, _ = executor.Receive(ctx, ch)
			return nil
		}))
		s.RunUntilIdle()
		require.Equal(t, received, len(ch) == 0)
		return received
	}))
}

func TestReceiveIsHeardWhileOtherRoutinesKeepTheSimulationBusy(t *testing.T) {
	testkit.Explore(t, testkit.Config{Runs: 10}, func(t testing.TB, s *testkit.Sim) {
		e, ch, got := s.Executor("a"), make(chan int, 1), 0
		receiver := routine(e, func(ctx context.Context) (err error) {
			got, _, err = executor.Receive(ctx, ch)
			return err
		})
		s.RunUntilIdle()
		succeed(t, s, routine(e, func(ctx context.Context) (err error) {
			for ch <- 7; got == 0 && err == nil; {
				err = executor.Yield(ctx)
			}
			return err
		}), receiver)
		require.Equal(t, 7, got)
	})
}

// A wait is something for a routine on e to do, while others do the same.
type wait func(ctx context.Context, e *executor.Executor) error

func waits(t testing.TB, s *testkit.Sim) map[string]wait {
	other, ch := s.Executor("other"), make(chan int, 3)
	pool, err := executor.NewPool(executor.PoolConfig{MaxRunning: 1})
	require.NoError(t, err)
	return map[string]wait{
		"Yield":    func(ctx context.Context, _ *executor.Executor) error { return executor.Yield(ctx) },
		"WaitDone": func(ctx context.Context, _ *executor.Executor) error { return executor.WaitDone(ctx) },
		"Receive": func(ctx context.Context, _ *executor.Executor) error {
			_, _ = other.Schedule(time.Duration(s.Choose(2))*time.Second, func() { ch <- 1 })
			_, _, err := executor.Receive(ctx, ch)
			return err
		},
		"Scope": func(ctx context.Context, e *executor.Executor) error {
			scope := executor.NewScope(ctx, other, 2)
			scope.Go(func(ctx context.Context) error { return ctx.Err() })
			scope.Go(executor.WaitDone)
			scope.Async(func(ctx context.Context) error { return errors.Join(sleep(ctx, e, time.Second), errors.New("failed")) })
			return scope.Wait()
		},
		"Go": func(ctx context.Context, e *executor.Executor) error {
			_, err := executor.Go(ctx, e, waitForTheEnd).Await(ctx)
			return err
		},
		"GoIn": func(ctx context.Context, e *executor.Executor) error {
			_, err := executor.GoIn(ctx, e, pool, waitForTheEnd).Await(context.WithoutCancel(ctx))
			return err
		},
		"UntilShutdown": func(ctx context.Context, e *executor.Executor) error {
			ctx, cancel := executor.UntilShutdown(ctx, other)
			defer cancel()
			_, _ = e.Schedule(time.Second, func() { other.ShutdownGracefully(0, time.Second) })
			return errors.Join(executor.WaitDone(ctx), context.Cause(ctx))
		},
	}
}

// Guarantees R2, R6.
func TestOneSeedGivesOneTraceWhateverRoutinesWaitFor(t *testing.T) {
	play := func(t *testing.T, name string, seed uint64) (story string) {
		log, failed, _ := testkit.Record(t, func(t testing.TB) {
			s := testkit.NewWith(t, testkit.Config{Seed: seed, Strategy: testkit.Uniform, TimeSlip: time.Second})
			wait, left := waits(t, s)[name], 3
			for i := range left {
				e := s.Executor(fmt.Sprint("e", i))
				routine(e, func(ctx context.Context) error {
					ctx, cancel := scheduled.WithTimeout(ctx, e, time.Second)
					defer cancel()
					err := wait(context.WithValue(ctx, contextKey{}, i), e)
					story += fmt.Sprintln(i, err)
					left--
					return nil
				})
			}
			s.RunUntil("the routines to return", func() bool { return left == 0 })
			story += s.Trace().String()
		})
		require.False(t, failed, log)
		return story
	}
	for name := range waits(t, testkit.New(t)) {
		t.Run(name, func(t *testing.T) {
			stories := map[string]bool{}
			for seed := range uint64(8) {
				story := play(t, name, seed)
				require.Equal(t, story, play(t, name, seed), "seed %d", seed)
				stories[story] = true
			}
			assert.Greater(t, len(stories), 1, "seeds differ")
		})
	}
}
