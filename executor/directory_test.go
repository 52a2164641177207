package executor_test

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/eddy/eddy/executor"
	"github.com/eddy/eddy/group"
	"github.com/eddy/eddy/promise"
	"github.com/eddy/eddy/scheduled"
)

// A vault is the store behind a directory of counters. It fails the test if a key is ever loaded twice at once.
type vault struct {
	t          *testing.T
	clock      scheduled.Scheduler
	load, save time.Duration

	mu          sync.Mutex
	values      map[string]int
	out         map[string]bool
	loads, peak int
	failLoads   int
	failSaves   bool
}

func newVault(t *testing.T, clock scheduled.Scheduler, load, save time.Duration) *vault {
	return &vault{t: t, clock: clock, load: load, save: save, values: map[string]int{}, out: map[string]bool{}}
}

func (v *vault) directory(s executor.Service, cfg executor.DirectoryConfig[int]) *executor.Directory[int] {
	cfg.Init, cfg.OnStop = v.take, v.put
	d, err := executor.NewDirectory(s, cfg)
	require.NoError(v.t, err)
	return d
}

func (v *vault) take(ctx context.Context, key string, _ *counter) (*int, error) {
	v.mu.Lock()
	assert.False(v.t, v.out[key], "two actors for %s", key)
	v.loads++
	v.failLoads--
	n, fail := v.values[key], v.failLoads >= 0
	if !fail {
		v.out[key] = true
	}
	v.peak = max(v.peak, len(v.out))
	v.mu.Unlock()
	if err := doze(ctx, v.clock, v.load); err != nil || fail {
		return nil, cmp.Or(err, errBoom)
	}
	return &n, nil
}

func (v *vault) put(ctx context.Context, key string, n *int, _ error) error {
	err := doze(ctx, v.clock, v.save)
	v.mu.Lock()
	defer v.mu.Unlock()
	if delete(v.out, key); err != nil || v.failSaves {
		return cmp.Or(err, errBoom)
	}
	v.values[key] = *n
	return nil
}

func (v *vault) saved() map[string]int {
	v.mu.Lock()
	defer v.mu.Unlock()
	return maps.Clone(v.values)
}

func next(n *int) (int, error) {
	*n++
	return *n, nil
}

// Guarantee A9.
func TestTheFirstMessageMakesTheActorOnTheMemberThatOwnsTheKey(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g, err := group.NewExecutors(3, executor.Config{})
		require.NoError(t, err)
		v := newVault(t, g, time.Second, time.Second)
		d, want := v.directory(g, executor.DirectoryConfig[int]{}), map[string]int{}
		assert.Equal(t, executor.NotStarted, g.At(0).State())
		for i := range 60 {
			key := fmt.Sprint("key", i%20)
			want[key]++
			require.NoError(t, d.Tell(key, func(n *int) {
				*n++
				assert.True(t, g.At(g.Index(key)).InLoop())
			}))
		}
		pass(time.Hour)
		assert.Equal(t, 20, d.Len())
		assert.Empty(t, v.saved())

		assert.Zero(t, value(t, g.ShutdownGracefully(0, time.Minute)))
		assert.Equal(t, want, v.saved())
		assert.Zero(t, d.Len())
		assert.ErrorIs(t, d.Tell("key1", increment), executor.ErrShutdown)
	})
}

// Guarantee A9.
func TestAnActorStopsWhenIdleUnlessItIsInUse(t *testing.T) {
	bubble(t, executor.Config{}, func(t *testing.T, e *executor.Executor) {
		v := newVault(t, e, 0, 0)
		d := v.directory(e, executor.DirectoryConfig[int]{IdleTimeout: 80, InUse: func(n *int) bool { return *n == 2 }})
		executor.AskKeyAsync(t.Context(), d, "busy", slowly(e, 200))
		for _, key := range []string{"idle", "in use", "in use", "touched"} {
			require.NoError(t, d.Tell(key, increment))
		}
		pass(75)
		value(t, executor.AskKey(d, "touched", read))
		pass(4)
		assert.Empty(t, v.saved())
		pass(11)
		assert.Equal(t, map[string]int{"idle": 1}, v.saved())
		pass(64)
		assert.Len(t, v.saved(), 1)
		pass(11)
		assert.Equal(t, map[string]int{"idle": 1, "touched": 1}, v.saved())
		pass(114)
		assert.NotContains(t, v.saved(), "busy", "its idle time began when its message ended")
		pass(time.Microsecond)
		assert.Equal(t, 1, d.Len())

		require.NoError(t, d.Tell("in use", increment))
		pass(90)
		assert.Zero(t, d.Len())
		assert.Zero(t, e.Stats().Timers, "an empty directory wakes nobody")
	})
}

// Guarantee A9.
func TestAMessageAtAnyInstantOfAStopIsNeitherLostNorReordered(t *testing.T) {
	for gap := time.Duration(75); gap < 125; gap++ {
		bubble(t, executor.Config{}, func(t *testing.T, e *executor.Executor) {
			v := newVault(t, e, 10, 10)
			d := v.directory(e, executor.DirectoryConfig[int]{IdleTimeout: 80})
			var asks []*promise.Future[int]
			for range 5 {
				asks = append(asks, executor.AskKey(d, "k", next), executor.AskKeyAsync(t.Context(), d, "k", slowly(e, 0)))
				time.Sleep(gap)
			}
			require.NoError(t, e.Shutdown(t.Context()))
			require.Equal(t, upTo(11)[1:], value(t, promise.All(nil, asks...)))
			require.Equal(t, map[string]int{"k": 10}, v.saved())
		})
	}
}

// Guarantee A9.
func TestAFailedLoadFailsTheWaitingMessagesAndALaterOneTriesAgain(t *testing.T) {
	var log logbook
	bubble(t, executor.Config{Logger: log.logger()}, func(t *testing.T, e *executor.Executor) {
		v := newVault(t, e, time.Second, 0)
		v.failLoads = 1
		d := v.directory(e, executor.DirectoryConfig[int]{Name: "tills"})
		for _, ask := range []*promise.Future[int]{executor.AskKey(d, "k", next), executor.AskKeyAsync(t.Context(), d, "k", slowly(e, 0))} {
			assert.ErrorIs(t, failure(ask), errBoom)
			assert.ErrorIs(t, failure(ask), executor.ErrActorStopped)
		}
		assert.Equal(t, 1, value(t, executor.AskKey(d, "k", next)))
		assert.Equal(t, 2, v.loads)
		require.Len(t, log.all(), 1)
		assert.Contains(t, log.all()[0], "actor=tills/k error=boom")
		require.NoError(t, e.Shutdown(t.Context()))
	})
}

// Guarantee A9.
func TestAPanicCostsAKeyOneMessage(t *testing.T) {
	for _, fault := range faults {
		bubble(t, executor.Config{OnPanic: ignorePanic}, func(t *testing.T, e *executor.Executor) {
			v := newVault(t, e, time.Second, time.Second)
			d := v.directory(e, executor.DirectoryConfig[int]{})
			bad := func(*int) (int, error) { fault.raise(); return 0, nil }
			var asks []*promise.Future[int]
			for range 20 {
				asks = append(asks, executor.AskKey(d, "k", next))
				executor.AskKey(d, "k", bad)
			}
			assert.ErrorContains(t, failure(executor.AskKey(d, "k", bad)), `actor "k"`)
			assert.Equal(t, upTo(21)[1:], value(t, promise.All(nil, asks...)))
			pass(time.Second)
			assert.Zero(t, d.Len(), "nothing is loaded for no message")
		})
	}
}

// Guarantee A9.
func TestAnActorThatStopsItselfMakesWayForTheNext(t *testing.T) {
	bubble(t, executor.Config{}, func(t *testing.T, e *executor.Executor) {
		d, err := executor.NewDirectory(e, executor.DirectoryConfig[int]{
			Init: func(_ context.Context, _ string, self *counter) (*int, error) {
				return new(int), errOf(self.Schedule(time.Second, func(*int) { self.Stop() }))
			},
		})
		require.NoError(t, err)
		assert.Equal(t, 1, value(t, executor.AskKey(d, "k", next)))
		pass(time.Second)
		assert.Zero(t, d.Len())
		assert.Equal(t, 1, value(t, executor.AskKey(d, "k", next)))
		require.NoError(t, e.Shutdown(t.Context()))
		assert.Zero(t, d.Len())
	})
}

// Guarantee A10.
func TestTheLeastRecentlyUsedActorMakesRoom(t *testing.T) {
	bubble(t, executor.Config{}, func(t *testing.T, e *executor.Executor) {
		v := newVault(t, e, 1, 1)
		d := v.directory(e, executor.DirectoryConfig[int]{MaxLive: 3})
		executor.AskKeyAsync(t.Context(), d, "busy", slowly(e, time.Minute))
		for _, key := range []string{"a", "b", "a", "c"} {
			value(t, executor.AskKey(d, key, next))
		}
		assert.Equal(t, map[string]int{"b": 1}, v.saved())
		require.NoError(t, e.Shutdown(t.Context()))
		assert.Equal(t, 3, v.peak)
	})
}

// Guarantees A9, A10.
func TestMoreBusyKeysThanPlacesAllGetTheirTurn(t *testing.T) {
	const keys, each = 40, 50
	g, err := group.NewExecutors(2, executor.Config{})
	require.NoError(t, err)
	v := newVault(t, g, 0, 0)
	d, want := v.directory(g, executor.DirectoryConfig[int]{MaxLive: 5, IdleTimeout: time.Microsecond}), map[string]int{}
	var wg sync.WaitGroup
	for i := range keys {
		key := strconv.Itoa(i)
		want[key] = 2 * each
		wg.Go(func() {
			for n := range each {
				assert.NoError(t, d.Tell(key, increment))
				got, err := executor.AskKeyAsync(t.Context(), d, key, slowly(g, 0)).Await(t.Context())
				assert.NoError(t, err)
				assert.Equal(t, 2*n+2, got)
			}
		})
	}
	wg.Wait()
	require.NoError(t, g.Shutdown(t.Context()))
	assert.Equal(t, want, v.saved())
	assert.LessOrEqual(t, v.peak, 5)
}

// Guarantee A10.
func TestAKeyThatNeverRestsDoesNotKeepItsPlaceForEver(t *testing.T) {
	bubble(t, executor.Config{}, func(t *testing.T, e *executor.Executor) {
		d := newVault(t, e, 0, 0).directory(e, executor.DirectoryConfig[int]{MaxLive: 1})
		var stop atomic.Bool
		var again func(context.Context, *int) (int, error)
		again = func(ctx context.Context, _ *int) (int, error) {
			if !stop.Load() {
				executor.AskKeyAsync(t.Context(), d, "hot", again)
			}
			return 0, doze(ctx, e, time.Second)
		}
		executor.AskKeyAsync(t.Context(), d, "hot", again)
		pass(time.Minute)
		start := time.Now()
		value(t, executor.AskKey(d, "cold", read))
		assert.LessOrEqual(t, time.Since(start), 2*time.Second)
		stop.Store(true)
		require.NoError(t, e.Shutdown(t.Context()))
	})
}

// Guarantee A10.
func TestActorsThatAskOtherKeysAreNotStuckAtTheLimit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g, err := group.NewExecutors(2, executor.Config{})
		require.NoError(t, err)
		v := newVault(t, g, time.Millisecond, time.Millisecond)
		d := v.directory(g, executor.DirectoryConfig[int]{MaxLive: 4})
		var asks []*promise.Future[int]
		for i := range 100 {
			asks = append(asks, executor.AskKeyAsync(t.Context(), d, fmt.Sprint("from", i), awaiting(func(context.Context) *promise.Future[int] {
				return executor.AskKey(d, fmt.Sprint("to", i), next)
			})))
		}
		assert.Equal(t, slices.Repeat([]int{1}, 100), value(t, promise.All(nil, asks...)))
		pass(time.Second)
		assert.LessOrEqual(t, d.Len(), 4)
		require.NoError(t, g.Shutdown(t.Context()))
		assert.LessOrEqual(t, v.peak, 8)
	})
}

// Guarantee A6.
func TestAHookThatAwaitsItsOwnKeyGetsAnError(t *testing.T) {
	bubble(t, executor.Config{}, func(t *testing.T, e *executor.Executor) {
		var errs journal[error]
		var d *executor.Directory[int]
		d, err := executor.NewDirectory(e, executor.DirectoryConfig[int]{
			IdleTimeout: time.Second,
			Init:        func(context.Context, string, *counter) (*int, error) { return new(int), nil },
			OnStop: func(ctx context.Context, key string, n *int, _ error) error {
				if *n > 0 {
					errs.add(errOf(executor.AskKey(d, key, read).Await(ctx)))
				}
				return nil
			},
		})
		require.NoError(t, errors.Join(err, d.Tell("k", increment)))
		pass(time.Minute)
		require.Len(t, errs.all(), 1)
		assert.ErrorIs(t, errs.all()[0], promise.ErrDeadlock)
	})
}

// Guarantees A7, A9.
func TestAShutdownSavesEveryKeyOrSaysThatItCouldNot(t *testing.T) {
	if testing.Short() {
		t.Skip("it is a long simulation")
	}
	const keys = 10_000 // more than stop at once
	for name, c := range map[string]struct {
		timeout   time.Duration
		held      bool
		failSaves bool
		saved     int
		err       error
	}{
		"quiet":                 {timeout: time.Minute, saved: keys},
		"never quiet":           {timeout: time.Minute, held: true, saved: keys, err: executor.ErrCutShort},
		"saves that fail":       {timeout: time.Minute, failSaves: true, err: errBoom},
		"saves that outlast it": {timeout: 1500 * time.Millisecond, saved: 4096, err: executor.ErrShutdown},
	} {
		t.Run(name, func(t *testing.T) {
			bubble(t, executor.Config{Logger: slog.New(slog.DiscardHandler)}, func(t *testing.T, e *executor.Executor) {
				v := newVault(t, e, 0, time.Second)
				v.failSaves = c.failSaves
				d := v.directory(e, executor.DirectoryConfig[int]{})
				for i := range keys {
					require.NoError(t, d.Tell(strconv.Itoa(i), increment))
				}
				if c.held {
					require.NoError(t, errOf(e.Hold()))
				}
				err := failure(e.ShutdownGracefully(0, c.timeout))
				assert.ErrorIs(t, err, c.err)
				if c.saved < keys {
					assert.ErrorContains(t, err, fmt.Sprintf("and %d more", keys-c.saved-20))
				}
				assert.Len(t, v.saved(), c.saved)
				assert.Empty(t, v.out, "every hook has run")
			})
		})
	}
}

// Guarantee E4.
func TestRefusedMessagesMakeNoActor(t *testing.T) {
	bubble(t, executor.Config{MaxPending: 2}, func(t *testing.T, e *executor.Executor) {
		v, release := newVault(t, e, 0, 0), occupy(t, e)
		d := v.directory(e, executor.DirectoryConfig[int]{MaxMailbox: 1})
		require.NoError(t, d.Tell("a", increment))
		err := d.Tell("a", increment)
		assert.ErrorIs(t, err, executor.ErrQueueFull)
		assert.ErrorContains(t, err, "DirectoryConfig.MaxMailbox (1)")
		require.NoError(t, d.Tell("b", increment))
		assert.ErrorIs(t, d.Tell("c", increment), executor.ErrQueueFull)
		assert.ErrorIs(t, failure(executor.AskKey(d, "d", next)), executor.ErrQueueFull)
		release()
		synctest.Wait()
		assert.Equal(t, 2, d.Len())
		assert.Equal(t, 1, value(t, executor.AskKey(d, "c", next)))
		require.NoError(t, e.Shutdown(t.Context()))
	})
}

func TestBadDirectoryConfigurationNamesTheField(t *testing.T) {
	type config = executor.DirectoryConfig[int]
	g, err := group.NewExecutors(2, executor.Config{})
	require.NoError(t, err)
	defer func() { value(t, g.ShutdownNow()) }()
	init := func(context.Context, string, *counter) (*int, error) { return new(int), nil }
	for want, cfg := range map[string]config{
		"Init is nil":                          {},
		"IdleTimeout -1ns":                     {Init: init, IdleTimeout: -1},
		"MaxLive -1":                           {Init: init, MaxLive: -1},
		"MaxPending -1":                        {Init: init, MaxPending: -1},
		"SaveEvery is set, but Save is nil":    {Init: init, SaveEvery: 1},
		"MaxMailbox -1":                        {Init: init, MaxMailbox: -1},
		"MaxLive 1 is less than the group's 2": {Init: init, MaxLive: 1},
		"InUse is set, but IdleTimeout is not": {Init: init, InUse: func(*int) bool { return true }},
	} {
		assert.ErrorContains(t, errOf(executor.NewDirectory(g, cfg)), "DirectoryConfig."+want)
	}
	assert.ErrorContains(t, errOf(executor.NewDirectory(nil, config{Init: init})), "service is nil")
	assert.ErrorContains(t, failure(executor.AskKey(nil, "k", read)), "directory is nil")
	d, err := executor.NewDirectory(g, config{Init: init})
	require.NoError(t, err)
	assert.ErrorContains(t, d.Tell("k", nil), "msg is nil")
}

// Guarantee A9.
func TestSendersThatAreRefusedTogetherLeaveNoTrace(t *testing.T) {
	bubble(t, executor.Config{MaxPending: 1}, func(t *testing.T, e *executor.Executor) {
		d, release := newVault(t, e, 0, 0).directory(e, executor.DirectoryConfig[int]{}), occupy(t, e)
		require.NoError(t, e.Execute(nothing))
		var senders sync.WaitGroup
		for range 4 {
			senders.Go(func() {
				for range 20_000 {
					assert.Error(t, d.Tell("a", increment))
				}
			})
		}
		senders.Wait()
		release()
		synctest.Wait()
		assert.Zero(t, d.Len())
	})
}

// Guarantee A10.
func TestAnIdleActorMakesRoomForAKeyThatALeavingOneAwaits(t *testing.T) {
	bubble(t, executor.Config{}, func(t *testing.T, e *executor.Executor) {
		d, release := newVault(t, e, 0, 0).directory(e, executor.DirectoryConfig[int]{MaxLive: 2}), occupy(t, e)
		f := executor.AskKeyAsync(t.Context(), d, "a", func(ctx context.Context, _ *int) (int, error) {
			return executor.AskKey(d, "x", next).Await(ctx)
		})
		require.NoError(t, errors.Join(d.Tell("b", increment), d.Tell("c", increment)))
		release()
		assert.Equal(t, 1, value(t, f))
	})
}

// Guarantee A9.
func TestADirectoryOnAWrappedGroupUsesEveryMember(t *testing.T) {
	g, err := group.NewExecutors(3, executor.Config{})
	require.NoError(t, err)
	d := newVault(t, g, 0, 0).directory(disguised{g}, executor.DirectoryConfig[int]{})
	for i := range 20 {
		key := strconv.Itoa(i)
		require.NoError(t, d.Tell(key, func(*int) { assert.True(t, g.At(g.Index(key)).InLoop()) }))
	}
	require.NoError(t, g.Shutdown(t.Context()))
}

// Guarantee R7.
func TestAKeyWhoseOnlyRequestIsWithdrawnLeavesNothingBehind(t *testing.T) {
	bubble(t, executor.Config{}, func(t *testing.T, e *executor.Executor) {
		d, release := newVault(t, e, 0, 0).directory(e, executor.DirectoryConfig[int]{MaxMailbox: 1, MaxPending: 1}), occupy(t, e)
		require.True(t, executor.AskKey(d, "k", next).Cancel())
		second := executor.AskKey(d, "k", next)
		release()
		assert.Equal(t, 1, value(t, second))
		assert.Equal(t, 2, value(t, executor.AskKey(d, "k", next)))
		assert.Equal(t, 1, d.Len())
	})
}
