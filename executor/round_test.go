package executor_test

import (
	"math/rand/v2"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/eddy/eddy/executor"
)

// chainOf has a task queue itself for as long as step says so, and returns when it has stopped.
func chainOf(t *testing.T, e *executor.Executor, step func(n int) bool) {
	t.Helper()
	done, n := make(chan struct{}), 0
	var hop func()
	hop = func() {
		if n++; !step(n) || !assert.NoError(t, e.Execute(hop)) {
			close(done)
		}
	}
	require.NoError(t, e.Execute(hop))
	<-done
}

// Guarantee E2.
func TestTasksFromInsideAndOutsideRunInTheOrderOfTheirCalls(t *testing.T) {
	for seed := range uint64(20) {
		bubble(t, executor.Config{}, func(t *testing.T, e *executor.Executor) {
			const total = 3000
			rng, calls, ran := rand.New(rand.NewPCG(seed, 0)), 0, 0
			var submit func(n int)
			submit = func(n int) {
				for range min(n, total-calls) {
					call := calls
					calls++
					assert.NoError(t, e.Execute(func() {
						assert.Equal(t, ran, call, "seed %d", seed)
						if ran++; ran < calls && rng.IntN(100) > 0 {
							return
						}
						sizes := []int{0, 1, 2, 254, 255, 256, 600} // around a block of the queue
						submit(sizes[rng.IntN(len(sizes))])
						outside := make(chan struct{})
						go func() {
							defer close(outside)
							submit(sizes[rng.IntN(len(sizes))])
						}()
						<-outside
						submit(1)
					}))
				}
			}
			require.NoError(t, e.Execute(func() { submit(1) }))
			pass(0)
			assert.Equal(t, total, ran)
		})
	}
}

// Guarantee E4.
func TestTasksThatAnExecutorGivesItselfAreCounted(t *testing.T) {
	for _, limit := range []int{0, 3} {
		bubble(t, executor.Config{MaxPending: limit}, func(t *testing.T, e *executor.Executor) {
			assert.Equal(t, 3, on(t, e, func() int {
				for range 3 {
					assert.NoError(t, e.Execute(nothing))
				}
				if limit > 0 {
					assert.ErrorIs(t, e.Execute(nothing), executor.ErrQueueFull)
				}
				return e.Stats().Pending
			}))
			pass(0)
			assert.Zero(t, e.Stats().Pending)
			assert.EqualValues(t, 4, e.Stats().Completed)
		})
	}
}

// Guarantee E6.
func TestWhatALongChainAsksForComesBeforeItsNextTask(t *testing.T) {
	for name, ask := range map[string]func(*executor.Executor, func()) error{
		"a timer":   func(e *executor.Executor, fn func()) error { return errOf(e.Schedule(0, fn)) },
		"AfterTurn": (*executor.Executor).AfterTurn,
	} {
		bubble(t, executor.Config{}, func(t *testing.T, e *executor.Executor) {
			came := false
			chainOf(t, e, func(n int) bool {
				if n == 101 {
					assert.NoError(t, ask(e, func() { came = true }))
				}
				assert.Equal(t, n > 101, came, name)
				return n <= 101
			})
		})
	}
}

// Guarantee E6.
func TestAChainOfSlowTasksGivesWayToATimerAtOnce(t *testing.T) {
	bubble(t, executor.Config{}, func(t *testing.T, e *executor.Executor) {
		start := time.Now()
		fired := executor.SubmitAfter(e, 41*time.Millisecond, func() (time.Duration, error) { return time.Since(start), nil })
		chainOf(t, e, func(n int) bool {
			time.Sleep(time.Millisecond)
			return n < 100
		})
		assert.Equal(t, 41*time.Millisecond, value(t, fired))
	})
}

// Guarantee E6.
func TestABurstOfQuickTasksDoesNotHideASlowChainThatFollowsIt(t *testing.T) {
	bubble(t, executor.Config{}, func(t *testing.T, e *executor.Executor) {
		start := time.Now()
		fired := executor.SubmitAfter(e, 5*time.Millisecond, func() (time.Duration, error) { return time.Since(start), nil })
		pieces := 0
		var piece func()
		piece = func() {
			time.Sleep(time.Millisecond)
			if pieces++; pieces < 100 {
				assert.NoError(t, e.Execute(piece))
			}
		}
		require.NoError(t, e.Execute(func() {
			assert.NoError(t, e.AfterTurn(func() { // so that the burst is the first round of a turn
				for range 64 {
					assert.NoError(t, e.Execute(nothing))
				}
				assert.NoError(t, e.Execute(piece))
			}))
		}))
		assert.Equal(t, 5*time.Millisecond, value(t, fired))
		pass(time.Second)
	})
}

// Guarantee E6.
func TestAChainLooksForIOOnlyNowAndThen(t *testing.T) {
	withIO(t, func(t *testing.T, e *executor.Executor, io *fakeIO) {
		polls := 0
		io.ready = func() bool {
			polls++
			time.Sleep(time.Nanosecond)
			return false
		}
		chainOf(t, e, func(n int) bool {
			time.Sleep(100 * time.Nanosecond)
			if n == 10_000 { // a millisecond, and so 50 periods of 20 µs
				assert.InDelta(t, 50, polls, 5)
			}
			return n < 10_000
		})
	})
}

// Guarantee E6.
func TestAChainLooksForIOWhileTheClockStandsStill(t *testing.T) {
	withIO(t, func(t *testing.T, e *executor.Executor, io *fakeIO) {
		polls := 0
		io.ready = func() bool {
			polls++
			return false
		}
		chainOf(t, e, func(n int) bool { return n < 1000 })
		pass(0)
		assert.GreaterOrEqual(t, polls, 1000)
	})
}
