package executor_test

import (
	"context"
	"errors"
	"iter"
	"runtime"
	"sync"
	"testing"
	"testing/synctest"
	"time"
	"weak"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/eddy/eddy/executor"
	"github.com/eddy/eddy/promise"
	"github.com/eddy/eddy/scheduled"
)

// spawn starts a routine that has no value.
func spawn(e *executor.Executor, fn func(ctx context.Context) error) *promise.Future[struct{}] {
	return executor.Async(context.Background(), e, func(ctx context.Context) (struct{}, error) { return struct{}{}, fn(ctx) })
}

// sleep suspends a routine of e for d.
func sleep(ctx context.Context, e *executor.Executor, d time.Duration) error {
	return errOf(scheduled.Sleep(e, d).Await(ctx))
}

// lockedOrNot runs body in a bubble with a locked executor, and in another with an unlocked one.
func lockedOrNot(t *testing.T, cfg executor.Config, body func(t *testing.T, e *executor.Executor)) {
	t.Helper()
	t.Run("locked", func(t *testing.T) { bubble(t, cfg, body) })
	cfg.Unlocked = true
	t.Run("unlocked", func(t *testing.T) { bubble(t, cfg, body) })
}

// Guarantee R1.
func TestARoutineStartsAsATaskAndResumesAsAListener(t *testing.T) {
	lockedOrNot(t, executor.Config{}, func(t *testing.T, e *executor.Executor) {
		var log journal[string]
		p := promise.New[int](e)
		release := occupy(t, e)
		require.NoError(t, e.Execute(log.task("earlier task")))
		p.Future().OnComplete(func(int, error) { log.add("earlier listener") })
		f := executor.Async(t.Context(), e, func(ctx context.Context) (int, error) {
			log.add("start")
			defer log.add("resumed")
			return p.Future().Await(ctx)
		})
		require.NoError(t, e.Execute(func() {
			p.Future().OnComplete(func(int, error) { log.add("later listener") })
			p.Resolve(7)
			assert.NoError(t, e.Execute(log.task("later task")))
			log.add("resolved")
		}))
		release()

		assert.Equal(t, 7, value(t, f))
		assert.Equal(t, []string{
			"earlier task", "start", "resolved", "earlier listener", "resumed", "later listener", "later task",
		}, log.settled())
	})
}

// Guarantees R1 and E8.
func TestRoutinesShareTheExecutorsStateWithNoLock(t *testing.T) {
	for _, unlocked := range []bool{false, true} {
		e, other := newExecutor(t, executor.Config{Unlocked: unlocked}), newExecutor(t, executor.Config{})
		count := 0
		var routines []*promise.Future[struct{}]
		for range 20 {
			routines = append(routines, spawn(e, func(ctx context.Context) error {
				for range 50 {
					count++
					inLoop, err := executor.Submit(other, func() (bool, error) { return e.InLoop(), nil }).Await(ctx)
					if err != nil || inLoop || !e.InLoop() || other.InLoop() {
						return errors.Join(err, errors.New("InLoop is wrong"))
					}
					assert.NoError(t, e.Execute(func() { count++ }))
				}
				return nil
			}))
		}
		value(t, promise.All(e, routines...))
		assert.Equal(t, 2000, on(t, e, func() int { return count }))
		assert.True(t, on(t, e, e.InLoop))
		assert.False(t, e.InLoop())
	}
}

// Guarantee R1.
func TestARoutineDoesNotGiveWayForAFutureThatIsComplete(t *testing.T) {
	bubble(t, executor.Config{}, func(t *testing.T, e *executor.Executor) {
		var log journal[string]
		value(t, spawn(e, func(ctx context.Context) error {
			assert.NoError(t, e.Execute(log.task("task")))
			defer log.add("routine")
			return errOf(promise.Resolved(e, 1).Await(ctx))
		}))
		assert.Equal(t, []string{"routine", "task"}, log.settled())
	})
}

// Guarantees R2 and P4.
func TestOtherCallbacksStillCannotWaitWhileARoutineIsSuspended(t *testing.T) {
	bubble(t, executor.Config{}, func(t *testing.T, e *executor.Executor) {
		never := promise.New[int](e).Future()
		spawn(e, func(ctx context.Context) error { return errOf(never.Await(ctx)) })
		sc := executor.NewScope(t.Context(), e, 0)
		sc.Async(executor.WaitDone)
		for name, wait := range map[string]func() error{
			"Await":    func() error { return errOf(never.Await(t.Context())) },
			"Yield":    func() error { return executor.Yield(t.Context()) },
			"WaitDone": func() error { return executor.WaitDone(t.Context()) },
			"Wait":     sc.Wait,
			"Receive": func() error {
				_, _, err := executor.Receive(t.Context(), make(chan int))
				return err
			},
		} {
			assert.ErrorIs(t, on(t, e, wait), promise.ErrWouldBlock, name)
		}
	})
}

// Guarantee R2.
func TestAWaitThatItsContextEndsLeavesTheFutureAlone(t *testing.T) {
	lockedOrNot(t, executor.Config{}, func(t *testing.T, e *executor.Executor) {
		start, p := time.Now(), promise.New[int](e)
		var log journal[string]
		f := executor.Async(t.Context(), e, func(ctx context.Context) (int, error) {
			for range 2 {
				limited, cancel := context.WithTimeout(ctx, time.Second)
				assert.ErrorIs(t, errOf(p.Future().Await(limited)), context.DeadlineExceeded)
				assert.ErrorIs(t, errOf(p.Future().Await(limited)), context.DeadlineExceeded)
				log.add(stamp("gave up", start))
				cancel()
			}
			return p.Future().Await(ctx)
		})
		pass(time.Minute)
		assert.Equal(t, []string{"gave up at 1s", "gave up at 2s"}, log.all())
		assert.True(t, p.Resolve(7))
		assert.Equal(t, 7, value(t, f))
	})
}

// Guarantee R2.
func TestTheContextOfAnEarlierWaitDoesNotEndALaterOne(t *testing.T) {
	bubble(t, executor.Config{}, func(t *testing.T, e *executor.Executor) {
		start := time.Now()
		value(t, spawn(e, func(ctx context.Context) error {
			limited, cancel := context.WithTimeout(ctx, 2*time.Second)
			defer cancel()
			return errors.Join(sleep(limited, e, time.Second), sleep(ctx, e, time.Minute))
		}))
		assert.Equal(t, time.Minute+time.Second, time.Since(start))
	})
}

// Guarantee R2.
func TestARoutineHearsItsTimeoutWhileTheOtherExecutorIsStuck(t *testing.T) {
	bubble(t, executor.Config{}, func(t *testing.T, e *executor.Executor) {
		stuck := newExecutor(t, executor.Config{})
		occupy(t, stuck)
		start, p := time.Now(), promise.New[int](stuck)
		time.AfterFunc(time.Minute, func() { p.Resolve(7) })
		f := executor.Async(t.Context(), e, func(ctx context.Context) (int, error) {
			limited, cancel := scheduled.WithTimeout(ctx, e, time.Second)
			defer cancel()
			assert.ErrorIs(t, errOf(executor.Submit(stuck, one).Await(limited)), context.DeadlineExceeded)
			assert.Equal(t, time.Second, time.Since(start))
			return p.Future().Await(ctx)
		})
		assert.Equal(t, 7, value(t, f))
	})
}

// Guarantee R2.
func TestARoutineWaitsForBlockingWorkAndForAnotherExecutorsShutdown(t *testing.T) {
	bubble(t, executor.Config{}, func(t *testing.T, e *executor.Executor) {
		start, other := time.Now(), newExecutor(t, executor.Config{})
		pool, err := executor.NewPool(executor.PoolConfig{MaxRunning: 1})
		require.NoError(t, err)
		block := func(context.Context) (int, error) {
			time.Sleep(time.Second)
			return 1, nil
		}
		var log journal[string]
		f := spawn(e, func(ctx context.Context) error {
			assert.NoError(t, errOf(executor.Go(ctx, e, block).Await(ctx)))
			assert.NoError(t, errOf(executor.GoIn(ctx, e, pool, block).Await(ctx)))
			executor.Go(ctx, other, block)
			assert.NoError(t, other.Shutdown(ctx))
			log.add(stamp(other.State().String(), start))
			return e.Shutdown(ctx)
		})
		pass(1500 * time.Millisecond)
		require.NoError(t, e.Execute(func() { log.add(stamp("task", start)) }))
		assert.ErrorIs(t, failure(f), promise.ErrWouldBlock, "its own shutdown would wait for it")
		assert.Equal(t, []string{"task at 1.5s", executor.Terminated.String() + " at 3s"}, log.all())
		assert.Zero(t, terminatesAfter(t, e, 0))
	})
}

// Guarantee R3.
func TestCancelEndsTheContextAndTheFutureWaitsForDeferredCalls(t *testing.T) {
	lockedOrNot(t, executor.Config{}, func(t *testing.T, e *executor.Executor) {
		start := time.Now()
		f := spawn(e, func(ctx context.Context) error {
			defer func() { assert.NoError(t, sleep(context.WithoutCancel(ctx), e, time.Second)) }()
			return sleep(ctx, e, time.Hour)
		})
		pass(time.Minute)
		assert.False(t, f.Cancel())
		assert.ErrorIs(t, failure(f), promise.ErrCanceled)
		assert.Equal(t, time.Minute+time.Second, time.Since(start))
	})
}

// Guarantee R3.
func TestACanceledRoutineMayStillSucceed(t *testing.T) {
	bubble(t, executor.Config{}, func(t *testing.T, e *executor.Executor) {
		f := executor.Async(t.Context(), e, func(ctx context.Context) (error, error) {
			return executor.WaitDone(ctx), nil
		})
		synctest.Wait()
		f.Cancel()
		assert.ErrorIs(t, value(t, f), context.Canceled)
	})
}

// Guarantee R3.
func TestTheCallersContextEndsTheRoutinesWhichEndsWithIt(t *testing.T) {
	bubble(t, executor.Config{}, func(t *testing.T, e *executor.Executor) {
		type key struct{}
		parent, cancel := context.WithTimeout(context.WithValue(t.Context(), key{}, "kept"), time.Second)
		defer cancel()
		f := executor.Async(parent, e, func(ctx context.Context) (int, error) {
			assert.Equal(t, "kept", ctx.Value(key{}))
			return 0, executor.WaitDone(ctx)
		})
		assert.ErrorIs(t, failure(f), context.DeadlineExceeded)

		ctx := value(t, executor.Async(t.Context(), e, func(ctx context.Context) (context.Context, error) { return ctx, ctx.Err() }))
		synctest.Wait()
		assert.Error(t, ctx.Err())
	})
}

// Guarantees R1, P5 and E4.
func TestARoutineThatIsCanceledRefusedOrDroppedNeverStarts(t *testing.T) {
	bubble(t, executor.Config{MaxPending: 2}, func(t *testing.T, e *executor.Executor) {
		never := func(context.Context) error { return assert.AnError }
		release := occupy(t, e)
		canceled, ran := spawn(e, never), spawn(e, executor.Yield)
		assert.ErrorIs(t, failure(spawn(e, never)), executor.ErrQueueFull)
		assert.True(t, canceled.Cancel())
		release()
		assert.ErrorIs(t, failure(canceled), promise.ErrCanceled)
		value(t, ran)

		release = occupy(t, e)
		dropped := spawn(e, never)
		e.ShutdownNow()
		release()
		assert.ErrorIs(t, failure(dropped), executor.ErrShutdown)
		assert.Equal(t, executor.Report{Dropped: 1}, value(t, e.Terminated()))
		assert.ErrorIs(t, failure(spawn(e, never)), executor.ErrShutdown)
	})
}

// Guarantee E4.
func TestAFullQueueDoesNotKeepARoutineFromResuming(t *testing.T) {
	bubble(t, executor.Config{MaxPending: 1}, func(t *testing.T, e *executor.Executor) {
		p := promise.New[int](e)
		f := executor.Async(t.Context(), e, p.Future().Await)
		synctest.Wait()
		release := occupy(t, e)
		require.NoError(t, e.Execute(nothing))
		p.Resolve(7)
		assert.Equal(t, 1, e.Stats().Pending)
		release()
		assert.Equal(t, 7, value(t, f))
	})
}

// Guarantee R5.
func TestAFaultInARoutineFailsThatRoutineOnly(t *testing.T) {
	for _, fault := range faults {
		t.Run(fault.name, func(t *testing.T) {
			var reported journal[error]
			lockedOrNot(t, executor.Config{OnPanic: reported.add}, func(t *testing.T, e *executor.Executor) {
				before, deferred := len(reported.all()), false
				bystander := spawn(e, func(ctx context.Context) error { return sleep(ctx, e, time.Minute) })
				err := failure(spawn(e, func(ctx context.Context) error {
					defer func() { deferred = sleep(ctx, e, time.Second) == nil }()
					assert.NoError(t, executor.Yield(ctx))
					fault.raise()
					return nil
				}))
				var panicked *promise.PanicError
				require.ErrorAs(t, err, &panicked)
				assert.Equal(t, any(fault.value), panicked.Value)
				assert.Contains(t, string(panicked.Stack), "TestAFaultInARoutineFailsThatRoutineOnly")
				assert.True(t, deferred)
				assert.Equal(t, []error{err}, reported.all()[before:])
				value(t, bystander)
				assert.Zero(t, e.Stats().Routines)
			})
		})
	}
}

// Guarantee R5.
func TestAGoexitInAnyCallbackSparesSuspendedRoutines(t *testing.T) {
	for kind, callback := range callbacks {
		t.Run(kind, func(t *testing.T) {
			lockedOrNot(t, executor.Config{OnPanic: func(error) {}}, func(t *testing.T, e *executor.Executor) {
				f := spawn(e, func(ctx context.Context) error { return sleep(ctx, e, time.Minute) })
				for range 3 {
					synctest.Wait()
					callback(e, runtime.Goexit)
				}
				value(t, f)
				assert.True(t, on(t, e, e.InLoop))
				assert.Zero(t, value(t, e.ShutdownGracefully(0, time.Hour)).Abandoned)
			})
		})
	}
}

// Guarantee R5.
func TestARoutineFailsEvenIfOnPanicEndsTheGoroutine(t *testing.T) {
	var log logbook
	lockedOrNot(t, executor.Config{OnPanic: func(error) { runtime.Goexit() }, Logger: log.logger()}, func(t *testing.T, e *executor.Executor) {
		bystander := spawn(e, func(ctx context.Context) error { return sleep(ctx, e, time.Minute) })
		assert.ErrorIs(t, failure(spawn(e, func(context.Context) error { panic(errBoom) })), errBoom)
		value(t, bystander)
	})
}

func TestARoutineWaitsInsideAnIteratorAndLocksItsThreadBetweenWaits(t *testing.T) {
	lockedOrNot(t, executor.Config{}, func(t *testing.T, e *executor.Executor) {
		f := executor.Async(t.Context(), e, func(ctx context.Context) (sum int, _ error) {
			var slowly iter.Seq[int] = func(yield func(int) bool) {
				for i := 1; sleep(ctx, e, time.Second) == nil && yield(i); i++ {
					runtime.LockOSThread()
					runtime.UnlockOSThread()
				}
			}
			for i := range slowly {
				if sum += i; i == 4 {
					break
				}
			}
			return sum, nil
		})
		assert.Equal(t, 10, value(t, f))
	})
}

func TestAProgramWithNoRoutinesMayDoAnythingToItsThread(t *testing.T) {
	for _, manual := range []bool{false, true} {
		e := newExecutor(t, executor.Config{Manual: manual, OnPanic: func(error) {}})
		var running sync.WaitGroup
		if manual {
			running.Go(func() { assert.NoError(t, errOf(e.Run())) })
		}
		for _, task := range []func(){
			runtime.LockOSThread, runtime.Goexit, runtime.UnlockOSThread, runtime.UnlockOSThread, runtime.Goexit, runtime.LockOSThread,
		} {
			require.NoError(t, e.Execute(task))
			assert.True(t, on(t, e, e.InLoop))
		}
		require.NoError(t, e.Shutdown(t.Context()))
		running.Wait()
	}
}

// Guarantee P6.
func TestARoutineThatHasEndedKeepsNothingAlive(t *testing.T) {
	bubble(t, executor.Config{}, func(t *testing.T, e *executor.Executor) {
		type key struct{}
		never := promise.New[int](e).Future()
		captured, inContext := new([64]byte), new([64]byte)
		pointers := []weak.Pointer[[64]byte]{weak.Make(captured), weak.Make(inContext)}
		f := executor.Async(context.WithValue(t.Context(), key{}, inContext), e, func(ctx context.Context) (int, error) {
			defer runtime.KeepAlive(captured)
			limited, cancel := context.WithTimeout(ctx, time.Second)
			defer cancel()
			return never.Await(limited)
		})
		require.ErrorIs(t, failure(f), context.DeadlineExceeded)
		synctest.Wait()
		runtime.GC()
		assert.Nil(t, pointers[0].Value())
		assert.Nil(t, pointers[1].Value())
		runtime.KeepAlive(f)
		runtime.KeepAlive(never)
	})
}

func TestStatsCountRoutinesAndHolds(t *testing.T) {
	bubble(t, executor.Config{}, func(t *testing.T, e *executor.Executor) {
		counts := func() [2]int {
			synctest.Wait()
			return [2]int{e.Stats().Routines, e.Stats().Holds}
		}
		first := spawn(e, executor.WaitDone)
		spawn(e, executor.WaitDone)
		executor.HoldFor(e, first)
		assert.Equal(t, [2]int{2, 1}, counts())
		first.Cancel()
		assert.Equal(t, [2]int{1, 0}, counts())
	})
}

func TestAStallInARoutineIsReportedWithTheRoutinesStack(t *testing.T) {
	watched(t, func(t *testing.T, e *executor.Executor, log *logbook) {
		spawn(e, executor.WaitDone)
		for i := range 2 {
			f := spawn(e, func(ctx context.Context) error {
				defer stuckForAnHour()
				return sleep(ctx, e, time.Minute) // which is no stall
			})
			require.NoError(t, e.Execute(runtime.Goexit))
			value(t, f)
			require.Len(t, log.all(), i+1)
			assert.Regexp(t, `for=1s stack=.*stuckForAnHour`, log.all()[i])
			assert.NotContains(t, log.all()[i], "WaitDone")
		}
	})
}

func TestAsyncNamesAnArgumentThatIsNil(t *testing.T) {
	bubble(t, executor.Config{}, func(t *testing.T, e *executor.Executor) {
		fn := func(context.Context) (int, error) { return 1, nil }
		var none context.Context
		assert.ErrorContains(t, failure(executor.Async(none, e, fn)), "ctx is nil")
		assert.ErrorContains(t, failure(executor.Async(t.Context(), nil, fn)), "service is nil")
		assert.ErrorContains(t, failure(executor.Async[int](t.Context(), e, nil)), "fn is nil")
		assert.ErrorContains(t, executor.Yield(none), "ctx is nil")
		assert.ErrorContains(t, executor.WaitDone(none), "ctx is nil")
	})
}

// Guarantees E4, R3, R4.
func TestSpawnIsOutsideTheBoundAndIsRefusedOnlyOnceClosed(t *testing.T) {
	bubble(t, executor.Config{MaxPending: 1}, func(t *testing.T, e *executor.Executor) {
		release := occupy(t, e)
		require.NoError(t, e.Execute(nothing))
		failing := executor.Spawn(t.Context(), e, func(context.Context) error { return errBoom })
		skipped := executor.Spawn(t.Context(), e, func(context.Context) error { panic("it was canceled") })
		waiting := executor.Spawn(t.Context(), e, executor.WaitDone)
		assert.True(t, skipped.Cancel())
		assert.Equal(t, 1, e.Stats().Pending)
		release()
		assert.ErrorIs(t, failure(failing), errBoom)

		e.ShutdownGracefully(0, time.Hour)
		pass(time.Minute)
		assert.False(t, waiting.Cancel())
		assert.ErrorIs(t, failure(waiting), promise.ErrCanceled)
		assert.Zero(t, terminatesAfter(t, e, 0))
		assert.ErrorIs(t, failure(executor.Spawn(t.Context(), e, executor.WaitDone)), executor.ErrShutdown)
		assert.ErrorContains(t, failure(executor.Spawn(t.Context(), e, nil)), "fn is nil")
	})
}
