package executor_test

import (
	"context"
	"errors"
	"io"
	"runtime"
	"strconv"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/eddy/eddy/executor"
	"github.com/eddy/eddy/promise"
	"github.com/eddy/eddy/scheduled"
)

var errDiskFull = errors.New("the disk is full")

func failToWrite(context.Context) (struct{}, error) { return struct{}{}, errDiskFull }

// failingWork is each kind of work, made to fail with errDiskFull.
var failingWork = map[string]func(*executor.Executor) *promise.Future[struct{}]{
	"Async": func(e *executor.Executor) *promise.Future[struct{}] { return executor.Async(bg, e, failToWrite) },
	"Go":    func(e *executor.Executor) *promise.Future[struct{}] { return executor.Go(bg, e, failToWrite) },
	"Spawn": func(e *executor.Executor) *promise.Future[struct{}] {
		return executor.Spawn(bg, e, func(context.Context) error { return errDiskFull })
	},
	"Submit": func(e *executor.Executor) *promise.Future[struct{}] {
		return executor.Submit(e, func() (struct{}, error) { return failToWrite(bg) })
	},
	"SubmitAfter": func(e *executor.Executor) *promise.Future[struct{}] {
		return executor.SubmitAfter(e, 1, func() (struct{}, error) { return failToWrite(bg) })
	},
	"Ask": func(e *executor.Executor) *promise.Future[struct{}] {
		return executor.Ask(newCounter(e, executor.ActorConfig{}), func(*int) (struct{}, error) { return failToWrite(bg) })
	},
	"AskAsync": func(e *executor.Executor) *promise.Future[struct{}] {
		return executor.AskAsync(bg, newCounter(e, executor.ActorConfig{}), func(context.Context, *int) (struct{}, error) { return failToWrite(bg) })
	},
	"HoldFor": func(e *executor.Executor) *promise.Future[struct{}] {
		return executor.HoldFor(e, executor.Go(bg, e, failToWrite))
	},
	"Map": func(e *executor.Executor) *promise.Future[struct{}] {
		return promise.Map(executor.Go(bg, e, failToWrite), func(v struct{}) (struct{}, error) { return v, nil })
	},
}

// collect gives whatever has been dropped time to be found.
func collect() {
	for range 3 {
		pass(time.Minute)
		runtime.GC()
	}
	pass(time.Hour)
}

func logged(t *testing.T, cfg executor.Config, body func(t *testing.T, e *executor.Executor, log *logbook)) {
	t.Helper()
	var log logbook
	cfg.Logger = log.logger()
	bubble(t, cfg, func(t *testing.T, e *executor.Executor) { body(t, e, &log) })
}

// Guarantee P7.
func TestAFailureThatNobodyLooksAtIsLoggedOnce(t *testing.T) {
	const want = `level=ERROR .*nobody has looked .* work=.*\(unseen_test\.go:\d+\)" error="the disk is full"`
	for kind, start := range failingWork {
		t.Run(kind+" that is dropped", func(t *testing.T) {
			logged(t, executor.Config{}, func(t *testing.T, e *executor.Executor, log *logbook) {
				start(e)
				collect()
				require.Len(t, log.all(), 1)
				assert.Regexp(t, want, log.all()[0])
				require.NoError(t, e.Shutdown(bg))
				assert.Len(t, log.all(), 1)
			})
		})
		t.Run(kind+" that is kept", func(t *testing.T) {
			logged(t, executor.Config{}, func(t *testing.T, e *executor.Executor, log *logbook) {
				unseen, awaited, heard := start(e), start(e), start(e)
				collect()
				assert.ErrorIs(t, failure(awaited), errDiskFull)
				heard.OnComplete(func(struct{}, error) {})
				assert.Empty(t, log.all())
				require.NoError(t, e.Shutdown(bg))
				require.Len(t, log.all(), 1)
				assert.Regexp(t, want, log.all()[0])
				assert.True(t, unseen.IsDone())
			})
		})
	}
}

// Guarantee P7.
func TestWhatIsNoFailureOrHasBeenDealtWithIsNotLogged(t *testing.T) {
	logged(t, executor.Config{OnPanic: func(error) {}}, func(t *testing.T, e *executor.Executor, log *logbook) {
		ctx, cancel := context.WithCancel(bg)
		executor.Spawn(ctx, e, waitForEver)
		canceled := executor.Spawn(bg, e, waitForEver)
		executor.Spawn(bg, e, func(context.Context) error { panic("reported as such") })
		promise.Recover(executor.Go(bg, e, failToWrite), func(error) (struct{}, error) { return struct{}{}, nil })
		for _, closes := range []bool{true, false} {
			q, err := executor.NewQueue[int](e, 1)
			require.NoError(t, err)
			executor.Async(bg, e, q.Take)
			if closes {
				q.Close()
			}
		}
		pass(time.Second)
		cancel()
		canceled.Cancel()
		require.NoError(t, e.Shutdown(bg))
		assert.Empty(t, log.all())
	})
}

// Guarantees P7, R7.
func TestWorkThatIsRefusedOrSkippedIsLogged(t *testing.T) {
	logged(t, executor.Config{MaxPending: 1}, func(t *testing.T, e *executor.Executor, log *logbook) {
		a := newCounter(e, executor.ActorConfig{})
		ended, cancel := context.WithCancel(bg)
		cancel()
		executor.AskAsync(ended, a, slowly(e, 1))
		pass(time.Second)
		rows, err := executor.NewBatcher(e, executor.BatcherConfig{Name: "rows"}, func(context.Context, []int) error { return nil })
		require.NoError(t, err)
		require.NoError(t, rows.Close(bg))
		rows.Add(bg, 1)
		release := occupy(t, e)
		require.NoError(t, e.Execute(nothing))
		executor.Async(bg, e, failToWrite)
		release()
		require.NoError(t, e.Shutdown(bg))
		require.Len(t, log.all(), 3)
		assert.Regexp(t, `slowly.*context canceled`, log.all()[0])
		assert.Regexp(t, `an item of batcher \\"rows\\".*is closed`, log.all()[1])
		assert.Regexp(t, `failToWrite.*full`, log.all()[2])
	})
}

// Guarantee P7.
func TestAFloodOfFailuresHidesNoOtherAndIsCounted(t *testing.T) {
	logged(t, executor.Config{}, func(t *testing.T, e *executor.Executor, log *logbook) {
		for range 1000 {
			failingWork["Async"](e)
		}
		failingWork["Spawn"](e)
		collect()
		require.Len(t, log.all(), 11)
		failingWork["Async"](e)
		collect()
		require.Len(t, log.all(), 12)
		assert.Contains(t, log.all()[11], "left_out=990")
	})
}

// Guarantee P7.
func TestABatcherWhoseFlushesAllFailDoesNotFloodTheLog(t *testing.T) {
	logged(t, executor.Config{}, func(t *testing.T, e *executor.Executor, log *logbook) {
		b, err := executor.NewBatcher(e, executor.BatcherConfig{MaxItems: 1}, func(context.Context, []int) error { return io.ErrClosedPipe })
		require.NoError(t, err)
		for i := range 100 {
			require.ErrorIs(t, errOf(b.Add(bg, i).Await(bg)), io.ErrClosedPipe)
		}
		assert.Len(t, log.all(), 10)
	})
}

// Guarantee P7.
func TestAWrapperIsNoLookAtAFailureButALookAtItIs(t *testing.T) {
	type future = *promise.Future[bool]
	for name, wrap := range map[string]func(*executor.Executor, future) future{
		"Finally":     func(_ *executor.Executor, f future) future { return promise.Finally(f, func() {}) },
		"Timeout":     func(e *executor.Executor, f future) future { return scheduled.Timeout(e, f, time.Hour) },
		"WithContext": func(_ *executor.Executor, f future) future { return promise.WithContext(bg, f) },
		"On":          func(e *executor.Executor, f future) future { return f.On(e) },
		"Shield":      func(_ *executor.Executor, f future) future { return f.Shield() },
		"Then": func(e *executor.Executor, f future) future {
			return promise.Then(promise.Resolved(e, 0), func(int) future { return f })
		},
		"Repeat": func(e *executor.Executor, f future) future {
			return promise.Map(promise.Repeat(e, func() future { return f }), func(struct{}) (bool, error) { return true, nil })
		},
	} {
		for lines, look := range []bool{true, false} {
			logged(t, executor.Config{}, func(t *testing.T, e *executor.Executor, log *logbook) {
				wrapped := wrap(e, executor.SubmitAfter(e, time.Second, func() (bool, error) { return false, io.ErrClosedPipe }))
				pass(time.Minute)
				if look {
					require.ErrorIs(t, errOf(wrapped.Result()), io.ErrClosedPipe)
				}
				require.NoError(t, e.Shutdown(bg))
				assert.Len(t, log.all(), lines, name)
			})
		}
	}
}

// Guarantee P7.
func TestWhatIsJoinedToACancellationIsAFailureAndItsCauseIsNone(t *testing.T) {
	logged(t, executor.Config{}, func(t *testing.T, e *executor.Executor, log *logbook) {
		ctx, cancel := context.WithCancelCause(bg)
		cancel(errors.New("enough"))
		executor.Spawn(ctx, e, context.Cause)
		executor.Spawn(ctx, e, func(ctx context.Context) error { return errors.Join(ctx.Err(), errors.New("no rollback")) })
		require.NoError(t, e.Shutdown(bg))
		require.Len(t, log.all(), 1)
		assert.Contains(t, log.all()[0], "no rollback")
	})
}

// Guarantee P7.
func TestKeysThatCannotBeLoadedDoNotFloodTheLogAndAreCountedAtTheEnd(t *testing.T) {
	logged(t, executor.Config{}, func(t *testing.T, e *executor.Executor, log *logbook) {
		d, err := executor.NewDirectory(e, executor.DirectoryConfig[int]{
			Init: func(context.Context, string, *executor.Actor[int]) (*int, error) { return nil, io.ErrClosedPipe },
		})
		require.NoError(t, err)
		for key := range 100 {
			require.ErrorIs(t, errOf(executor.AskKey(d, strconv.Itoa(key), read).Await(bg)), io.ErrClosedPipe)
		}
		require.NoError(t, e.Shutdown(bg))
		require.Len(t, log.all(), 11)
		assert.Contains(t, log.all()[10], "left_out=90")
	})
}

// Guarantee P7.
func TestABareEOFIsAFailureUnlessAQueueHasEnded(t *testing.T) {
	hangUp := func(context.Context) (int, error) { return 0, io.EOF }
	blocked := func(ctx context.Context) (int, error) { return executor.Block(ctx, hangUp) }
	for name, start := range map[string]func(context.Context, executor.Service, func(context.Context) (int, error)) *promise.Future[int]{
		"Async": executor.Async[int], "Go": executor.Go[int],
	} {
		var log logbook
		bubble(t, executor.Config{Logger: log.logger()}, func(t *testing.T, e *executor.Executor) {
			q, err := executor.NewQueue[int](e, 1)
			require.NoError(t, err)
			start(bg, e, q.Take)
			synctest.Wait()
			q.Close()
			start(bg, e, q.Take)
			synctest.Wait()
			start(bg, e, blocked)
			require.NoError(t, e.Shutdown(bg))
		})
		require.Len(t, log.all(), 1, name)
		assert.Regexp(t, `HasEnded.func2.*error=EOF`, log.all()[0], name)
	}
}

// Guarantee P7.
func TestTheEndOfAQueueDoesNotExcuseALaterEOF(t *testing.T) {
	var log logbook
	bubble(t, executor.Config{Logger: log.logger()}, func(t *testing.T, e *executor.Executor) {
		q, err := executor.NewQueue[int](e, 1)
		require.NoError(t, err)
		q.Close()
		executor.Async(bg, e, func(ctx context.Context) (int, error) {
			assert.ErrorIs(t, errOf(q.Take(ctx)), io.EOF)
			return executor.Block(ctx, func(context.Context) (int, error) { return 0, io.EOF })
		})
		require.NoError(t, e.Shutdown(bg))
	})
	assert.Len(t, log.all(), 1)
}
