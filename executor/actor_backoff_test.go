package executor_test

import (
	"context"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/eddy/eddy/executor"
)

// eachKind runs body with both ways to make an actor. The actor notes the time of each init, which fails while broken.
func eachKind(t *testing.T, cfg executor.ActorConfig, body func(t *testing.T, a *counter, inits *journal[time.Duration], broken *atomic.Bool)) {
	t.Helper()
	for _, kind := range []string{"NewActor", "NewActorAsync"} {
		t.Run(kind, func(t *testing.T) {
			bubble(t, executor.Config{OnPanic: ignorePanic}, func(t *testing.T, e *executor.Executor) {
				inits, broken, start := new(journal[time.Duration]), new(atomic.Bool), time.Now()
				init := func(*counter) *int {
					if inits.add(time.Since(start)); broken.Load() {
						panic(errBoom)
					}
					return new(int)
				}
				var a *counter
				if kind == "NewActor" {
					a = executor.NewActor(e, init, cfg)
				} else {
					a = executor.NewActorAsync(e, func(_ context.Context, self *counter) (*int, error) { return init(self), nil }, nil, cfg)
				}
				synctest.Wait()
				body(t, a, inits, broken)
			})
		})
	}
}

// Guarantee A5.
func TestOnlyRestartsWithinTheWindowCount(t *testing.T) {
	cfg := executor.ActorConfig{MaxRestarts: 2, RestartWindow: time.Minute}
	eachKind(t, cfg, func(t *testing.T, a *counter, inits *journal[time.Duration], _ *atomic.Bool) {
		for range 10 {
			pass(30 * time.Second)
			require.NoError(t, a.Tell(faultyMessage))
		}
		pass(29 * time.Second)
		assert.Len(t, inits.all(), 11)
		require.NoError(t, a.Tell(faultyMessage))
		assert.ErrorIs(t, failure(a.Stopped()), errBoom)
	})
}

// Guarantee A5.
func TestRestartsBackOffWhileMessagesWaitAndOtherWorkGoesOn(t *testing.T) {
	cfg := executor.ActorConfig{MaxRestarts: 100, RestartDelay: 10, MaxRestartDelay: 50, RestartWindow: 1000}
	eachKind(t, cfg, func(t *testing.T, a *counter, inits *journal[time.Duration], broken *atomic.Bool) {
		broken.Store(true)
		require.NoError(t, a.Tell(faultyMessage))
		require.NoError(t, a.Tell(increment))
		total := executor.Ask(a, read)
		pass(550)
		assert.Equal(t, 1, value(t, executor.Submit(a.Executor(), one)))
		broken.Store(false)
		assert.Equal(t, 1, value(t, total))
		want := []time.Duration{0, 10, 30, 70, 120, 170, 220, 270, 320, 370, 420, 470, 520, 570}
		assert.Equal(t, want, inits.all())

		pass(1000) // it has run for the window, so it starts from the shortest wait again
		require.NoError(t, a.Tell(faultyMessage))
		pass(100)
		assert.Equal(t, append(want, 1580), inits.all())
	})
}

// Guarantees A3, A5, S3.
func TestStopAndShutdownCutABackOffShort(t *testing.T) {
	cfg := executor.ActorConfig{MaxRestarts: 100, RestartDelay: time.Hour}
	for name, end := range map[string]func(*counter){
		"Stop":     func(a *counter) { a.Stop() },
		"shutdown": func(a *counter) { a.Executor().ShutdownGracefully(0, time.Minute) },
	} {
		for lastTry, want := range map[string]error{"succeeds": nil, "fails": errBoom, "is not needed": nil} {
			t.Run(name+"/the last try "+lastTry, func(t *testing.T) {
				eachKind(t, cfg, func(t *testing.T, a *counter, inits *journal[time.Duration], broken *atomic.Bool) {
					require.NoError(t, a.Tell(faultyMessage))
					pass(1)
					broken.Store(want != nil)
					if lastTry == "is not needed" {
						end(a)
						assert.Len(t, inits.settled(), 1)
						assert.True(t, a.Stopped().IsDone())
						return
					}
					waiting := executor.Ask(a, read)
					end(a)
					assert.ErrorIs(t, failure(waiting), want)
					assert.Equal(t, []time.Duration{0, 1}, inits.settled())
				})
			})
		}
	}
}
