package executor_test

import (
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/eddy/eddy/executor"
	"github.com/eddy/eddy/promise"
)

type counter = executor.Actor[int]

func zero(*counter) *int { return new(int) }

func newCounter(s executor.Service, cfg executor.ActorConfig) *counter {
	return executor.NewActor(s, zero, cfg)
}

func increment(n *int) { *n++ }

func read(n *int) (int, error) { return *n, nil }

// Guarantee A1.
func TestInitRunsOnTheExecutorWithoutWaitingForAMessage(t *testing.T) {
	bubble(t, executor.Config{}, func(t *testing.T, e *executor.Executor) {
		var selves journal[*counter]
		a := executor.NewActor(e, func(self *counter) *int {
			assert.True(t, e.InLoop())
			selves.add(self)
			return new(42)
		}, executor.ActorConfig{})
		require.Len(t, selves.settled(), 1)
		assert.Same(t, a, selves.all()[0])
		assert.Same(t, e, a.Executor())
		assert.Equal(t, 42, value(t, executor.Ask(a, read)))
		assert.Len(t, selves.all(), 1)
	})
}

// Guarantee A1.
func TestInitComesBeforeATimerThatIsAlreadyDue(t *testing.T) {
	bubble(t, executor.Config{}, func(t *testing.T, e *executor.Executor) {
		release := occupy(t, e)
		a := newCounter(e, executor.ActorConfig{})
		require.NoError(t, errOf(a.Schedule(0, increment)))
		release()
		assert.Equal(t, 1, value(t, executor.Ask(a, read)))
	})
}

// Guarantees A1, E2.
func TestMessagesKeepTheirOrderAmongTheExecutorsTasks(t *testing.T) {
	bubble(t, executor.Config{}, func(t *testing.T, e *executor.Executor) {
		var ran journal[int]
		a := newCounter(e, executor.ActorConfig{})
		for i := 0; i < 400; i += 4 {
			require.NoError(t, a.Tell(func(*int) { ran.add(i) }))
			require.NoError(t, e.Execute(ran.task(i+1)))
			executor.Ask(a, func(*int) (struct{}, error) { return returning(ran.task(i + 2))() })
			require.True(t, a.Post(func(*int) { ran.add(i + 3) }))
		}
		assert.Equal(t, upTo(400), ran.settled())
	})
}

// Guarantee A1.
func TestMessagesAndTimersFromManyGoroutinesRunOneAtATime(t *testing.T) {
	bubble(t, executor.Config{}, func(t *testing.T, e *executor.Executor) {
		a := newCounter(e, executor.ActorConfig{})
		slowIncrement := func(n *int) {
			before := *n
			time.Sleep(time.Nanosecond)
			*n = before + 1
		}
		for range 4 {
			go func() {
				for range 25 {
					assert.NoError(t, a.Tell(slowIncrement))
					assert.NoError(t, errOf(a.Schedule(0, slowIncrement)))
				}
			}()
		}
		pass(time.Second)
		assert.Equal(t, 200, value(t, executor.Ask(a, read)))
	})
}

// Guarantees A1, A3.
func TestAnActorsTimersRunUntilItStops(t *testing.T) {
	bubble(t, executor.Config{}, func(t *testing.T, e *executor.Executor) {
		a := newCounter(e, executor.ActorConfig{})
		timers := []*done{
			futureOf(a.ScheduleAtFixedRate(10, 10, increment)),
			futureOf(a.ScheduleWithFixedDelay(5, 20, func(n *int) { *n += 100 })),
			futureOf(a.Schedule(time.Hour, increment)),
		}
		pass(30)
		assert.Equal(t, 203, value(t, executor.Ask(a, read)))
		a.Stop()
		for _, timer := range timers {
			assert.ErrorIs(t, errOf(timer.Result()), promise.ErrCanceled)
		}
		assert.Zero(t, e.Stats().Timers)
	})
}

// Guarantee A3.
func TestStopLetsQueuedMessagesFinishAndRefusesTheRest(t *testing.T) {
	bubble(t, executor.Config{}, func(t *testing.T, e *executor.Executor) {
		var cleaned journal[int]
		a, release := newCounter(e, executor.ActorConfig{}), occupy(t, e)
		require.NoError(t, a.Tell(increment))
		queued, stopped := executor.Ask(a, read), a.Stop()

		assert.ErrorIs(t, a.Tell(increment), executor.ErrActorStopped)
		assert.ErrorIs(t, errOf(executor.Ask(a, read).Result()), executor.ErrActorStopped)
		assert.ErrorIs(t, failure(futureOf(a.Schedule(0, increment))), executor.ErrActorStopped)
		assert.True(t, a.Post(func(n *int) { cleaned.add(*n) }))
		assert.Same(t, stopped, a.Stop())
		assert.False(t, stopped.Cancel())
		assert.False(t, stopped.IsDone())

		release()
		value(t, stopped)
		assert.NoError(t, errOf(queued.Result()))
		assert.Equal(t, []int{1}, cleaned.all())
		assert.False(t, a.Post(increment))
	})
}

// Guarantee A3.
func TestNoAskIsLeftPendingWhenStopRacesWithSenders(t *testing.T) {
	e := newExecutor(t, executor.Config{MaxPending: 8})
	for range 50 {
		a := newCounter(e, executor.ActorConfig{})
		var asks journal[*promise.Future[int]]
		var wg sync.WaitGroup
		for range 3 {
			wg.Go(func() {
				for range 20 {
					asks.add(executor.Ask(a, read))
				}
			})
		}
		wg.Go(func() { a.Stop() })
		wg.Wait()
		value(t, a.Stopped())
		for _, ask := range asks.all() {
			require.True(t, ask.IsDone())
		}
	}
}

// Guarantee A3.
func TestStopWaitsForASenderThatAFullQueueHoldsUp(t *testing.T) {
	bubble(t, executor.Config{MaxPending: 1, OnFull: func(func() error) error {
		time.Sleep(time.Second)
		return errBoom
	}}, func(t *testing.T, e *executor.Executor) {
		a, start, release := newCounter(e, executor.ActorConfig{}), time.Now(), occupy(t, e)
		require.NoError(t, e.Execute(nothing))
		go func() { assert.ErrorIs(t, a.Tell(increment), errBoom) }()
		synctest.Wait()
		release()
		value(t, a.Stop())
		assert.Equal(t, time.Second, time.Since(start))
	})
}

// Guarantee A3.
func TestAnActorStopsEvenIfTheFullPolicyPanickedUnderASender(t *testing.T) {
	bubble(t, executor.Config{MaxPending: 1, OnFull: func(func() error) error { panic(errBoom) }},
		func(t *testing.T, e *executor.Executor) {
			a, release := newCounter(e, executor.ActorConfig{}), occupy(t, e)
			require.NoError(t, e.Execute(nothing))
			assert.PanicsWithValue(t, errBoom, func() { _ = a.Tell(increment) })
			release()
			stopped := a.Stop()
			synctest.Wait()
			assert.NoError(t, errOf(stopped.Result()))
		})
}

func TestMaxMailboxBoundsOneActorButNotPost(t *testing.T) {
	bubble(t, executor.Config{}, func(t *testing.T, e *executor.Executor) {
		cfg := executor.ActorConfig{MaxMailbox: 2}
		a, neighbor, release := newCounter(e, cfg), newCounter(e, cfg), occupy(t, e)
		require.NoError(t, a.Tell(increment))
		executor.Ask(a, read)
		err := a.Tell(increment)
		assert.ErrorIs(t, err, executor.ErrQueueFull)
		assert.ErrorContains(t, err, "ActorConfig.MaxMailbox (2)")
		assert.NoError(t, neighbor.Tell(increment))
		assert.True(t, a.Post(increment))
		release()
		synctest.Wait()
		assert.Equal(t, 2, value(t, executor.Ask(a, read)))
	})
}

// Guarantees A3, P3.
func TestPostAndStopOutliveTheExecutor(t *testing.T) {
	bubble(t, executor.Config{}, func(t *testing.T, e *executor.Executor) {
		var cleaned journal[int]
		a := newCounter(e, executor.ActorConfig{})
		require.NoError(t, a.Tell(increment))
		require.NoError(t, e.Shutdown(t.Context()))
		assert.True(t, a.Post(func(n *int) { cleaned.add(*n) }))
		value(t, a.Stop())
		assert.Equal(t, []int{1}, cleaned.all())
	})
}

func TestAnActorWithABadArgumentIsBornStopped(t *testing.T) {
	e, closed := newExecutor(t, executor.Config{}), newExecutor(t, executor.Config{})
	require.NoError(t, closed.Shutdown(t.Context()))
	for want, a := range map[string]*counter{
		"service is nil":             newCounter(nil, executor.ActorConfig{}),
		"init is nil":                executor.NewActor[int](e, nil, executor.ActorConfig{}),
		"ActorConfig.MaxMailbox -1":  newCounter(e, executor.ActorConfig{MaxMailbox: -1}),
		"ActorConfig.MaxRestarts -1": newCounter(e, executor.ActorConfig{MaxRestarts: -1}),
		"shut down":                  newCounter(closed, executor.ActorConfig{}),
	} {
		for _, err := range []error{a.Tell(increment), failure(executor.Ask(a, read)), errOf(a.Schedule(0, increment))} {
			assert.ErrorIs(t, err, executor.ErrActorStopped)
			assert.ErrorContains(t, err, want)
		}
		assert.ErrorContains(t, failure(a.Stop()), want)
		assert.False(t, a.Post(increment))
	}
}

func TestANilMessageOrActorIsNamed(t *testing.T) {
	a := newCounter(newExecutor(t, executor.Config{}), executor.ActorConfig{})
	for _, err := range []error{a.Tell(nil), failure(executor.Ask[int, int](a, nil)), errOf(a.Schedule(0, nil))} {
		assert.ErrorContains(t, err, "msg is nil")
	}
	assert.False(t, a.Post(nil))
	assert.ErrorContains(t, failure(executor.Ask(nil, read)), "actor is nil")
}
