package executor_test

import (
	"context"
	"errors"
	"runtime"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/eddy/eddy/executor"
	"github.com/eddy/eddy/promise"
	"github.com/eddy/eddy/scheduled"
)

func doze(ctx context.Context, s scheduled.Scheduler, d time.Duration) error {
	return errOf(scheduled.Sleep(s, d).Await(ctx))
}

// slowly is a message that reads the counter, waits for d, and then stores one more.
func slowly(s scheduled.Scheduler, d time.Duration) func(context.Context, *int) (int, error) {
	return func(ctx context.Context, n *int) (int, error) {
		before := *n
		err := doze(ctx, s, d)
		*n = before + 1
		return *n, err
	}
}

// Guarantee A4.
func TestMessagesWaitBehindOneThatWaitsWhileOtherWorkGoesOn(t *testing.T) {
	bubble(t, executor.Config{}, func(t *testing.T, e *executor.Executor) {
		var ran journal[int]
		a, neighbor := newCounter(e, executor.ActorConfig{}), newCounter(e, executor.ActorConfig{})
		for i := 0; i < 400; i += 4 {
			executor.AskAsync(t.Context(), a, func(ctx context.Context, _ *int) (int, error) {
				defer ran.add(i)
				return 0, doze(ctx, e, time.Second)
			})
			require.NoError(t, a.Tell(func(*int) { ran.add(i + 1) }))
			executor.Ask(a, func(*int) (struct{}, error) { return returning(ran.task(i + 2))() })
			require.True(t, a.Post(func(*int) { ran.add(i + 3) }))
		}
		assert.Zero(t, value(t, executor.Ask(neighbor, read)))
		assert.Empty(t, ran.settled())
		assert.Equal(t, 299, e.Stats().Pending)

		start := time.Now()
		value(t, a.Stop())
		assert.Equal(t, 100*time.Second, time.Since(start))
		assert.Equal(t, upTo(400), ran.all())
		assert.Zero(t, e.Stats().Pending)
	})
}

// Guarantees A4, T4.
func TestTimersWaitForABusyActorAndCanStillBeCanceledOrMoved(t *testing.T) {
	bubble(t, executor.Config{}, func(t *testing.T, e *executor.Executor) {
		var ran journal[string]
		a, start := newCounter(e, executor.ActorConfig{}), time.Now()
		note := func(what string) func(*int) { return func(*int) { ran.add(stamp(what, start)) } }
		executor.AskAsync(t.Context(), a, slowly(e, 10*time.Second))
		once, _ := a.Schedule(time.Second, note("once"))
		canceled, _ := a.Schedule(time.Second, note("canceled"))
		moved, _ := a.Schedule(time.Second, note("moved"))
		require.NoError(t, errOf(a.ScheduleWithFixedDelay(2*time.Second, 3*time.Second, note("again"))))
		pass(5 * time.Second)
		assert.False(t, once.Future().IsDone())
		assert.True(t, canceled.Cancel())
		assert.True(t, moved.Reschedule(6*time.Second))
		pass(8 * time.Second)
		assert.Equal(t, []string{"once at 10s", "again at 10s", "moved at 11s", "again at 13s"}, ran.all())
		assert.NoError(t, errOf(once.Future().Result()))
	})
}

// Guarantees A4, E6.
func TestAnActorsLateTimersDoNotStarveTheExecutor(t *testing.T) {
	bubble(t, executor.Config{}, func(t *testing.T, e *executor.Executor) {
		a := newCounter(e, executor.ActorConfig{})
		for range 3 {
			require.NoError(t, errOf(a.ScheduleAtFixedRate(1, time.Millisecond, func(*int) { time.Sleep(5 * time.Millisecond) })))
		}
		value(t, executor.AskAsync(t.Context(), a, slowly(e, time.Second)))
		assert.Equal(t, 1, value(t, executor.Submit(e, one)))
		assert.Equal(t, 1, value(t, executor.Ask(a, read)))
	})
}

// Guarantees A2, A4.
func TestAPanicAfterAWaitRestartsTheActorAndNamesIt(t *testing.T) {
	for _, fault := range faults {
		t.Run(fault.name, func(t *testing.T) {
			var reports journal[string]
			cfg := executor.Config{OnPanic: func(err error) { reports.add(err.Error()) }}
			bubble(t, cfg, func(t *testing.T, e *executor.Executor) {
				a := newCounter(e, executor.ActorConfig{Name: "till", MaxRestarts: 4})
				failed := executor.AskAsync(t.Context(), a, func(ctx context.Context, n *int) (int, error) {
					defer fault.raise()
					return slowly(e, time.Second)(ctx, n)
				})
				assert.Zero(t, value(t, executor.Ask(a, read)))
				assert.ErrorContains(t, failure(failed), `actor "till"`)

				raise := func(*int) { fault.raise() }
				require.NoError(t, a.Tell(raise))
				require.NoError(t, a.Tell(raise))
				require.True(t, a.Post(raise))
				synctest.Wait()
				require.NoError(t, errOf(a.Schedule(0, raise)))
				assert.ErrorContains(t, failure(a.Stopped()), `actor "till"`)
				require.Len(t, reports.settled(), 5)
				for _, report := range reports.all() {
					assert.Contains(t, report, `actor "till"`)
				}
			})
		})
	}
}

// Guarantees A4, E5.
func TestAGoexitInOnPanicCostsAWaitingMessageOneRestart(t *testing.T) {
	bubble(t, executor.Config{Logger: new(logbook).logger(), OnPanic: func(error) { runtime.Goexit() }}, func(t *testing.T, e *executor.Executor) {
		a := newCounter(e, executor.ActorConfig{MaxRestarts: 1})
		failed := executor.AskAsync(t.Context(), a, func(context.Context, *int) (int, error) { panic(errBoom) })
		assert.ErrorIs(t, failure(failed), errBoom)
		assert.Zero(t, value(t, executor.Ask(a, read)))
	})
}

// Guarantees A4, R3.
func TestCancelingAWaitingMessageSkipsOrInterruptsIt(t *testing.T) {
	bubble(t, executor.Config{}, func(t *testing.T, e *executor.Executor) {
		a := newCounter(e, executor.ActorConfig{})
		running := executor.AskAsync(t.Context(), a, slowly(e, time.Hour))
		queued := executor.AskAsync(t.Context(), a, slowly(e, time.Hour))
		synctest.Wait()
		assert.True(t, queued.Cancel())
		assert.False(t, running.Cancel())
		assert.ErrorIs(t, failure(running), promise.ErrCanceled)
		assert.Equal(t, 1, value(t, executor.Ask(a, read)))
	})
}

// Guarantees A3, A4, R4.
func TestAShutdownLeavesNoMessageOfABusyActorPending(t *testing.T) {
	const queued = 100
	for name, c := range map[string]struct {
		shutDown func(*executor.Executor)
		err      error
		report   executor.Report
	}{
		"graceful": {func(e *executor.Executor) { e.ShutdownGracefully(0, time.Hour) }, nil, executor.Report{}},
		"timeout": {
			func(e *executor.Executor) { e.ShutdownGracefully(0, time.Millisecond) }, executor.ErrShutdown,
			executor.Report{TimedOut: true, CanceledTimers: 1},
		},
		"now": {
			func(e *executor.Executor) { e.ShutdownNow() }, executor.ErrShutdown,
			executor.Report{Dropped: queued, CanceledTimers: 1},
		},
	} {
		t.Run(name, func(t *testing.T) {
			bubble(t, executor.Config{Logger: new(logbook).logger()}, func(t *testing.T, e *executor.Executor) {
				a := newCounter(e, executor.ActorConfig{})
				var asks []*promise.Future[int]
				for range 1 + queued {
					asks = append(asks, executor.AskAsync(t.Context(), a, slowly(e, time.Second)))
				}
				synctest.Wait()
				c.shutDown(e)
				report := reportOf(t, e.Terminated())
				report.Abandoned = 0 // the first may see its timer fail before the shutdown gives up on it
				assert.Equal(t, c.report, report)
				for _, ask := range asks {
					assert.ErrorIs(t, errOf(ask.Result()), c.err)
				}
			})
		})
	}
}

// Guarantee A1.
func TestMessagesAndTimersWaitForAnInitThatWaits(t *testing.T) {
	bubble(t, executor.Config{}, func(t *testing.T, e *executor.Executor) {
		release := occupy(t, e)
		a := executor.NewActorAsync(e, func(ctx context.Context, _ *counter) (*int, error) {
			return new(40), doze(ctx, e, time.Second)
		}, nil, executor.ActorConfig{MaxMailbox: 1})
		require.NoError(t, errOf(a.Schedule(0, increment)))
		require.NoError(t, a.Tell(increment))
		release()
		pass(time.Millisecond)
		assert.ErrorIs(t, a.Tell(increment), executor.ErrQueueFull)
		pass(time.Second)
		assert.Equal(t, 42, value(t, executor.Ask(a, read)))
	})
}

// Guarantee A2.
func TestAnErrorFromInitIsLoggedAndCountsAsARestart(t *testing.T) {
	var log logbook
	bubble(t, executor.Config{Logger: log.logger()}, func(t *testing.T, e *executor.Executor) {
		failing := func(times int) *counter {
			return executor.NewActorAsync(e, func(ctx context.Context, _ *counter) (*int, error) {
				if times--; times >= 0 {
					return nil, errors.Join(doze(ctx, e, time.Second), errBoom)
				}
				return new(7), nil
			}, nil, executor.ActorConfig{Name: "till", MaxRestarts: 2})
		}
		assert.Equal(t, 7, value(t, executor.Ask(failing(2), read)))
		require.Len(t, log.all(), 2)
		assert.Contains(t, log.all()[0], "actor=till error=boom")

		a := failing(3)
		err := failure(executor.Ask(a, read))
		assert.ErrorIs(t, err, executor.ErrActorStopped)
		assert.ErrorIs(t, err, errBoom)
		assert.ErrorIs(t, failure(a.Stopped()), errBoom)
	})
}

func TestBadArgumentsOfActorsThatWaitAreNamed(t *testing.T) {
	e := newExecutor(t, executor.Config{})
	a, msg := newCounter(e, executor.ActorConfig{}), slowly(e, 0)
	configured := func(cfg executor.ActorConfig) error { return failure(newCounter(e, cfg).Stopped()) }
	for want, err := range map[string]error{
		"ctx is nil":                       failure(executor.AskAsync(nil, a, msg)), //nolint:staticcheck // the mistake under test
		"actor is nil":                     failure(executor.AskAsync(t.Context(), nil, msg)),
		"msg is nil":                       failure(executor.AskAsync[int, int](t.Context(), a, nil)),
		"init is nil":                      executor.NewActorAsync[int](e, nil, nil, executor.ActorConfig{}).Tell(increment),
		"cannot own itself":                executor.Own(a, a, nil),
		"ActorConfig.RestartWindow -1ns":   configured(executor.ActorConfig{RestartWindow: -1}),
		"ActorConfig.RestartDelay -1ns":    configured(executor.ActorConfig{RestartDelay: -1}),
		"ActorConfig.MaxRestartDelay -1ns": configured(executor.ActorConfig{MaxRestartDelay: -1}),
		"ActorConfig.MaxRestartDelay 1ns is shorter than RestartDelay 2ns": configured(executor.ActorConfig{RestartDelay: 2, MaxRestartDelay: 1}),
	} {
		assert.ErrorContains(t, err, want)
	}
}
