package executor_test

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/eddy/eddy/executor"
	"github.com/eddy/eddy/promise"
)

// saver returns a counter whose hook takes a second, notes the state, and returns result.
func saver(e *executor.Executor, saved *journal[string], result error, cfg executor.ActorConfig) *counter {
	start := time.Now()
	return executor.NewActorAsync(e, func(context.Context, *counter) (*int, error) { return new(int), nil },
		func(ctx context.Context, n *int, cause error) error {
			err := doze(ctx, e, time.Second)
			saved.add(stamp(fmt.Sprintf("%s %d (%v)", cfg.Name, *n, cause), start))
			return cmp.Or(err, result)
		}, cfg)
}

// Guarantee A7.
func TestTheHookGetsEachStateOnceAndStoppedWaitsForIt(t *testing.T) {
	bubble(t, executor.Config{OnPanic: ignorePanic}, func(t *testing.T, e *executor.Executor) {
		var saved journal[string]
		a := saver(e, &saved, nil, executor.ActorConfig{Name: "a", MaxRestarts: 1})
		for _, msg := range []func(*int){increment, faultyMessage, increment, increment} {
			require.NoError(t, a.Tell(msg))
		}
		stopped := a.Stop()
		pass(1500 * time.Millisecond)
		assert.False(t, a.Post(increment), "the hook has the state")
		value(t, stopped)
		assert.Equal(t, []string{`a 1 (actor "a" panicked: boom) at 1s`, "a 2 (<nil>) at 2s"}, saved.all())
	})
}

// Guarantee A7.
func TestAHookThatFailsIsLoggedAndFailsStopped(t *testing.T) {
	var log logbook
	bubble(t, executor.Config{Logger: log.logger()}, func(t *testing.T, e *executor.Executor) {
		assert.ErrorIs(t, failure(saver(e, new(journal[string]), errBoom, executor.ActorConfig{Name: "a"}).Stop()), errBoom)
		require.Len(t, log.all(), 1)
		assert.Contains(t, log.all()[0], "actor=a error=boom")
		assert.NoError(t, e.Shutdown(t.Context()), "it was no part of the shutdown")
	})
}

// Guarantee A7.
func TestAShutdownStopsActorsThatHaveHooksAndWaitsForThem(t *testing.T) {
	for name, c := range map[string]struct {
		busyFor, timeout time.Duration
		result           error
		saved            string
		err              error
	}{
		"once all is quiet":       {3 * time.Second, time.Minute, nil, "a 2 (<nil>) at 4s", nil},
		"halfway to a timeout":    {time.Hour, time.Minute, nil, "a 1 (<nil>) at 31s", nil},
		"a save that fails":       {0, time.Minute, errBoom, "a 2 (<nil>) at 1s", errBoom},
		"a save that outlasts it": {0, time.Millisecond, nil, "a 2 (<nil>) at 1ms", executor.ErrShutdown},
	} {
		t.Run(name, func(t *testing.T) {
			bubble(t, executor.Config{Logger: new(logbook).logger()}, func(t *testing.T, e *executor.Executor) {
				var saved journal[string]
				a := saver(e, &saved, c.result, executor.ActorConfig{Name: "a"})
				executor.Async(t.Context(), e, func(ctx context.Context) (int, error) {
					return 0, errors.Join(doze(ctx, e, c.busyFor), a.Tell(increment))
				})
				require.NoError(t, e.OnQuiet(func() { _ = a.Tell(increment) }))
				if err := failure(e.ShutdownGracefully(0, c.timeout)); c.busyFor > c.timeout {
					assert.ErrorIs(t, err, executor.ErrCutShort)
				} else {
					assert.ErrorIs(t, err, c.err)
				}
				assert.Equal(t, []string{c.saved}, saved.all())
				assert.ErrorIs(t, errOf(a.Stopped().Result()), c.err)
			})
		})
	}
}

// Guarantee A7.
func TestAnActorMadeDuringAShutdownIsSavedInTime(t *testing.T) {
	bubble(t, executor.Config{Logger: new(logbook).logger()}, func(t *testing.T, e *executor.Executor) {
		var saved journal[string]
		require.NoError(t, errOf(e.Hold()))
		e.ShutdownGracefully(0, time.Minute)
		pass(10 * time.Second)
		saver(e, &saved, nil, executor.ActorConfig{Name: "early"})
		pass(30 * time.Second)
		saver(e, &saved, nil, executor.ActorConfig{Name: "late"})
		reportOf(t, e.Terminated())
		assert.Equal(t, []string{"early 0 (<nil>) at 21s", "late 0 (<nil>) at 1s"}, saved.all())
	})
}

// Guarantee A7.
func TestShutdownNowStillCallsEveryHookAndReportsTheirErrors(t *testing.T) {
	bubble(t, executor.Config{Logger: new(logbook).logger()}, func(t *testing.T, e *executor.Executor) {
		var saved journal[string]
		for range 25 {
			saver(e, &saved, nil, executor.ActorConfig{Name: "a"})
		}
		synctest.Wait()
		err := failure(e.ShutdownNow())
		assert.ErrorIs(t, err, executor.ErrShutdown)
		assert.ErrorContains(t, err, `the stop hook of actor "a"`)
		assert.ErrorContains(t, err, "and 5 more")
		assert.Len(t, saved.all(), 25)
	})
}

// Guarantees A7, S11.
func TestAShutdownWaitsForASenderThatHoldsUpAStopOrSaysWhatItLost(t *testing.T) {
	for timeout, want := range map[time.Duration][]string{time.Minute: nil, 2 * time.Hour: {"a 0 (<nil>) at 1h0m1s"}} {
		bubble(t, executor.Config{Logger: new(logbook).logger(), MaxPending: 1, OnFull: func(func() error) error {
			time.Sleep(time.Hour)
			return executor.ErrQueueFull
		}}, func(t *testing.T, e *executor.Executor) {
			var saved journal[string]
			a, release := saver(e, &saved, nil, executor.ActorConfig{Name: "a"}), occupy(t, e)
			require.NoError(t, e.Execute(nothing))
			go func() { assert.Error(t, a.Tell(increment)) }()
			synctest.Wait()
			release()
			if err := failure(e.ShutdownGracefully(0, timeout)); timeout < time.Hour {
				assert.ErrorContains(t, err, `the stop hook of actor "a" has not run`)
			} else {
				assert.NoError(t, err)
			}
			pass(time.Hour)
			assert.Equal(t, want, saved.all(), "no hook begins after Terminated")
		})
	}
}

// Guarantee A7.
func TestShutdownWindsActorsDownHalfwayToItsDeadline(t *testing.T) {
	bubble(t, executor.Config{Logger: new(logbook).logger()}, func(t *testing.T, e *executor.Executor) {
		var saved journal[string]
		saver(e, &saved, nil, executor.ActorConfig{Name: "a"})
		executor.Async(t.Context(), e, func(ctx context.Context) (int, error) { return 0, executor.WaitDone(ctx) })
		ctx, cancel := context.WithTimeout(t.Context(), 10*time.Second)
		defer cancel()
		assert.ErrorIs(t, e.Shutdown(ctx), context.DeadlineExceeded)
		assert.Equal(t, []string{"a 0 (<nil>) at 6s"}, saved.all())
	})
}

// Guarantees A7, A8.
func TestAShutdownLeavesAChildToItsOwnersLastMessages(t *testing.T) {
	bubble(t, executor.Config{}, func(t *testing.T, e *executor.Executor) {
		var saved journal[string]
		child, owner := saver(e, &saved, nil, executor.ActorConfig{Name: "child"}), saver(e, &saved, nil, executor.ActorConfig{Name: "owner"})
		require.NoError(t, executor.Own(owner, child, nil))
		for range 7 {
			executor.AskAsync(t.Context(), owner, func(ctx context.Context, _ *int) (int, error) {
				return 0, cmp.Or(doze(ctx, e, time.Second), child.Tell(increment))
			})
		}
		assert.Zero(t, value(t, e.ShutdownGracefully(0, 10*time.Second)))
		assert.Equal(t, []string{"child 7 (<nil>) at 8s", "owner 0 (<nil>) at 9s"}, saved.all())
	})
}

// Guarantees A6, A8.
func TestAChildThatAwaitsItsFailedOwnerGivesWayAndStillStopsFirst(t *testing.T) {
	bubble(t, executor.Config{OnPanic: ignorePanic}, func(t *testing.T, e *executor.Executor) {
		var saved journal[string]
		child := saver(e, &saved, nil, executor.ActorConfig{Name: "child"})
		owner := saver(e, &saved, nil, executor.ActorConfig{Name: "owner", MaxRestarts: 1})
		require.NoError(t, executor.Own(owner, child, nil))
		assert.ErrorIs(t, failure(executor.AskAsync(t.Context(), child, func(ctx context.Context, _ *int) (int, error) {
			assert.NoError(t, owner.Tell(faultyMessage))
			return executor.Ask(owner, next).Await(ctx)
		})), promise.ErrDeadlock)
		pass(time.Minute)
		assert.Equal(t, []string{"child 0 (<nil>) at 1s", `owner 0 (actor "owner" panicked: boom) at 2s`}, saved.all())
	})
}

// Guarantee A5.
func TestStoppedFailsWhenTheExecutorTerminatesFirst(t *testing.T) {
	bubble(t, executor.Config{}, func(t *testing.T, e *executor.Executor) {
		watched, unwatched := newCounter(e, executor.ActorConfig{}).Stopped(), newCounter(e, executor.ActorConfig{})
		require.NoError(t, e.Shutdown(t.Context()))
		assert.ErrorIs(t, errOf(watched.Result()), executor.ErrShutdown)
		assert.ErrorIs(t, errOf(unwatched.Stopped().Result()), executor.ErrShutdown)
	})
}

// Guarantee A8.
func TestOwnedActorsStopTogetherAndBeforeTheirOwner(t *testing.T) {
	bubble(t, executor.Config{}, func(t *testing.T, e *executor.Executor) {
		var saved journal[string]
		other := newExecutor(t, executor.Config{})
		named := func(e *executor.Executor, name string) *counter {
			return saver(e, &saved, nil, executor.ActorConfig{Name: name})
		}
		root, left, right, leaf := named(e, "root"), named(other, "left"), named(e, "right"), named(e, "leaf")
		require.NoError(t, errors.Join(executor.Own(root, left, nil), executor.Own(root, right, nil), executor.Own(left, leaf, nil)))
		value(t, root.Stop())
		assert.ElementsMatch(t, []string{"right 0 (<nil>) at 1s", "leaf 0 (<nil>) at 1s", "left 0 (<nil>) at 2s", "root 0 (<nil>) at 3s"}, saved.all())

		orphan := newCounter(e, executor.ActorConfig{})
		assert.ErrorIs(t, executor.Own(root, orphan, nil), executor.ErrActorStopped)
		value(t, orphan.Stopped())
	})
}

// Guarantee A8.
func TestAnOwnerHearsOfAFailureForGoodOnly(t *testing.T) {
	bubble(t, executor.Config{OnPanic: ignorePanic}, func(t *testing.T, e *executor.Executor) {
		var heard journal[string]
		owner := newCounter(e, executor.ActorConfig{})
		failing, leaving := newCounter(e, executor.ActorConfig{Name: "failing", MaxRestarts: 1}), newCounter(e, executor.ActorConfig{})
		for _, child := range []*counter{failing, leaving} {
			require.NoError(t, executor.Own(owner, child, func(_ *int, err error) { heard.add(err.Error()) }))
		}
		leaving.Stop()
		require.NoError(t, failing.Tell(faultyMessage))
		assert.Empty(t, heard.settled())
		require.NoError(t, failing.Tell(faultyMessage))
		assert.Equal(t, []string{`actor "failing" panicked: boom`}, heard.settled())
		value(t, owner.Stop())
	})
}

// Guarantee A8.
func TestAFailureThatIsNotHandledRestartsTheOwnerWithNewChildren(t *testing.T) {
	bubble(t, executor.Config{OnPanic: ignorePanic, Logger: new(logbook).logger()}, func(t *testing.T, e *executor.Executor) {
		var children journal[*counter]
		owner := executor.NewActor(e, func(self *counter) *int {
			for range 2 {
				child := newCounter(e, executor.ActorConfig{Name: "worker"})
				children.add(child)
				assert.NoError(t, executor.Own(self, child, nil))
			}
			return new(int)
		}, executor.ActorConfig{MaxRestarts: 1})

		require.NoError(t, children.settled()[0].Tell(faultyMessage))
		require.Len(t, children.settled(), 4)
		assert.NoError(t, errOf(children.all()[1].Stopped().Result()), "its sibling was stopped")

		require.NoError(t, children.all()[3].Tell(faultyMessage))
		err := failure(owner.Stopped())
		assert.ErrorIs(t, err, errBoom)
		assert.ErrorContains(t, err, `the owned actor "worker" failed`)
		assert.NoError(t, errOf(children.all()[2].Stopped().Result()))
	})
}

// Guarantees A6, A8.
func TestActorsThatOwnEachOtherStillStop(t *testing.T) {
	bubble(t, executor.Config{}, func(t *testing.T, e *executor.Executor) {
		a, b := newCounter(e, executor.ActorConfig{}), newCounter(e, executor.ActorConfig{})
		require.NoError(t, errors.Join(executor.Own(a, b, nil), executor.Own(b, a, nil)))
		assert.NoError(t, errors.Join(failure(a.Stop()), failure(b.Stopped())))
	})
}
