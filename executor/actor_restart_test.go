package executor_test

import (
	"math"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/eddy/eddy/executor"
	"github.com/eddy/eddy/promise"
)

// failingActor returns an actor that restarts for ever, and whose init fails after a millisecond until repair is called.
// By the time it returns, the actor is holding its messages.
func failingActor(e *executor.Executor, raise func(), maxMailbox int) (a *counter, repair func()) {
	var repaired atomic.Bool
	a = executor.NewActor(e, func(*counter) *int {
		if time.Sleep(time.Millisecond); !repaired.Load() {
			raise()
		}
		return new(int)
	}, executor.ActorConfig{MaxRestarts: math.MaxInt, MaxMailbox: maxMailbox})
	pass(20 * time.Millisecond)
	return a, func() { repaired.Store(true) }
}

func ignorePanic(error) {}

// Guarantees A1, E3, E6.
func TestAFailingInitHoldsOnlyItsOwnMessagesAndKeepsTheirOrder(t *testing.T) {
	for _, fault := range faults {
		t.Run(fault.name, func(t *testing.T) {
			bubble(t, executor.Config{OnPanic: ignorePanic}, func(t *testing.T, e *executor.Executor) {
				a, repair := failingActor(e, fault.raise, 0)
				var ran journal[int]
				send := func(from, to int) {
					for i := from; i < to; i += 2 {
						require.NoError(t, a.Tell(func(*int) { ran.add(i) }))
						require.True(t, a.Post(func(*int) { ran.add(i + 1) }))
					}
				}
				send(0, 600)
				value(t, futureOf(e.Schedule(10*time.Millisecond, nothing)))
				assert.Equal(t, 1, value(t, executor.Submit(e, one)))
				assert.Empty(t, ran.all())

				release := occupy(t, e)
				repair()
				send(600, 1200) // these are in the executor's queue when init returns
				release()
				value(t, a.Stop())
				assert.Equal(t, upTo(1200), ran.all())
				assert.Zero(t, e.Stats().Pending)
			})
		})
	}
}

// Guarantees A2, E3.
func TestTheMessageThatFirstMeetsAFailingInitRunsFirstAndOnce(t *testing.T) {
	bubble(t, executor.Config{OnPanic: ignorePanic}, func(t *testing.T, e *executor.Executor) {
		inits, release := 0, occupy(t, e)
		a := executor.NewActor(e, func(*counter) *int {
			if inits++; inits > 1 && inits < 50 {
				panic(errBoom)
			}
			return new(int)
		}, executor.ActorConfig{MaxRestarts: 100})
		require.NoError(t, a.Tell(faultyMessage))
		require.NoError(t, a.Tell(increment))
		total := executor.Ask(a, read)
		release()
		assert.Equal(t, 1, value(t, total))
		value(t, a.Stop())
		assert.Zero(t, e.Stats().Pending)
	})
}

func faultyMessage(*int) { panic(errBoom) }

// Guarantee E4.
func TestHeldMessagesCountTowardBothBounds(t *testing.T) {
	for name, bounds := range map[string][2]int{"MaxPending": {3, 0}, "MaxMailbox": {0, 3}} {
		t.Run(name, func(t *testing.T) {
			bubble(t, executor.Config{OnPanic: ignorePanic, MaxPending: bounds[0]}, func(t *testing.T, e *executor.Executor) {
				a, _ := failingActor(e, faults[0].raise, bounds[1])
				for range 3 {
					require.NoError(t, a.Tell(increment))
					pass(10 * time.Millisecond)
				}
				assert.ErrorIs(t, a.Tell(increment), executor.ErrQueueFull)
			})
		})
	}
}

// Guarantees A3, S3, S4.
func TestStopAndAnyShutdownEndAFailingInit(t *testing.T) {
	for name, end := range map[string]func(*counter){
		"Stop":               func(a *counter) { a.Stop() },
		"ShutdownGracefully": func(a *counter) { a.Executor().ShutdownGracefully(0, math.MaxInt64) },
		"ShutdownNow":        func(a *counter) { a.Executor().ShutdownNow() },
	} {
		for _, fault := range faults {
			t.Run(name+"/"+fault.name, func(t *testing.T) {
				bubble(t, executor.Config{OnPanic: ignorePanic}, func(t *testing.T, e *executor.Executor) {
					a, _ := failingActor(e, fault.raise, 0)
					held := executor.Ask(a, read)
					pass(10 * time.Millisecond)
					end(a)
					assert.ErrorAs(t, failure(a.Stopped()), new(*promise.PanicError))
					if name == "ShutdownNow" {
						assert.ErrorIs(t, failure(held), executor.ErrShutdown)
						assert.Equal(t, 1, value(t, e.Terminated()).Dropped)
					} else {
						assert.ErrorIs(t, failure(held), executor.ErrActorStopped)
					}
				})
			})
		}
	}
}
