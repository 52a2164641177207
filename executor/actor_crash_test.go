package executor_test

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/eddy/eddy/executor"
	"github.com/eddy/eddy/promise"
)

// eachCrash runs body for every way in which an actor can be made to crash.
func eachCrash(t *testing.T, body func(t *testing.T, e *executor.Executor, crash func(*counter))) {
	for kind, send := range map[string]func(*counter, func(*int)){
		"Tell":  func(a *counter, msg func(*int)) { _ = a.Tell(msg) },
		"Post":  func(a *counter, msg func(*int)) { a.Post(msg) },
		"timer": func(a *counter, msg func(*int)) { _, _ = a.Schedule(0, msg) },
		"Ask":   func(a *counter, msg func(*int)) { executor.Ask(a, func(n *int) (int, error) { msg(n); return 0, nil }) },
	} {
		for _, fault := range faults {
			t.Run(kind+"/"+fault.name, func(t *testing.T) {
				bubble(t, executor.Config{OnPanic: func(error) {}}, func(t *testing.T, e *executor.Executor) {
					body(t, e, func(a *counter) { send(a, func(*int) { fault.raise() }) })
				})
			})
		}
	}
}

// Guarantees A2, A3.
func TestAPanicStopsTheActorAndFailsWhatIsQueued(t *testing.T) {
	eachCrash(t, func(t *testing.T, e *executor.Executor, crash func(*counter)) {
		var ran journal[int]
		a, neighbor := newCounter(e, executor.ActorConfig{}), newCounter(e, executor.ActorConfig{})
		timer, release := futureOf(a.Schedule(time.Hour, increment)), occupy(t, e)
		crash(a)
		queued := executor.Ask(a, read)
		require.NoError(t, a.Tell(func(*int) { ran.add(0) }))
		require.True(t, a.Post(func(*int) { ran.add(1) }))
		release()

		var fault *promise.PanicError
		require.ErrorAs(t, failure(a.Stopped()), &fault)
		for _, err := range []error{failure(queued), a.Tell(increment)} {
			assert.ErrorIs(t, err, executor.ErrActorStopped)
			assert.ErrorIs(t, err, fault)
		}
		assert.ErrorIs(t, failure(timer), promise.ErrCanceled)
		assert.Empty(t, ran.settled())
		assert.NoError(t, failure(executor.Ask(neighbor, read)))
	})
}

// Guarantee A2.
func TestAnActorRestartsWithFreshStateUpToItsLimit(t *testing.T) {
	eachCrash(t, func(t *testing.T, e *executor.Executor, crash func(*counter)) {
		var timers journal[*done]
		a := executor.NewActor(e, func(self *counter) *int {
			timers.add(futureOf(self.Schedule(time.Hour, increment)))
			return new(10)
		}, executor.ActorConfig{MaxRestarts: 2})

		for life := range 2 {
			require.NoError(t, a.Tell(increment))
			release := occupy(t, e)
			crash(a)
			queued := executor.Ask(a, read)
			release()
			assert.Equal(t, 10, value(t, queued))
			require.Len(t, timers.settled(), life+2)
			assert.ErrorIs(t, errOf(timers.all()[life].Result()), promise.ErrCanceled)
			assert.Equal(t, 1, e.Stats().Timers)
		}
		crash(a)
		assert.ErrorAs(t, failure(a.Stopped()), new(*promise.PanicError))
		assert.Len(t, timers.settled(), 3)
	})
}

// Guarantee A2.
func TestAnInitThatAlwaysPanicsUsesUpTheRestarts(t *testing.T) {
	var reports journal[error]
	bubble(t, executor.Config{OnPanic: reports.add}, func(t *testing.T, e *executor.Executor) {
		a := executor.NewActor(e, func(*counter) *int { panic(errBoom) }, executor.ActorConfig{MaxRestarts: 3})
		assert.ErrorIs(t, failure(a.Stopped()), errBoom)
		assert.Len(t, reports.settled(), 4)
	})
}

// Guarantees A2, E3.
func TestAPanicInInitCostsNoQueuedMessageWhileRestartsAreLeft(t *testing.T) {
	var reports journal[error]
	bubble(t, executor.Config{OnPanic: reports.add}, func(t *testing.T, e *executor.Executor) {
		release, inits := occupy(t, e), 0
		a := executor.NewActor(e, func(*counter) *int {
			if inits++; inits <= 3 {
				panic(errBoom)
			}
			return new(int)
		}, executor.ActorConfig{MaxRestarts: 3})
		require.NoError(t, a.Tell(increment))
		require.True(t, a.Post(increment))
		total := executor.Ask(a, read)
		release()
		assert.Equal(t, 2, value(t, total))
		assert.Len(t, reports.settled(), 3)
	})
}

// Guarantees A2, A3.
func TestAStoppingActorRestartsToFinishItsMessages(t *testing.T) {
	eachCrash(t, func(t *testing.T, e *executor.Executor, crash func(*counter)) {
		a, release := newCounter(e, executor.ActorConfig{MaxRestarts: 1}), occupy(t, e)
		crash(a)
		queued, stopped := executor.Ask(a, read), a.Stop()
		release()
		synctest.Wait()
		assert.NoError(t, errOf(queued.Result()))
		assert.NoError(t, errOf(stopped.Result()))
	})
}
