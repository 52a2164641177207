package executor_test

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/eddy/eddy/executor"
	"github.com/eddy/eddy/promise"
	"github.com/eddy/eddy/testkit"
)

var bg = context.Background()

func newSemaphore(t testing.TB, n int) *executor.Semaphore {
	s, err := executor.NewSemaphore(n)
	require.NoError(t, err)
	return s
}

// assertFree checks that exactly n permits are free.
func assertFree(t testing.TB, s *executor.Semaphore, n int) {
	t.Helper()
	require.False(t, s.TryAcquire(n+1), "more than %d are free", n)
	require.True(t, s.TryAcquire(n), "fewer than %d are free", n)
	s.Release(n)
}

// Guarantee R11.
func TestASemaphoreServesByPriorityAndThenInOrderAndStarvesNoLargeRequest(t *testing.T) {
	bubble(t, executor.Config{}, func(t *testing.T, e *executor.Executor) {
		s, other := newSemaphore(t, 3), newExecutor(t, executor.Config{})
		var served journal[string]
		ask := func(name string, n, priority int) func(context.Context) error {
			return func(ctx context.Context) error {
				defer served.add(name)
				return s.AcquireAt(ctx, n, priority)
			}
		}
		require.NoError(t, s.Acquire(bg, 2))
		spawn(e, ask("large", 3, 0))
		synctest.Wait()
		go func() { assert.NoError(t, ask("small", 1, 0)(bg)) }()
		synctest.Wait()
		spawn(other, ask("urgent", 2, 1))
		assert.Empty(t, served.settled())
		assert.False(t, s.TryAcquire(1))
		for i, n := range []int{2, 2, 3} {
			s.Release(n)
			assert.Equal(t, []string{"urgent", "large", "small"}[:i+1], served.settled())
		}
		assertFree(t, s, 2)
	})
}

// Guarantees R7, R8.
func TestAWaiterThatGivesUpLetsThoseBehindItGoOn(t *testing.T) {
	bubble(t, executor.Config{}, func(t *testing.T, e *executor.Executor) {
		s := newSemaphore(t, 2)
		require.NoError(t, s.Acquire(bg, 1))
		ctx, cancel := context.WithCancelCause(bg)
		large := spawn(e, func(context.Context) error { return s.Acquire(ctx, 2) })
		small := spawn(e, func(ctx context.Context) error { return s.Acquire(ctx, 1) })
		synctest.Wait()
		cancel(errBoom)
		assert.ErrorIs(t, failure(large), context.Canceled)
		assert.ErrorIs(t, failure(large), errBoom)
		value(t, small)
		s.Release(2)
		assert.ErrorIs(t, s.Acquire(ctx, 1), errBoom)
		assertFree(t, s, 2)
	})
}

func TestMisuseOfALockIsReported(t *testing.T) {
	bubble(t, executor.Config{}, func(t *testing.T, e *executor.Executor) {
		s := newSemaphore(t, 2)
		var m executor.Mutex
		assert.ErrorContains(t, errOf(executor.NewSemaphore(0)), "at least 1 permit, not 0")
		assert.ErrorContains(t, s.Acquire(bg, 3), "3 of a semaphore's 2")
		assert.ErrorContains(t, s.Acquire(bg, -1), "-1 of")
		assert.ErrorContains(t, new(executor.Semaphore).Acquire(bg, 1), "NewSemaphore")
		assert.PanicsWithValue(t, "executor: release of 1 permits of a semaphore, of which 0 are held", func() { s.Release(1) })
		assert.PanicsWithValue(t, "executor: unlock of unlocked Mutex", m.Unlock)

		assert.ErrorIs(t, failure(spawn(e, func(ctx context.Context) error { return errors.Join(m.Lock(ctx), m.Lock(ctx)) })), promise.ErrDeadlock)
		err := on(t, e, func() error { return m.Lock(bg) })
		assert.ErrorIs(t, err, promise.ErrWouldBlock)
		assert.NotErrorIs(t, err, promise.ErrDeadlock)
		m.Unlock()
		assert.NoError(t, on(t, e, func() error { return m.Lock(bg) }))
	})
}

// Guarantee R8.
func TestAHolderThatPanicsOrIsUnwoundPassesTheLockOn(t *testing.T) {
	for _, fault := range faults {
		bubble(t, executor.Config{OnPanic: ignorePanic}, func(t *testing.T, e *executor.Executor) {
			var m executor.Mutex
			hold := func(ctx context.Context) error {
				if err := m.Lock(ctx); err != nil {
					return err
				}
				defer m.Unlock()
				defer fault.raise()
				return sleep(ctx, e, time.Second)
			}
			spawn(e, hold)
			spawn(e, hold)
			synctest.Wait()
			require.NoError(t, m.Lock(bg))

			stubborn := spawn(e, func(ctx context.Context) error {
				for {
					_ = m.Lock(context.WithoutCancel(ctx))
				}
			})
			synctest.Wait()
			<-e.ShutdownNow().Done()
			assert.ErrorIs(t, failure(stubborn), executor.ErrShutdown)
			m.Unlock()
			assert.NoError(t, m.Lock(bg))
		})
	}
}

// Guarantee R8.
func TestACancelAgainstAGrantLosesNoPermitInAnyOrder(t *testing.T) {
	outcomes := map[bool]int{}
	testkit.Explore(t, testkit.Config{Runs: 100}, func(t testing.TB, s *testkit.Sim) {
		sem := newSemaphore(t, 1)
		require.True(t, sem.TryAcquire(1))
		waiter := executor.Spawn(bg, s.Executor("waiter"), func(ctx context.Context) error { return sem.Acquire(ctx, 1) })
		s.RunUntilIdle()
		require.NoError(t, s.Executor("holder").Execute(func() { sem.Release(1) }))
		require.NoError(t, s.Executor("boss").Execute(func() { waiter.Cancel() }))
		_, err := testkit.Await(s, waiter)
		s.RunUntilIdle()
		require.Equal(t, err != nil, sem.TryAcquire(1))
		outcomes[err == nil]++
	})
	assert.Len(t, outcomes, 2)
}

// Guarantee R8.
func TestAHostThatCrashesKeepsNeitherAPermitNorAPlace(t *testing.T) {
	testkit.Explore(t, testkit.Config{Runs: 200}, func(t testing.TB, s *testkit.Sim) {
		sem, inside := newSemaphore(t, 1), map[string]bool{}
		use := func(host string) *done {
			e := s.Executor(host)
			return executor.Spawn(bg, e, func(ctx context.Context) error {
				if err := sem.Acquire(ctx, 1); err != nil {
					return err
				}
				defer sem.Release(1)
				assert.Empty(t, inside)
				inside[host] = true
				defer delete(inside, host)
				return sleep(ctx, e, time.Second)
			})
		}
		use("doomed")
		use("doomed")
		survivors := []*done{use("a"), use("b")}
		for range s.Choose(12) {
			s.Step()
		}
		s.Crash("doomed")
		delete(inside, "doomed")
		for _, f := range survivors {
			require.NoError(t, errOf(testkit.Await(s, f)))
		}
		assertFree(t, sem, 1)
	})
}

// Guarantees R8, R11.
func TestAMutexExcludesRoutinesAndGoroutinesThatKeepGivingUp(t *testing.T) {
	var m executor.Mutex
	var all sync.WaitGroup
	count, entered := 0, make([]int, 6)
	for i := range entered {
		work := func(ctx context.Context) error {
			for round := range 300 {
				ctx, cancel := context.WithTimeout(ctx, time.Duration(round%30)*10*time.Microsecond+time.Duration(round%2)*time.Minute)
				if m.Lock(ctx) == nil {
					seen := count
					_ = executor.Yield(ctx) // its context may have ended
					count, entered[i] = seen+1, entered[i]+1
					m.Unlock()
				}
				cancel()
				runtime.Gosched()
			}
			return ctx.Err()
		}
		if i < 2 {
			all.Go(func() { _ = work(bg) })
		} else {
			f := spawn(newExecutor(t, executor.Config{Name: fmt.Sprint(i)}), work)
			all.Go(func() { <-f.Done() })
		}
	}
	all.Wait()
	for _, n := range entered {
		assert.GreaterOrEqual(t, n, 150)
		count -= n
	}
	assert.Zero(t, count)
}
