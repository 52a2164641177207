package executor_test

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/eddy/eddy/executor"
	"github.com/eddy/eddy/promise"
	"github.com/eddy/eddy/scheduled"
)

func mustHold(t *testing.T, e *executor.Executor) (release func()) {
	t.Helper()
	release, err := e.Hold()
	require.NoError(t, err)
	return release
}

// Guarantee S8.
func TestAShutdownWaitsForEveryHoldAndThenAQuietPeriod(t *testing.T) {
	bubble(t, executor.Config{}, func(t *testing.T, e *executor.Executor) {
		first := mustHold(t, e)
		e.ShutdownGracefully(time.Second, time.Hour)
		time.AfterFunc(time.Minute, mustHold(t, e))
		first()
		first()
		assert.Equal(t, 1, e.Stats().Holds)
		assert.Zero(t, terminatesAfter(t, e, time.Minute+time.Second))
	})
}

// Guarantee S8.
func TestAHoldThatIsLeftAtTheTimeoutIsCounted(t *testing.T) {
	bubble(t, executor.Config{Logger: silent}, func(t *testing.T, e *executor.Executor) {
		release := mustHold(t, e)
		e.ShutdownGracefully(0, time.Minute)
		assert.Equal(t, executor.Report{TimedOut: true, Abandoned: 1}, terminatesAfter(t, e, time.Minute))
		release()

		release, err := e.Hold()
		assert.ErrorIs(t, err, executor.ErrShutdown)
		release()
		assert.Zero(t, e.Stats().Holds)
	})
}

// Guarantees S8 and R4.
func TestOneMembersHoldOrRoutineHoldsAll(t *testing.T) {
	for name, hold := range map[string]func(*testing.T, *executor.Executor){
		"hold": func(t *testing.T, e *executor.Executor) { time.AfterFunc(time.Minute, mustHold(t, e)) },
		"routine": func(_ *testing.T, e *executor.Executor) {
			spawn(e, func(ctx context.Context) error { return sleep(ctx, e, time.Minute) })
		},
	} {
		t.Run(name, func(t *testing.T) {
			bubble(t, executor.Config{}, func(t *testing.T, e *executor.Executor) {
				other := newExecutor(t, executor.Config{})
				hold(t, e)
				require.NoError(t, executor.ShutdownTogether(0, time.Hour, e, other))
				assert.Zero(t, terminatesAfter(t, other, time.Minute))
			})
		})
	}
}

// Guarantee S8.
func TestHoldForLastsUntilTheFuturesListenersHaveRun(t *testing.T) {
	bubble(t, executor.Config{}, func(t *testing.T, e *executor.Executor) {
		other := newExecutor(t, executor.Config{})
		f := scheduled.Sleep(other, time.Minute)
		require.Same(t, f, executor.HoldFor(e, f))
		var log journal[string]
		f.OnComplete(func(struct{}, error) {
			time.Sleep(time.Second)
			assert.NoError(t, e.Execute(log.task("result")))
		})
		e.ShutdownGracefully(0, time.Hour)
		assert.Zero(t, terminatesAfter(t, e, time.Minute+time.Second))
		assert.Equal(t, []string{"result"}, log.all())
		assert.Same(t, f, executor.HoldFor(e, f))
	})
}

// Guarantee S8.
func TestHoldForCountsAFutureThatTheTimeoutCuts(t *testing.T) {
	bubble(t, executor.Config{Logger: silent}, func(t *testing.T, e *executor.Executor) {
		executor.HoldFor(e, promise.New[int](e).Future())
		executor.HoldFor(e, scheduled.Sleep(e, time.Hour))
		e.ShutdownGracefully(0, time.Minute)
		assert.Equal(t, executor.Report{TimedOut: true, Abandoned: 2, CanceledTimers: 1}, terminatesAfter(t, e, time.Minute))
	})
}

func TestHoldForNamesAnArgumentThatIsNil(t *testing.T) {
	bubble(t, executor.Config{}, func(t *testing.T, e *executor.Executor) {
		assert.ErrorContains(t, failure(executor.HoldFor[int](e, nil)), "future is nil")
		assert.ErrorContains(t, failure(executor.HoldFor(nil, promise.Resolved(e, 1))), "service is nil")
		assert.ErrorContains(t, e.OnQuiet(nil), "hook is nil")
	})
}

func TestQuietHooksRunOnceAfterTheLastWorkAndTheShutdownWaitsForWhatTheyStart(t *testing.T) {
	bubble(t, executor.Config{}, func(t *testing.T, e *executor.Executor) {
		start, other := time.Now(), newExecutor(t, executor.Config{})
		var log journal[string]
		say := func(text string) { log.add(stamp(text, start)) }
		require.NoError(t, e.OnQuiet(func() {
			say("flush")
			spawn(e, func(ctx context.Context) error {
				defer say("flushed")
				return sleep(ctx, e, time.Minute)
			})
		}))
		require.NoError(t, e.OnQuiet(func() {
			say("second")
			assert.NoError(t, e.OnQuiet(func() { say("late") }))
		}))
		spawn(other, func(ctx context.Context) error {
			defer say("work")
			return sleep(ctx, other, time.Minute)
		})
		require.NoError(t, executor.ShutdownTogether(time.Second, time.Hour, e, other))
		assert.Zero(t, value(t, other.Terminated()))
		assert.Equal(t, []string{"work at 1m0s", "second at 1m1s", "late at 1m1s", "flush at 1m1s", "flushed at 2m1s"}, log.all())
		assert.ErrorIs(t, e.OnQuiet(nothing), executor.ErrShutdown)
	})
}

func TestAQuietHookRunsEvenIfItIsNeverQuiet(t *testing.T) {
	for name, shutDown := range map[string]func(*executor.Executor){
		"timeout":     func(e *executor.Executor) { e.ShutdownGracefully(0, time.Minute) },
		"ShutdownNow": func(e *executor.Executor) { e.ShutdownNow() },
	} {
		t.Run(name, func(t *testing.T) {
			bubble(t, executor.Config{Logger: silent}, func(t *testing.T, e *executor.Executor) {
				var log journal[string]
				mustHold(t, e)
				require.NoError(t, e.OnQuiet(log.task("flush")))
				shutDown(e)
				reportOf(t, e.Terminated())
				assert.Equal(t, []string{"flush"}, log.all())
			})
		})
	}
}

// Guarantee S5.
func TestAQuietHookStartsAnExecutorThatHadNoWork(t *testing.T) {
	bubble(t, executor.Config{}, func(t *testing.T, e *executor.Executor) {
		var inLoop journal[bool]
		require.NoError(t, e.OnQuiet(func() { inLoop.add(e.InLoop()) }))
		require.NoError(t, e.Shutdown(t.Context()))
		assert.Equal(t, []bool{true}, inLoop.all())
	})
}
