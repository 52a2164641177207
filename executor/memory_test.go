package executor_test

import (
	"context"
	"runtime"
	"testing"
	"testing/synctest"
	"time"
	"weak"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/eddy/eddy/executor"
	"github.com/eddy/eddy/promise"
)

func TestAllocationsFromSubmissionToCompletion(t *testing.T) {
	for name, cfg := range map[string]executor.Config{
		"default":        {},
		"with every aid": {MaxPending: 10, OnFull: executor.WaitWhenFull(1), MeasureDelay: true, StallThreshold: time.Hour},
	} {
		t.Run(name, func(t *testing.T) {
			e, ran := newExecutor(t, cfg), make(chan struct{})
			task := func() { ran <- struct{}{} }
			a, msg, fn := newCounter(e, executor.ActorConfig{}), func(*int) { task() }, returning(task)
			stage := func(int) (struct{}, error) { return fn() }
			allocations := func(submit func()) int {
				return int(testing.AllocsPerRun(200, func() {
					submit()
					<-ran
				}))
			}
			assert.Zero(t, allocations(func() { _ = e.Execute(task) }), "Execute")
			assert.Zero(t, allocations(func() { e.Dispatch(task) }), "Dispatch")
			assert.Equal(t, 1, allocations(func() { executor.Submit(e, fn) }), "Submit")
			assert.Zero(t, allocations(func() { _ = a.Tell(msg) }), "Tell")
			assert.Equal(t, 2, allocations(func() {
				p := promise.New[int](e)
				p.Resolve(0)
				promise.Map(p.Future(), stage)
			}), "a promise and a Map")
		})
	}
}

func liveHeap() int64 {
	runtime.GC()
	runtime.GC() // a sync.Pool takes two to empty
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return int64(stats.HeapAlloc)
}

// idleActors starts n actors that share one state, so that it does not count, and returns the bytes that each takes.
func idleActors(tb testing.TB, e *executor.Executor, n int) float64 {
	actors, state := make([]*counter, n), new(int)
	before := liveHeap()
	for i := range actors {
		actors[i] = executor.NewActor(e, func(*counter) *int { return state }, executor.ActorConfig{})
		require.NoError(tb, actors[i].Tell(increment))
	}
	total, err := executor.Ask(actors[0], read).Await(context.Background())
	require.NoError(tb, err)
	require.Equal(tb, n, total)
	after := liveHeap()
	runtime.KeepAlive(actors)
	return float64(after-before) / float64(n)
}

// Guarantee A3.
func TestIdleActorsCostOnlyALittleMemory(t *testing.T) {
	asleep(t, executor.Config{}, func(t *testing.T, e *executor.Executor, w *countingWaiter) {
		goroutines := runtime.NumGoroutine()
		assert.Less(t, idleActors(t, e, 10_000), 256.0)
		assert.Less(t, runtime.NumGoroutine(), goroutines+100)
		synctest.Wait()
		sleeps := w.sleeps.Load()
		pass(time.Hour)
		assert.Equal(t, sleeps, w.sleeps.Load())
	})
}

func BenchmarkMillionIdleActors(b *testing.B) {
	e := benchExecutor(b)
	var each float64
	for b.Loop() {
		each = idleActors(b, e, 1_000_000)
	}
	b.ReportMetric(each, "B/actor")
}

// Guarantee P6.
func TestFinishedWorkLetsGoOfWhatItReferredTo(t *testing.T) {
	for _, kind := range []string{"Execute", "AfterTurn", "Submit", "SubmitAfter", "Go", "Ask", "actor timer", "hook"} {
		t.Run(kind, func(t *testing.T) {
			bubble(t, executor.Config{}, func(t *testing.T, e *executor.Executor) {
				payload := new([64]byte)
				held, f := weak.Make(payload), callbacks[kind](e, func() { payload[0]++ })
				synctest.Wait()
				runtime.GC()
				assert.Nil(t, held.Value())
				runtime.KeepAlive(f)
			})
		})
	}
}

// Guarantees A3, P6.
func TestAStoppedActorLetsGoOfItsState(t *testing.T) {
	bubble(t, executor.Config{}, func(t *testing.T, e *executor.Executor) {
		state := new([64]byte)
		held := weak.Make(state)
		a := executor.NewActor(e, func(*executor.Actor[[64]byte]) *[64]byte { return state }, executor.ActorConfig{})
		value(t, a.Stop())
		synctest.Wait()
		runtime.GC()
		assert.Nil(t, held.Value())
		runtime.KeepAlive(a)
	})
}
