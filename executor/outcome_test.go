package executor_test

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/eddy/eddy/executor"
	"github.com/eddy/eddy/scheduled"
)

// eachUnfinished runs body with each kind of work that never ends by itself, and what a shutdown calls it.
func eachUnfinished(t *testing.T, body func(t *testing.T, e *executor.Executor, what string)) {
	for what, begin := range map[string]func(*testing.T, *executor.Executor){
		"1 × routine ": func(_ *testing.T, e *executor.Executor) { spawn(e, waitForTheStore) },
		"1 × function github.com/eddy/eddy/executor_test.blockOnTheDisk": func(_ *testing.T, e *executor.Executor) {
			executor.Go(context.Background(), e, blockOnTheDisk)
		},
		"1 × hold taken at hold_test.go": func(t *testing.T, e *executor.Executor) { mustHold(t, e) },
		"1 × Sleep at outcome_test.go": func(t *testing.T, e *executor.Executor) {
			scheduled.Sleep(e, time.Hour).OnComplete(ignore)
			mustHold(t, e)
		},
	} {
		t.Run(what, func(t *testing.T) {
			bubble(t, executor.Config{Name: "app", Logger: silent}, func(t *testing.T, e *executor.Executor) {
				begin(t, e)
				pass(time.Second)
				body(t, e, what)
			})
		})
	}
}

// Guarantee S10.
func TestATimeoutFailsTheShutdownWithWhatWasCutAndTheReport(t *testing.T) {
	eachUnfinished(t, func(t *testing.T, e *executor.Executor, what string) {
		report, err := e.ShutdownGracefully(0, time.Minute).Await(t.Context())
		require.ErrorIs(t, err, executor.ErrCutShort)
		for _, text := range []string{`on "app"`, "not quiet in time", what, "began 1m1s ago"} {
			assert.ErrorContains(t, err, text)
		}
		assert.True(t, report.TimedOut)
		assert.Equal(t, 1, report.Abandoned)
	})
}

// Guarantee S10.
func TestShutdownSaysWhatWasUnfinishedWhenItsContextEnded(t *testing.T) {
	for want, limit := range map[error]func(context.Context) (context.Context, context.CancelFunc){
		context.DeadlineExceeded: func(ctx context.Context) (context.Context, context.CancelFunc) {
			return context.WithTimeout(ctx, time.Minute)
		},
		context.Canceled: func(ctx context.Context) (context.Context, context.CancelFunc) {
			ctx, cancel := context.WithCancel(ctx)
			time.AfterFunc(time.Minute, cancel)
			return ctx, cancel
		},
	} {
		eachUnfinished(t, func(t *testing.T, e *executor.Executor, what string) {
			ctx, cancel := limit(t.Context())
			defer cancel()
			err := e.Shutdown(ctx)
			require.ErrorIs(t, err, want)
			require.ErrorIs(t, err, executor.ErrCutShort)
			assert.ErrorContains(t, err, what)
		})
	}
}

// Guarantee S10.
func TestShutdownNowFailsAGracefulShutdownThatItOvertakes(t *testing.T) {
	eachUnfinished(t, func(t *testing.T, e *executor.Executor, what string) {
		e.ShutdownGracefully(0, time.Minute)
		release := occupy(t, e)
		require.NoError(t, e.Execute(nothing))
		e.ShutdownNow()
		release()
		err := failure(e.Terminated())
		require.ErrorIs(t, err, executor.ErrCutShort)
		assert.ErrorContains(t, err, what)
		assert.ErrorContains(t, err, "1 × task that had not started")
	})
}

// Guarantee S10.
func TestAShutdownThatAsksForNoGraceOnlyCounts(t *testing.T) {
	for _, shutDown := range []func(*executor.Executor){
		func(e *executor.Executor) { e.ShutdownNow() },
		func(e *executor.Executor) { e.ShutdownGracefully(0, 0) },
	} {
		eachUnfinished(t, func(t *testing.T, e *executor.Executor, _ string) {
			release := occupy(t, e)
			shutDown(e)
			e.ShutdownGracefully(0, time.Minute)
			release()
			assert.Equal(t, 1, value(t, e.Terminated()).Abandoned)
		})
	}
}

// Guarantee S10.
func TestToCutAQuietPeriodShortCutsNoWork(t *testing.T) {
	bubble(t, executor.Config{}, func(t *testing.T, e *executor.Executor) {
		on(t, e, e.Name)
		e.ShutdownGracefully(time.Minute, time.Hour)
		synctest.Wait()
		assert.Zero(t, value(t, e.ShutdownNow()))
	})
}

// Guarantee S10.
func TestEddysOwnTimersAreNeverCounted(t *testing.T) {
	bubble(t, executor.Config{OnPanic: ignorePanic}, func(t *testing.T, e *executor.Executor) {
		d, err := executor.NewDirectory(e, executor.DirectoryConfig[int]{
			IdleTimeout: time.Hour,
			Init:        func(context.Context, string, *counter) (*int, error) { return new(int), nil },
		})
		require.NoError(t, err)
		require.NoError(t, d.Tell("key", increment))
		b, _ := newBatcher(t, e, executor.BatcherConfig{MaxAge: time.Hour})
		b.Add(t.Context(), 1)
		require.NoError(t, newCounter(e, executor.ActorConfig{MaxRestarts: 1, RestartDelay: time.Hour}).Tell(faultyMessage))
		_, cancel := scheduled.WithTimeout(t.Context(), struct{ scheduled.Scheduler }{e}, time.Hour)
		defer cancel()
		synctest.Wait()
		assert.Equal(t, 4, e.Stats().Timers)
		assert.Zero(t, value(t, e.ShutdownGracefully(0, time.Minute)))
	})
}

// Guarantee S10.
func TestASpawnThatStartsAfterAShutdownWasOvertakenIsCounted(t *testing.T) {
	bubble(t, executor.Config{}, func(t *testing.T, e *executor.Executor) {
		release := occupy(t, e)
		executor.Spawn(t.Context(), e, context.Context.Err)
		e.ShutdownGracefully(0, time.Minute)
		e.ShutdownNow()
		release()
		assert.ErrorIs(t, failure(e.Terminated()), executor.ErrCutShort)
	})
}
