package executor_test

import (
	"bytes"
	"context"
	"runtime"
	"runtime/pprof"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/eddy/eddy/executor"
	"github.com/eddy/eddy/internal/core/goroutine"
	"github.com/eddy/eddy/promise"
)

func lockedToThread() bool {
	header, _, _ := bytes.Cut(goroutine.Stack(goroutine.Number()), []byte("\n"))
	return bytes.Contains(header, []byte("locked to thread"))
}

// Guarantee E1.
func TestEveryKindOfCallbackRunsOnOneGoroutineOneAtATime(t *testing.T) {
	bubble(t, executor.Config{}, func(t *testing.T, e *executor.Executor) {
		var goroutines journal[uint64]
		var inside atomic.Int32
		callback := func() {
			assert.EqualValues(t, 1, inside.Add(1))
			time.Sleep(time.Millisecond)
			goroutines.add(goroutine.Number())
			inside.Add(-1)
		}
		require.NoError(t, e.Execute(callback))
		require.NoError(t, e.AfterTurn(callback))
		require.NoError(t, errOf(e.Schedule(time.Millisecond, callback)))
		require.NoError(t, errOf(e.Schedule(time.Minute, callback)))
		require.NoError(t, e.OnShutdown(callback))
		promise.Resolved(e, 0).OnComplete(func(int, error) { callback() })
		pass(time.Hour)
		require.NoError(t, e.Shutdown(t.Context()))

		seen := goroutines.all()
		require.Len(t, seen, 6)
		assert.NotEqual(t, goroutine.Number(), seen[0])
		for _, number := range seen {
			assert.Equal(t, seen[0], number)
		}
	})
}

// Guarantee E1.
func TestGoroutineIsLockedToItsThreadUnlessUnlocked(t *testing.T) {
	assert.True(t, on(t, newExecutor(t, executor.Config{}), lockedToThread))
	assert.False(t, on(t, newExecutor(t, executor.Config{Unlocked: true}), lockedToThread))
}

// Guarantee E1.
func TestGoroutineStartsWithTheFirstWork(t *testing.T) {
	for name, work := range map[string]func(*executor.Executor){
		"task":     func(e *executor.Executor) { _ = e.Execute(nothing) },
		"timer":    func(e *executor.Executor) { _, _ = e.Schedule(time.Hour, nothing) },
		"listener": func(e *executor.Executor) { e.Dispatch(nothing) },
		"Go":       func(e *executor.Executor) { executor.Go(context.Background(), e, untilCanceled) },
	} {
		t.Run(name, func(t *testing.T) {
			var threads journal[string]
			bubble(t, executor.Config{OnThread: threads.task("started")}, func(t *testing.T, e *executor.Executor) {
				require.NoError(t, e.OnShutdown(nothing))
				pass(time.Hour)
				assert.Empty(t, threads.all())
				assert.Equal(t, executor.NotStarted, e.State())

				work(e)
				assert.Len(t, threads.settled(), 1)
				assert.Equal(t, executor.Running, e.State())
			})
		})
	}
}

// Guarantee E1.
func TestOnlyGoexitChangesTheGoroutine(t *testing.T) {
	var threads journal[string]
	e := newExecutor(t, executor.Config{OnPanic: func(error) {}, OnThread: threads.task("prepared")})
	first := on(t, e, goroutine.Number)

	require.NoError(t, e.Execute(func() { panic(errBoom) }))
	assert.Equal(t, first, on(t, e, goroutine.Number))
	assert.Len(t, threads.all(), 1)

	require.NoError(t, e.Execute(runtime.Goexit))
	assert.NotEqual(t, first, on(t, e, goroutine.Number))
	assert.True(t, on(t, e, lockedToThread))
	assert.True(t, on(t, e, e.InLoop))
	assert.Len(t, threads.all(), 2)
}

// Guarantee E8.
func TestInLoopIsTrueOnlyOnTheExecutorsOwnGoroutine(t *testing.T) {
	e, other := newExecutor(t, executor.Config{}), newExecutor(t, executor.Config{})
	assert.False(t, e.InLoop())
	assert.True(t, on(t, e, e.InLoop))
	assert.False(t, on(t, other, e.InLoop))
	assert.False(t, on(t, e, func() bool {
		child := make(chan bool)
		go func() { child <- e.InLoop() }()
		return <-child
	}))
	occupy(t, e)
	assert.False(t, e.InLoop())
}

// Guarantee E8.
func TestGoroutinesBornAfterTerminationAreNotInLoop(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1)) // one free list, so the runtime reuses the executor's record
	bubble(t, executor.Config{Unlocked: true}, func(t *testing.T, e *executor.Executor) {
		require.NoError(t, e.Execute(nothing))
		require.NoError(t, e.Shutdown(t.Context()))
		synctest.Wait()
		var wg sync.WaitGroup
		for range 200 {
			wg.Go(func() {
				assert.False(t, e.InLoop())
				assert.False(t, goroutine.OnExecutor())
				time.Sleep(time.Second)
			})
		}
		wg.Wait()
	})
}

// Guarantee P4.
func TestAwaitOnAnyExecutorDoesNotBlock(t *testing.T) {
	bubble(t, executor.Config{}, func(t *testing.T, e *executor.Executor) {
		other := newExecutor(t, executor.Config{})
		for _, home := range []promise.Executor{e, other, nil} {
			p := promise.New[int](home)
			assert.ErrorIs(t, on(t, e, func() error { return failure(p.Future()) }), promise.ErrWouldBlock)
			assert.True(t, p.Resolve(1))
			assert.NoError(t, on(t, e, func() error { return failure(p.Future()) }))
		}
	})
}

func TestGoroutineCarriesTheNameAsAProfileLabel(t *testing.T) {
	e := newExecutor(t, executor.Config{Name: "billing", OnPanic: func(error) {}})
	require.NoError(t, e.Execute(runtime.Goexit))
	occupy(t, e)
	var profile bytes.Buffer
	require.NoError(t, pprof.Lookup("goroutine").WriteTo(&profile, 1))
	assert.Contains(t, profile.String(), `# labels: {"executor":"billing"}`)
}

func TestZeroConfigIsValid(t *testing.T) {
	e, err := executor.New(executor.Config{})
	require.NoError(t, err)
	assert.Equal(t, "eddy", e.Name())
	assert.Same(t, e, e.NextExecutor())
	assert.Nil(t, e.Parent())
	assert.NotNil(t, e.Logger())
	assert.Equal(t, 1, value(t, executor.Submit(e, one)))
	assert.NoError(t, e.Shutdown(t.Context()))
}

func TestInvalidConfigNamesTheField(t *testing.T) {
	for want, cfg := range map[string]executor.Config{
		"Config.MaxPending -1":                  {MaxPending: -1},
		"Config.CPUs: ":                         {CPUs: []int{-1}},
		"Config.CPUs needs a locked thread":     {CPUs: []int{0}, Unlocked: true},
		"Config.OnThread needs a locked thread": {OnThread: nothing, Unlocked: true},
	} {
		e, err := executor.New(cfg)
		assert.ErrorContains(t, err, want)
		assert.Nil(t, e)
	}
}

func TestNilArgumentIsNamedAndStartsNothing(t *testing.T) {
	e, ctx := newExecutor(t, executor.Config{}), t.Context()
	var noContext context.Context
	for want, errs := range map[string][]error{
		"task is nil": {e.Execute(nil), e.RunInLoop(nil), e.AfterTurn(nil), errOf(e.Schedule(0, nil))},
		"hook is nil": {e.OnShutdown(nil)},
		"ctx is nil":  {e.Shutdown(noContext), failure(executor.Go(noContext, e, untilCanceled))},
		"fn is nil": {
			failure(executor.Submit[int](e, nil)),
			failure(executor.SubmitAfter[int](e, 0, nil)),
			failure(executor.Go[int](ctx, e, nil)),
			failure(executor.GoIn[int](ctx, e, newPool(t, executor.PoolConfig{}), nil)),
		},
		"fns[1] is nil":       {failure(executor.InvokeAll(e, one, nil)), failure(executor.InvokeAny(e, one, nil))},
		"executors[1] is nil": {executor.ShutdownTogether(0, 0, e, nil)},
		"service is nil": {
			failure(executor.Submit(nil, one)),
			failure(executor.SubmitAfter(nil, 0, one)),
			failure(executor.InvokeAll(nil, one)),
			failure(executor.Go(ctx, nil, untilCanceled)),
		},
	} {
		for _, err := range errs {
			assert.ErrorContains(t, err, want)
		}
	}
	e.Dispatch(nil)
	assert.Equal(t, executor.NotStarted, e.State())
}

func TestStatesPrintTheirNames(t *testing.T) {
	var names []string
	for state := executor.NotStarted - 1; state <= executor.Terminated+1; state++ {
		names = append(names, state.String())
	}
	assert.Equal(t,
		[]string{"State(-1)", "NotStarted", "Running", "ShuttingDown", "Closed", "Terminated", "State(5)"}, names)
}
