package promise_test

import (
	"context"
	"runtime"
	"testing"
	"testing/synctest"
	"weak"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/eddy/eddy/executor"
	"github.com/eddy/eddy/promise"
)

// collected reports whether nothing refers to w's object once the bubble has come to rest.
func collected[T any](w weak.Pointer[T]) bool {
	synctest.Wait()
	runtime.GC()
	return w.Value() == nil
}

// watched returns a function, and a weak pointer to something that only the function refers to.
func watched() (func(), weak.Pointer[[64]byte]) {
	captured := new([64]byte)
	return func() { runtime.KeepAlive(captured) }, weak.Make(captured)
}

// Guarantee P6.
func TestACompleteFutureLetsGoOfItsCallbacks(t *testing.T) {
	forEach(t, map[string]func(*source) bool{
		"resolved": func(p *source) bool { return p.Resolve(1) },
		"canceled": func(p *source) bool { return p.Future().Cancel() },
	}, func(t *testing.T, e *executor.Executor, complete func(*source) bool) {
		p := promise.New[int](e)
		fn, captured := watched()
		p.OnCancel(fn)
		p.OnInterrupt(fn)
		l := p.Future().OnComplete(func(int, error) { fn() })
		require.False(t, collected(captured))
		complete(p)
		assert.True(t, collected(captured))
		runtime.KeepAlive(p)
		runtime.KeepAlive(l)
	})
}

// Guarantee P6.
func TestARemovedListenerLetsGoOfItsFunctionAndItsFuture(t *testing.T) {
	bubble(t, func(t *testing.T, e *executor.Executor) {
		f := promise.New[int](e).Future()
		fn, captured := watched()
		l := f.OnComplete(func(int, error) { fn() })
		l.Remove()
		assert.True(t, collected(captured))
		assert.True(t, collected(weak.Make(f)))
		runtime.KeepAlive(l)
	})
}

// Guarantee P6.
func TestAListenerThatRanLetsGoOfTheResult(t *testing.T) {
	bubble(t, func(t *testing.T, e *executor.Executor) {
		fn, captured := watched()
		l := promise.Resolved(e, fn).OnComplete(func(func(), error) {})
		assert.True(t, collected(captured))
		runtime.KeepAlive(l)
	})
}

// Guarantee P6.
func TestACompleteStageLetsGoOfItsInput(t *testing.T) {
	forEach(t, links, func(t *testing.T, e *executor.Executor, derive link) {
		p := promise.New[int](e)
		input, f := weak.Make(p), derive(p.Future())
		p.Resolve(1)
		assert.True(t, collected(input))
		runtime.KeepAlive(f)
	})
}

// Guarantee P6.
func TestAnInputThatLivesOnLetsGoOfACanceledStage(t *testing.T) {
	check := func(t *testing.T, e *executor.Executor, derive link) {
		p := promise.New[int](e)
		p.SetUncancelable()
		f := derive(p.Future())
		f.Cancel()
		assert.True(t, collected(weak.Make(f)))
		runtime.KeepAlive(p)
	}
	forEach(t, links, check)
	forEach(t, map[string]link{
		"Shield": (*future).Shield,
		"Race":   func(f *future) *future { return promise.Race(f.Executor(), f) },
	}, check)
}

// Guarantee P6.
func TestALoserThatLivesOnLetsGoOfTheRace(t *testing.T) {
	bubble(t, func(t *testing.T, e *executor.Executor) {
		loser, winner := promise.New[int](e), promise.New[int](e)
		race := weak.Make(promise.Race(e, loser.Future(), winner.Future()))
		winner.Resolve(1)
		assert.True(t, collected(race))
		runtime.KeepAlive(loser)
	})
}

// Guarantee P6.
func TestAContextThatLivesOnLetsGoOfACompleteFuture(t *testing.T) {
	bubble(t, func(t *testing.T, e *executor.Executor) {
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		assert.True(t, collected(weak.Make(promise.WithContext(ctx, promise.Resolved(e, 1)))))
	})
}

// Guarantee P6.
func TestRepeatRunsInConstantMemory(t *testing.T) {
	const warm, steps = 1000, 25_000
	e := start(t, executor.Config{})
	var n int
	var heap []int64
	_, err := promise.Repeat(e, func() *promise.Future[bool] {
		if n++; n == warm || n == warm+steps {
			var stats runtime.MemStats
			runtime.GC()
			runtime.ReadMemStats(&stats)
			heap = append(heap, int64(stats.HeapAlloc))
		}
		return executor.Submit(e, func() (bool, error) { return n < warm+steps, nil })
	}).Await(t.Context())
	require.NoError(t, err)
	assert.Less(t, heap[1]-heap[0], int64(4*steps), "less than four bytes a step")
}
