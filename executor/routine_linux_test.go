package executor_test

import (
	"context"
	"iter"
	"runtime"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/eddy/eddy/executor"
	"github.com/eddy/eddy/promise"
)

// Guarantees R1 and R5.
func TestARoutineKeepsItsThreadThroughGoexitsAndItsOwnUnwinding(t *testing.T) {
	bubble(t, executor.Config{OnPanic: func(error) {}}, func(t *testing.T, e *executor.Executor) {
		tid := on(t, e, unix.Gettid)
		threads := map[int]int{}
		note := func() { threads[unix.Gettid()]++ }
		spawn(e, func(ctx context.Context) error {
			defer note()
			for {
				func() {
					defer func() { _ = recover() }()
					note()
					_ = sleep(ctx, e, time.Second)
				}()
			}
		})
		for range 100 {
			require.NoError(t, e.Execute(runtime.Goexit))
			spawn(e, func(context.Context) error {
				defer note()
				runtime.Goexit()
				return nil
			})
			require.NoError(t, e.Execute(note))
			pass(time.Second)
		}
		value(t, e.ShutdownNow())
		assert.Len(t, threads, 1)
		assert.Greater(t, threads[tid], 300)
	})
}

func TestRunUsesTheCallersThreadAndLeavesItAsItWas(t *testing.T) {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	tid := unix.Gettid()
	name := threadName(tid)
	e := newExecutor(t, executor.Config{Manual: true, Name: "gui"})
	f := executor.Async(t.Context(), e, func(ctx context.Context) (int, error) {
		e.ShutdownGracefully(0, time.Minute)
		err := sleep(ctx, e, time.Millisecond)
		return unix.Gettid(), err
	})
	require.NoError(t, errOf(e.Run()))
	assert.Equal(t, tid, value(t, f))
	assert.Equal(t, name, threadName(tid))
	assert.NoError(t, errOf(executor.Submit(newExecutor(t, executor.Config{}), one).Await(t.Context())), "it may block again")
}

// Guarantee R2.
func TestAWaitInsideARoutinesOwnPullSuspendsTheRoutine(t *testing.T) {
	bubble(t, executor.Config{}, func(t *testing.T, e *executor.Executor) {
		p := promise.New[int](e)
		f := executor.Async(t.Context(), e, func(ctx context.Context) (int, error) {
			next, stop := iter.Pull2(func(yield func(int, error) bool) { yield(p.Future().Await(ctx)) })
			defer stop()
			v, err, _ := next()
			assert.True(t, e.InLoop())
			return v, err
		})
		synctest.Wait()
		assert.True(t, on(t, e, func() bool { return p.Resolve(7) }))
		assert.Equal(t, 7, value(t, f))
	})
}
