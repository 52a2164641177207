package executor_test

import (
	"context"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/eddy/eddy/executor"
	"github.com/eddy/eddy/promise"
)

// The runtime gives the record of a routine that has ended to the next goroutine, and each stop of the world is a chance
// for that one to run before the executor does.
//
// Guarantee E8.
func TestInLoopIsFalseOnAGoroutineThatTakesOverARoutinesRecord(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(8))
	var over atomic.Bool
	var mistakes atomic.Int64
	executors := make([]*executor.Executor, 8)
	for i := range executors {
		executors[i] = newExecutor(t, executor.Config{Unlocked: true})
	}
	askAllBut := func(own *executor.Executor) {
		for _, e := range executors {
			if e != own && e.InLoop() {
				mistakes.Add(1)
			}
		}
	}
	for _, e := range executors {
		var next func(context.Context) error
		next = func(ctx context.Context) error {
			askAllBut(e)
			if !over.Load() {
				spawn(e, next)
			}
			return ctx.Err()
		}
		spawn(e, next)
	}
	var strangers sync.WaitGroup
	for range *identityRounds {
		strangers.Go(func() { askAllBut(nil) })
		runtime.ReadMemStats(new(runtime.MemStats))
	}
	over.Store(true)
	strangers.Wait()
	assert.Zero(t, mistakes.Load())
}

// Guarantee R5.
func TestAGoexitLeavesNoRuleOnThreadLocksOnceTheLastRoutineHasEnded(t *testing.T) {
	for _, manual := range []bool{false, true} {
		e := newExecutor(t, executor.Config{Manual: manual, OnPanic: ignorePanic})
		var running sync.WaitGroup
		if manual {
			running.Go(func() { _, _ = e.Run() })
		}
		gate := promise.New[int](e)
		routine := executor.Async(t.Context(), e, gate.Future().Await)
		require.NoError(t, e.Execute(runtime.Goexit))
		require.NoError(t, e.Execute(func() {
			gate.Resolve(7)
			e.Dispatch(runtime.LockOSThread) // the very next task after the routine's last
			e.Dispatch(runtime.Goexit)
		}))
		assert.Equal(t, 7, value(t, routine))
		require.NoError(t, e.Shutdown(t.Context()))
		running.Wait()
	}
}

// Guarantee E5.
func TestTheReportOfAGoexitDoesNotGrowWithThoseBeforeIt(t *testing.T) {
	var frames journal[int]
	e := newExecutor(t, executor.Config{Manual: true, OnPanic: func(err error) {
		var fault *promise.PanicError
		if assert.ErrorAs(t, err, &fault) {
			frames.add(strings.Count(string(fault.Stack), "\n\t"))
		}
	}})
	for range 200 {
		require.NoError(t, e.Execute(runtime.Goexit))
	}
	go func() { _, _ = e.Run() }()
	require.NoError(t, e.Shutdown(t.Context()))
	assert.Equal(t, frames.all()[10], frames.all()[199])
	assert.Less(t, frames.all()[199], 100, "debug.Stack would show 100, and walk the rest")
}
