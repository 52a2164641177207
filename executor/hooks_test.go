package executor_test

import (
	"context"
	"runtime"
	"strconv"
	"testing"
	"testing/synctest"
	"time"
	"weak"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/eddy/eddy/executor"
	"github.com/eddy/eddy/scheduled"
)

// A stopLog makes things that each take a second to stop, and notes when they have.
type stopLog struct {
	journal[string]
	t     *testing.T
	start time.Time
}

func newStopLog(t *testing.T) *stopLog { return &stopLog{t: t, start: time.Now()} }

func (l *stopLog) stop(ctx context.Context, e *executor.Executor, name string) error {
	err := sleep(ctx, e, time.Second)
	l.add(stamp(name, l.start))
	return err
}

func (l *stopLog) hook(e *executor.Executor, name string) (remove func()) {
	remove, err := e.OnStop(func(ctx context.Context) error { return l.stop(ctx, e, name) })
	require.NoError(l.t, err)
	return remove
}

func (l *stopLog) actor(e *executor.Executor, name string) *counter {
	return executor.NewActorAsync(e, func(context.Context, *counter) (*int, error) { return new(int), nil },
		func(ctx context.Context, _ *int, _ error) error { return l.stop(ctx, e, name) }, executor.ActorConfig{})
}

func (l *stopLog) directory(e *executor.Executor) *executor.Directory[int] {
	d, err := executor.NewDirectory(e, executor.DirectoryConfig[int]{
		Init:   func(context.Context, string, *counter) (*int, error) { return new(int), nil },
		OnStop: func(ctx context.Context, key string, _ *int, _ error) error { return l.stop(ctx, e, key) },
	})
	require.NoError(l.t, err)
	return d
}

// Guarantee S11.
func TestWhatWasMadeLaterStopsFirstWhateverItsKindOrExecutor(t *testing.T) {
	bubble(t, executor.Config{}, func(t *testing.T, e *executor.Executor) {
		log, other := newStopLog(t), newExecutor(t, executor.Config{})
		log.hook(e, "database")
		require.NoError(t, other.OnQuiet(func() { log.add(stamp("quiet", log.start)) }))
		d := log.directory(e)
		log.hook(other, "removed")()
		log.actor(e, "actor")
		log.actor(other, "actor")
		log.hook(other, "server")
		require.NoError(t, d.Tell("key", increment)) // its place is the directory's
		require.NoError(t, d.Tell("key2", increment))

		require.NoError(t, executor.ShutdownTogether(10*time.Second, time.Hour, e, other))
		assert.Zero(t, terminatesAfter(t, e, 24*time.Second), "there is a quiet period before the first and after the last")
		assert.Equal(t, []string{
			"server at 11s", "actor at 12s", "actor at 12s", "key at 13s", "key2 at 13s", "quiet at 13s", "database at 14s",
		}, log.all())
	})
}

// Guarantees B2, S11.
func TestAHookCanUseWhatWasThereBeforeIt(t *testing.T) {
	for _, neverQuiet := range []bool{false, true} {
		bubble(t, executor.Config{Logger: silent}, func(t *testing.T, e *executor.Executor) {
			var saved journal[string]
			store := saver(e, &saved, nil, executor.ActorConfig{Name: "store"})
			b, err := executor.NewBatcher(e, executor.BatcherConfig{}, func(ctx context.Context, _ []int) error {
				require.NoError(t, sleep(ctx, e, time.Second))
				return store.Tell(increment)
			})
			require.NoError(t, err)
			executor.NewActorAsync(e, func(context.Context, *counter) (*int, error) { return new(int), nil },
				func(ctx context.Context, _ *int, _ error) error {
					b.Add(ctx, 1)
					return nil
				}, executor.ActorConfig{})
			want := "store 1 (<nil>) at 2s"
			if neverQuiet {
				mustHold(t, e)
				want = "store 1 (<nil>) at 32s"
			}
			assert.Equal(t, neverQuiet, reportOf(t, e.ShutdownGracefully(0, time.Minute)).TimedOut)
			assert.Equal(t, []string{want}, saved.all())
		})
	}
}

// Guarantees A8, S11.
func TestAnOwnedActorStopsInItsOwnersTurn(t *testing.T) {
	bubble(t, executor.Config{}, func(t *testing.T, e *executor.Executor) {
		log := newStopLog(t)
		owner := log.actor(e, "owner")
		log.hook(e, "between")
		middle := newCounter(e, executor.ActorConfig{})
		require.NoError(t, executor.Own(middle, log.actor(e, "child"), nil))
		require.NoError(t, executor.Own(owner, middle, nil))
		require.NoError(t, e.Shutdown(t.Context()))
		assert.Equal(t, []string{"between at 1s", "child at 2s", "owner at 3s"}, log.all())
	})
}

// Guarantee S11.
func TestAnOwnerWithNoHookOutlivesItsChild(t *testing.T) {
	bubble(t, executor.Config{}, func(t *testing.T, e *executor.Executor) {
		log, owner := newStopLog(t), newCounter(e, executor.ActorConfig{})
		require.NoError(t, errOf(e.OnStop(func(context.Context) error { return owner.Tell(increment) })))
		require.NoError(t, executor.Own(owner, log.actor(e, "child"), nil))
		require.NoError(t, e.Shutdown(t.Context()))
		assert.Len(t, log.all(), 1)
	})
}

// Guarantees S10, S11.
func TestHooksThatFinishInTimeAreNoTimeoutThoughTheyLeaveNoQuietPeriod(t *testing.T) {
	for _, timeout := range []time.Duration{3 * time.Second, 4500 * time.Millisecond} {
		bubble(t, executor.Config{}, func(t *testing.T, e *executor.Executor) {
			newStopLog(t).hook(e, "hook")
			assert.Zero(t, value(t, e.ShutdownGracefully(2*time.Second, timeout)))
		})
	}
}

// Guarantee S11.
func TestAHookWaitsForWhatTheLastOneStartedAlsoPastHalfway(t *testing.T) {
	bubble(t, executor.Config{}, func(t *testing.T, e *executor.Executor) {
		log := newStopLog(t)
		require.NoError(t, e.OnQuiet(func() { log.add("closed") }))
		require.NoError(t, e.OnQuiet(func() { spawn(e, func(ctx context.Context) error { return log.stop(ctx, e, "written") }) }))
		require.NoError(t, errOf(e.OnStop(func(ctx context.Context) error { return sleep(ctx, e, 40*time.Second) })))
		assert.Zero(t, value(t, e.ShutdownGracefully(0, time.Minute)))
		assert.Equal(t, []string{"written at 41s", "closed"}, log.all())
	})
}

// Guarantees S10, S11.
func TestAQuietHookThatDoesNotReturnFailsTheShutdown(t *testing.T) {
	for _, fault := range faults {
		bubble(t, executor.Config{OnPanic: ignorePanic}, func(t *testing.T, e *executor.Executor) {
			require.NoError(t, e.OnQuiet(fault.raise))
			assert.ErrorIs(t, e.Shutdown(t.Context()), executor.ErrCutShort)
		})
	}
}

// Guarantee S11.
func TestWorkThatKeepsComingDoesNotStarveAnEarlierHook(t *testing.T) {
	for name, prepare := range map[string]func(*stopLog, *executor.Executor) (bring func()){
		"actors": func(log *stopLog, e *executor.Executor) func() { return func() { log.actor(e, "actor") } },
		"keys": func(log *stopLog, e *executor.Executor) func() {
			d, n := log.directory(e), 0
			return func() {
				n++
				_ = d.Tell(strconv.Itoa(n), increment) // refused only at the end
			}
		},
		"items": func(log *stopLog, e *executor.Executor) func() {
			b, _ := newBatcher(log.t, e, executor.BatcherConfig{})
			return func() { b.Add(context.Background(), 0) }
		},
	} {
		t.Run(name, func(t *testing.T) {
			bubble(t, executor.Config{Logger: silent}, func(t *testing.T, e *executor.Executor) {
				first := newStopLog(t)
				first.hook(e, "first")
				require.NoError(t, errOf(e.ScheduleAtFixedRate(0, 300*time.Millisecond, prepare(newStopLog(t), e), scheduled.UntilClosed())))
				mustHold(t, e)
				e.ShutdownGracefully(0, time.Minute)
				pass(29 * time.Second)
				assert.Empty(t, first.all())
				pass(7 * time.Second)
				assert.Len(t, first.all(), 1)
			})
		})
	}
}

// Guarantees S10, S11.
func TestAHookThatFailsFailsTheShutdownAndSparesTheOthers(t *testing.T) {
	for name, fail := range map[string]func(context.Context) error{
		"error": func(context.Context) error { return errBoom },
		"panic": func(context.Context) error { panic(errBoom) },
	} {
		t.Run(name, func(t *testing.T) {
			bubble(t, executor.Config{Logger: silent}, func(t *testing.T, e *executor.Executor) {
				log := newStopLog(t)
				log.hook(e, "earlier")
				require.NoError(t, errOf(e.OnStop(fail)))
				err := e.Shutdown(t.Context())
				require.ErrorIs(t, err, errBoom)
				require.ErrorIs(t, err, executor.ErrCutShort)
				assert.ErrorContains(t, err, "stop hook github.com/eddy/eddy/executor_test.TestAHookThatFails")
				assert.Equal(t, []string{"earlier at 1s"}, log.all())
			})
		})
	}
}

// Guarantee S11.
func TestWithNoTimeLeftEveryHookStillRunsInOrderBeforeTerminated(t *testing.T) {
	bubble(t, executor.Config{Logger: silent}, func(t *testing.T, e *executor.Executor) {
		var order journal[int]
		for i := range 100 {
			require.NoError(t, errOf(e.OnStop(func(ctx context.Context) error {
				assert.ErrorIs(t, context.Cause(ctx), executor.ErrShutdown)
				assert.Less(t, e.State(), executor.Terminated)
				order.add(99 - i)
				return nil
			})))
		}
		assert.Zero(t, value(t, e.ShutdownNow()))
		assert.Equal(t, upTo(100), order.all())

		remove, err := e.OnStop(func(context.Context) error { return errBoom })
		require.ErrorIs(t, err, executor.ErrShutdown)
		remove()
		assert.ErrorContains(t, errOf(e.OnStop(nil)), "hook is nil")
	})
}

// Guarantee S11.
func TestToRemoveAHookThatHasBegunDoesNotEndItsStep(t *testing.T) {
	bubble(t, executor.Config{Logger: silent}, func(t *testing.T, e *executor.Executor) {
		log := newStopLog(t)
		log.hook(e, "earlier")
		remove := log.hook(e, "later")
		mustHold(t, e)
		e.ShutdownGracefully(0, time.Minute)
		pass(30*time.Second + time.Millisecond)
		remove()
		reportOf(t, e.Terminated())
		assert.Equal(t, []string{"later at 31s", "earlier at 32s"}, log.all())
	})
}

// Guarantee P6.
func TestABatcherWithNoItemsIsCollected(t *testing.T) {
	bubble(t, executor.Config{}, func(t *testing.T, e *executor.Executor) {
		b, _ := newBatcher(t, e, executor.BatcherConfig{})
		value(t, b.Add(t.Context(), 1))
		pointer := weak.Make(b)
		synctest.Wait()
		runtime.GC()
		assert.Nil(t, pointer.Value())
	})
}

// Guarantees B2, S1.
func TestASecondCallDoesNotOvertakeTheNewsOfTheFirst(t *testing.T) {
	for range 20 {
		e, other := newExecutor(t, executor.Config{}), newExecutor(t, executor.Config{})
		last := make(chan error, 1)
		futureOf(e.ScheduleAtFixedRate(time.Hour, time.Hour, nothing)).OnComplete(func(struct{}, error) { last <- e.Execute(nothing) })
		serving, cancel := executor.UntilShutdown(t.Context(), e)
		defer cancel()
		context.AfterFunc(serving, func() { assert.NoError(t, executor.ShutdownTogether(0, time.Minute, e, other)) })
		for range 5000 { // they make the first call last
			_, cancel := executor.UntilShutdown(context.Background(), e)
			defer cancel()
		}
		value(t, e.ShutdownGracefully(0, time.Minute))
		assert.NoError(t, <-last)
		value(t, other.Terminated())
	}
}
