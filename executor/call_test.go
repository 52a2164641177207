package executor_test

import (
	"context"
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

type done = promise.Future[struct{}]

func returning(fn func()) func() (struct{}, error) {
	return func() (struct{}, error) {
		fn()
		return struct{}{}, nil
	}
}

func futureOf(timer *scheduled.Timer, _ error) *done { return timer.Future() }

// callbacks arranges for fn to be called in each way that there is, and gives the future if there is one.
var callbacks = map[string]func(e *executor.Executor, fn func()) *done{
	"Execute":   func(e *executor.Executor, fn func()) *done { _ = e.Execute(fn); return nil },
	"AfterTurn": func(e *executor.Executor, fn func()) *done { _ = e.AfterTurn(fn); return nil },
	"listener": func(e *executor.Executor, fn func()) *done {
		promise.Resolved(e, 0).OnComplete(func(int, error) { fn() })
		return nil
	},
	"hook": func(e *executor.Executor, fn func()) *done {
		_ = e.OnShutdown(fn)
		e.ShutdownGracefully(time.Hour, time.Hour)
		return nil
	},
	"Submit":      func(e *executor.Executor, fn func()) *done { return executor.Submit(e, returning(fn)) },
	"SubmitAfter": func(e *executor.Executor, fn func()) *done { return executor.SubmitAfter(e, 0, returning(fn)) },
	"InvokeAny":   func(e *executor.Executor, fn func()) *done { return executor.InvokeAny(e, returning(fn)) },
	"timer":       func(e *executor.Executor, fn func()) *done { return futureOf(e.Schedule(0, fn)) },
	"fixed rate": func(e *executor.Executor, fn func()) *done {
		return futureOf(e.ScheduleAtFixedRate(0, time.Second, fn))
	},
	"fixed delay": func(e *executor.Executor, fn func()) *done {
		return futureOf(e.ScheduleWithFixedDelay(0, time.Second, fn))
	},
	"Map": func(e *executor.Executor, fn func()) *done {
		return promise.Map(promise.Resolved(e, 0), func(int) (struct{}, error) { return returning(fn)() })
	},
	"Go": func(e *executor.Executor, fn func()) *done {
		return executor.Go(context.Background(), e, func(context.Context) (struct{}, error) { return returning(fn)() })
	},
	"Async": func(e *executor.Executor, fn func()) *done {
		return executor.Async(context.Background(), e, func(context.Context) (struct{}, error) { return returning(fn)() })
	},
	"Finally": func(e *executor.Executor, fn func()) *done {
		return promise.Finally(promise.Resolved(e, struct{}{}), fn)
	},
	"Ask": func(e *executor.Executor, fn func()) *done {
		return executor.Ask(newCounter(e, executor.ActorConfig{}), func(*int) (struct{}, error) { return returning(fn)() })
	},
	"actor init": func(e *executor.Executor, fn func()) *done {
		return executor.NewActor(e, func(*counter) *int { fn(); return nil }, executor.ActorConfig{}).Stopped()
	},
	"actor timer": func(e *executor.Executor, fn func()) *done {
		return futureOf(newCounter(e, executor.ActorConfig{}).Schedule(0, func(*int) { fn() }))
	},
}

// Guarantees E5, T5.
func TestAFaultInAnyCallbackIsReportedOnceAndTheExecutorCarriesOn(t *testing.T) {
	for kind, arrange := range callbacks {
		for _, fault := range faults {
			t.Run(kind+"/"+fault.name, func(t *testing.T) {
				synctest.Test(t, func(t *testing.T) {
					var reports journal[error]
					var e *executor.Executor
					e = newExecutor(t, executor.Config{OnPanic: func(err error) {
						assert.True(t, e.InLoop())
						reports.add(err)
					}})
					var log journal[string]
					release := occupy(t, e)
					f := arrange(e, func() { culprit(fault.raise) })
					require.NoError(t, errOf(e.Schedule(0, log.task("timer"))))
					require.NoError(t, e.Execute(log.task("task")))
					require.NoError(t, e.AfterTurn(log.task("ending")))
					release()
					pass(time.Minute)

					assert.Equal(t, []string{"timer", "task", "ending"}, log.all(), "the rest of the same turn")
					require.Len(t, reports.all(), 1)
					var reported *promise.PanicError
					require.ErrorAs(t, reports.all()[0], &reported)
					assert.Equal(t, fault.value, reported.Unwrap())
					assert.Contains(t, string(reported.Stack), "culprit")
					assert.EqualValues(t, 1, e.Stats().Panics)
					if f != nil {
						assert.ErrorAs(t, failure(f), new(*promise.PanicError))
						assert.EqualError(t, failure(f), reported.Error())
					}
					assert.NoError(t, e.Shutdown(t.Context()))
				})
			})
		}
	}
}

func culprit(raise func()) { raise() }

// Guarantees E2, E3, E5.
func TestABatchKeepsItsPlaceThroughManyGoexits(t *testing.T) {
	bubble(t, executor.Config{OnPanic: func(error) {}}, func(t *testing.T, e *executor.Executor) {
		var ran journal[int]
		release := occupy(t, e)
		for i := range 300 {
			require.NoError(t, e.Execute(func() {
				if ran.add(i); i%15 == 14 {
					runtime.Goexit()
				}
			}))
		}
		e.ShutdownGracefully(0, 0)
		release()
		terminatesAfter(t, e, 0)
		assert.Equal(t, upTo(300), ran.all())
	})
}

// Guarantee E5.
func TestAPanicIsLoggedWhenThereIsNoOnPanic(t *testing.T) {
	var log logbook
	bubble(t, executor.Config{Name: "billing", Logger: log.logger()}, func(t *testing.T, e *executor.Executor) {
		require.NoError(t, e.Execute(func() { culprit(faults[0].raise) }))
		require.Len(t, log.settled(), 1)
		assert.Regexp(t, `level=ERROR .* executor=billing error="callback panicked: boom" stack=.*culprit`, log.all()[0])
	})
}

// Guarantee E5.
func TestAFaultInOnPanicIsLoggedAndTheFutureStillFails(t *testing.T) {
	for _, fault := range faults {
		t.Run(fault.name, func(t *testing.T) {
			var log logbook
			cfg := executor.Config{Logger: log.logger(), OnPanic: func(error) { fault.raise() }}
			bubble(t, cfg, func(t *testing.T, e *executor.Executor) {
				assert.ErrorContains(t, failure(executor.Submit(e, func() (int, error) { panic("original") })), "original")
				assert.Equal(t, 1, value(t, executor.Submit(e, one)))
				require.Len(t, log.settled(), 2)
				assert.Contains(t, log.all()[0], "original")
				assert.Contains(t, log.all()[1], "OnPanic did not return")
			})
		})
	}
}

// Guarantee E5.
func TestAFaultInOnThreadIsReportedOnce(t *testing.T) {
	for _, fault := range faults {
		t.Run(fault.name, func(t *testing.T) {
			var reports journal[error]
			cfg := executor.Config{OnThread: fault.raise, OnPanic: reports.add}
			bubble(t, cfg, func(t *testing.T, e *executor.Executor) {
				assert.Equal(t, 1, value(t, executor.Submit(e, one)))
				assert.Len(t, reports.settled(), 1)
			})
		})
	}
}

// Guarantees E5, P3.
func TestAFaultInAListenerAfterTerminationSparesTheNext(t *testing.T) {
	for _, fault := range faults {
		t.Run(fault.name, func(t *testing.T) {
			var reports journal[error]
			bubble(t, executor.Config{OnPanic: reports.add}, func(t *testing.T, e *executor.Executor) {
				var log journal[string]
				require.NoError(t, e.Shutdown(t.Context()))
				e.Dispatch(fault.raise)
				e.Dispatch(log.task("next"))
				assert.Equal(t, []string{"next"}, log.settled())
				assert.Len(t, reports.all(), 1)
			})
		})
	}
}
