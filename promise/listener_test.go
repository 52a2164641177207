package promise_test

import (
	"runtime"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/eddy/eddy/executor"
	"github.com/eddy/eddy/promise"
)

// Guarantee P2.
func TestListenersRunOnceInOrderOnTheExecutor(t *testing.T) {
	bubble(t, func(t *testing.T, e *executor.Executor) {
		p := promise.New[int](e)
		var ran []string
		listen := func(name string) {
			p.Future().OnComplete(func(int, error) {
				assert.True(t, e.InLoop())
				ran = append(ran, name)
			})
		}
		p.Future().OnComplete(func(int, error) { listen("from a listener") })
		listen("first")
		listen("second")
		release := hold(t, e)
		p.Resolve(1)
		p.Resolve(2)
		listen("late")
		release()
		assert.Equal(t, []string{"first", "second", "late", "from a listener"}, ran)
	})
}

// Guarantee P2.
func TestListenersAreQueuedEvenOnTheirOwnExecutor(t *testing.T) {
	bubble(t, func(t *testing.T, e *executor.Executor) {
		var ran []string
		require.NoError(t, e.Execute(func() {
			p := promise.New[int](e)
			p.Future().OnComplete(func(int, error) { ran = append(ran, "early") })
			p.Resolve(1)
			p.Future().OnComplete(func(int, error) { ran = append(ran, "late") })
			ran = append(ran, "task")
		}))
		synctest.Wait()
		assert.Equal(t, []string{"task", "early", "late"}, ran)
	})
}

// Guarantees P2, E2.
func TestWhoeverHasTheResultQueuesBehindTheListeners(t *testing.T) {
	const listeners = 20
	e := start(t, executor.Config{})
	for range 200 {
		p, ran := promise.New[int](e), 0
		for range listeners {
			p.Future().OnComplete(func(int, error) { ran++ })
		}
		done := p.Future().Done()
		go p.Resolve(1)
		<-done
		require.True(t, p.Future().IsDone())
		seen, err := executor.Submit(e, func() (int, error) { return ran, nil }).Await(t.Context())
		require.NoError(t, err)
		require.Equal(t, listeners, seen)
	}
}

// Guarantees P2, E5.
func TestAListenerThatDoesNotReturnSparesTheNext(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		reports := 0
		p := promise.New[int](start(t, executor.Config{OnPanic: func(error) { reports++ }}))
		p.Future().OnComplete(func(int, error) { panic(errBoom) })
		p.Future().OnComplete(func(int, error) { runtime.Goexit() })
		next := p.Future().Shield()
		p.Resolve(7)
		assert.Equal(t, 7, valueOf(t, next))
		assert.Equal(t, 2, reports)
	})
}

// Guarantees P3, E4.
func TestAFullQueueLosesNoListener(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		e := start(t, executor.Config{MaxPending: 1})
		release, ran := hold(t, e), false
		assert.NoError(t, e.Execute(func() {}))
		assert.ErrorIs(t, e.Execute(func() {}), executor.ErrQueueFull)
		promise.Resolved(e, 1).OnComplete(func(int, error) { ran = true })
		release()
		assert.True(t, ran)
	})
}

// Guarantee P3.
func TestListenersWithNoExecutorToRunThemRunOneAtATimeInOrder(t *testing.T) {
	forEach(t, map[string]bool{"nil": false, "terminated": true}, func(t *testing.T, e *executor.Executor, use bool) {
		p := promise.New[int](nil)
		if use {
			p = promise.New[int](e)
		}
		var ran []int
		for i := range 4 {
			if i == 2 {
				require.NoError(t, e.Shutdown(t.Context()))
				p.Resolve(1)
			}
			p.Future().OnComplete(func(int, error) {
				time.Sleep(time.Duration(4 - i)) // side by side, the last would finish first
				assert.False(t, e.InLoop())
				ran = append(ran, i)
			})
		}
		_, err := p.Future().Shield().Await(t.Context())
		require.NoError(t, err)
		assert.Equal(t, []int{0, 1, 2, 3}, ran)
	})
}

// Guarantees P3, S4.
func TestAChainOfListenersCarriesOnAfterTermination(t *testing.T) {
	bubble(t, func(t *testing.T, e *executor.Executor) {
		release := hold(t, e)
		var states []executor.State
		loop := promise.Repeat(e, func() *promise.Future[bool] {
			states = append(states, e.State())
			return promise.Resolved(e, len(states) < 100)
		})
		e.ShutdownNow()
		release()
		require.NoError(t, errOf(loop))
		require.Len(t, states, 100)
		assert.Equal(t, executor.Closed, states[0])
		assert.Equal(t, executor.Terminated, states[99])
	})
}

func TestAListenerEitherRunsOrIsRemoved(t *testing.T) {
	const rounds = 2000
	e := start(t, executor.Config{})
	var ran atomic.Int32
	removed := 0
	for range rounds {
		if promise.Resolved(e, 1).OnComplete(func(int, error) { ran.Add(1) }).Remove() {
			removed++
		}
	}
	require.NoError(t, e.Shutdown(t.Context()))
	assert.EqualValues(t, rounds-removed, ran.Load())
}

func TestNilCallbacksAreIgnored(t *testing.T) {
	bubble(t, func(t *testing.T, e *executor.Executor) {
		waiting, running := promise.New[int](e), promise.New[int](e)
		assert.False(t, waiting.Future().OnComplete(nil).Remove())
		waiting.OnCancel(nil)
		assert.True(t, waiting.Future().Cancel())
		running.OnInterrupt(nil)
		running.SetUncancelable()
		assert.False(t, running.Future().Cancel())
	})
}
