package executor_test

import (
	"context"
	"log/slog"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/eddy/eddy/executor"
	"github.com/eddy/eddy/promise"
)

// silent is for executors whose shutdown is meant to time out.
var silent = slog.New(slog.DiscardHandler)

// Guarantees R4 and S8.
func TestAShutdownWaitsForARoutineThroughItsTimers(t *testing.T) {
	lockedOrNot(t, executor.Config{}, func(t *testing.T, e *executor.Executor) {
		f := spawn(e, func(ctx context.Context) error {
			for range 3 {
				if err := sleep(ctx, e, time.Minute); err != nil {
					return err
				}
			}
			return ctx.Err()
		})
		e.ShutdownGracefully(time.Second, time.Hour)
		assert.Zero(t, terminatesAfter(t, e, 3*time.Minute+time.Second))
		assert.NoError(t, errOf(f.Result()))
	})
}

// Guarantee R4.
func TestAtTheTimeoutWaitsFailAndDeferredCallsRun(t *testing.T) {
	for name, want := range map[string]executor.Report{"timeout": {TimedOut: true, Abandoned: 4}, "ShutdownNow": {Abandoned: 4}} {
		t.Run(name, func(t *testing.T) {
			lockedOrNot(t, executor.Config{Logger: silent}, func(t *testing.T, e *executor.Executor) {
				never := promise.New[int](nil).Future()
				var routines []*promise.Future[struct{}]
				deferred := 0
				for _, wait := range []func(context.Context) error{
					executor.WaitDone,
					func(ctx context.Context) error { return errOf(never.Await(ctx)) },
					func(context.Context) error { return errOf(never.Await(context.Background())) },
					func(ctx context.Context) error {
						_, _, err := executor.Receive(ctx, make(chan int))
						return err
					},
				} {
					routines = append(routines, spawn(e, func(ctx context.Context) error {
						defer func() {
							assert.ErrorIs(t, context.Cause(ctx), executor.ErrShutdown)
							assert.ErrorIs(t, errOf(never.Await(context.WithoutCancel(ctx))), executor.ErrShutdown)
							assert.True(t, e.InLoop())
							deferred++
						}()
						return wait(ctx)
					}))
				}
				synctest.Wait()
				if want.TimedOut {
					e.ShutdownGracefully(0, time.Minute)
					time.Sleep(time.Minute)
				} else {
					e.ShutdownNow()
				}
				assert.Equal(t, want, terminatesAfter(t, e, 0))
				assert.Equal(t, len(routines), deferred)
				assert.Zero(t, e.Stats().Routines)
				for _, f := range routines {
					assert.ErrorIs(t, errOf(f.Result()), executor.ErrShutdown)
				}
			})
		})
	}
}

// Guarantee R4.
func TestARoutineThatKeepsWaitingIsUnwoundByForce(t *testing.T) {
	closed := make(chan int)
	close(closed)
	for name, wait := range map[string]func(context.Context, *executor.Executor){
		"Yield":    func(ctx context.Context, _ *executor.Executor) { _ = executor.Yield(ctx) },
		"WaitDone": func(ctx context.Context, _ *executor.Executor) { _ = executor.WaitDone(ctx) },
		"Sleep":    func(ctx context.Context, e *executor.Executor) { _ = sleep(ctx, e, time.Hour) },
		"Submit":   func(ctx context.Context, e *executor.Executor) { _, _ = executor.Submit(e, one).Await(ctx) },
		"Receive":  func(ctx context.Context, _ *executor.Executor) { _, _, _ = executor.Receive(ctx, closed) },
	} {
		t.Run(name, func(t *testing.T) {
			lockedOrNot(t, executor.Config{}, func(t *testing.T, e *executor.Executor) {
				stubborn := func(ctx context.Context) {
					for {
						func() {
							defer func() { _ = recover() }()
							wait(ctx, e)
						}()
					}
				}
				last := false
				f := spawn(e, func(ctx context.Context) error {
					defer func() { last = true }()
					defer stubborn(ctx)
					_ = executor.WaitDone(ctx)
					stubborn(ctx)
					return nil
				})
				synctest.Wait()
				assert.Equal(t, 1, value(t, e.ShutdownNow()).Abandoned)
				assert.ErrorIs(t, errOf(f.Result()), executor.ErrShutdown)
				assert.True(t, last)
				assert.Zero(t, e.Stats().Panics)
			})
		})
	}
}

// Guarantees R4 and E3.
func TestARoutineThatWasAcceptedStartsAfterTheTimeoutWithItsContextEnded(t *testing.T) {
	bubble(t, executor.Config{Logger: silent}, func(t *testing.T, e *executor.Executor) {
		release := occupy(t, e)
		f := spawn(e, context.Cause)
		waits := spawn(e, executor.Yield)
		e.ShutdownGracefully(0, time.Minute)
		pass(time.Minute)
		release()
		assert.Equal(t, executor.Report{TimedOut: true, Abandoned: 1}, reportOf(t, e.Terminated()))
		assert.ErrorIs(t, errOf(f.Result()), executor.ErrShutdown)
		assert.ErrorIs(t, errOf(waits.Result()), executor.ErrShutdown)
	})
}

// Guarantees R4 and P3.
func TestAFutureThatCompletesAfterTerminationResumesNothing(t *testing.T) {
	bubble(t, executor.Config{}, func(t *testing.T, e *executor.Executor) {
		p := promise.New[int](e)
		var log journal[string]
		f := spawn(e, func(ctx context.Context) error {
			defer log.add("returned")
			return errOf(p.Future().Await(ctx))
		})
		p.Future().OnComplete(func(int, error) { log.add("listener") })
		synctest.Wait()
		value(t, e.ShutdownNow())
		p.Resolve(1)
		f.Cancel()
		assert.Equal(t, []string{"returned", "listener"}, log.settled())
	})
}

func TestUntilShutdownLetsARoutineStopWaitingForItsNextJob(t *testing.T) {
	bubble(t, executor.Config{}, func(t *testing.T, e *executor.Executor) {
		jobs := make(chan time.Duration, 1)
		jobs <- time.Minute
		f := spawn(e, func(ctx context.Context) error {
			open, cancel := executor.UntilShutdown(ctx, e)
			defer cancel()
			for {
				job, _, err := executor.Receive(open, jobs)
				if err != nil {
					return context.Cause(open)
				}
				assert.NoError(t, sleep(ctx, e, job))
			}
		})
		pass(time.Second)
		e.ShutdownGracefully(0, time.Hour)
		assert.Zero(t, terminatesAfter(t, e, time.Minute-time.Second))
		assert.ErrorIs(t, failure(f), executor.ErrShutdown)

		late, cancel := executor.UntilShutdown(t.Context(), e)
		defer cancel()
		assert.ErrorIs(t, context.Cause(late), executor.ErrShutdown)
	})
}

func waitForTheStore(ctx context.Context) error { return executor.WaitDone(ctx) }

func blockOnTheDisk(ctx context.Context) (int, error) {
	<-ctx.Done()
	return 0, ctx.Err()
}

func TestTheLogSaysWhatHeldAShutdownThatTimedOut(t *testing.T) {
	var log logbook
	bubble(t, executor.Config{Logger: log.logger()}, func(t *testing.T, e *executor.Executor) {
		for range 3 {
			spawn(e, waitForTheStore)
		}
		executor.Go(t.Context(), e, blockOnTheDisk)
		require.NoError(t, errOf(e.Hold()))
		assert.Equal(t, 5, reportOf(t, e.ShutdownGracefully(0, time.Minute)).Abandoned)
		require.Len(t, log.settled(), 1)
		assert.Regexp(t, `shutdown timed out.*3 × routine waiting at \S*routine_shutdown_test.go:\d+; `+
			`1 × function \S+blockOnTheDisk; 1 × hold taken at \S*routine_shutdown_test.go:\d+`, log.all()[0])
	})
}

// logSignal is a log that hands over each record.
type logSignal chan string

func (l logSignal) Write(p []byte) (int, error) {
	l <- string(p)
	return len(p), nil
}

func takeTheSameLock(mu *sync.Mutex) {
	mu.Lock()
	defer mu.Unlock()
}

// Waiting for a mutex stops a bubble's clock, so this runs in real time.
func TestALockHeldAcrossAWaitShowsInTheLogAfterTheTimeout(t *testing.T) {
	t.Parallel()
	log := make(logSignal, 2)
	e := newExecutor(t, executor.Config{Logger: slog.New(slog.NewTextHandler(log, nil))})
	var mu sync.Mutex
	spawn(e, func(ctx context.Context) error {
		mu.Lock()
		return executor.WaitDone(ctx)
	})
	started := make(chan struct{})
	spawn(e, func(context.Context) error {
		close(started)
		takeTheSameLock(&mu)
		return nil
	})
	<-started
	e.ShutdownGracefully(0, 0)
	assert.Regexp(t, `a callback is still running.*takeTheSameLock`, <-log)
	mu.Unlock()
}
