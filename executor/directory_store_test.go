package executor_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/eddy/eddy/executor"
	"github.com/eddy/eddy/promise"
)

// A shelf is a store that can be down. Only the executor uses it, and the test once that has settled.
type shelf struct {
	e      *executor.Executor
	start  time.Time
	takes  time.Duration
	down   bool
	values map[string]int
	loads  int
	saves  []string // those that have succeeded
}

func newShelf(e *executor.Executor) *shelf {
	return &shelf{e: e, start: time.Now(), values: map[string]int{}}
}

func (s *shelf) load(_ context.Context, key string, _ *counter) (*int, error) {
	if s.down {
		return nil, errBoom
	}
	s.loads++
	return new(s.values[key]), nil
}

func (s *shelf) save(ctx context.Context, key string, n *int) error {
	if err := doze(ctx, s.e, s.takes); err != nil {
		return err
	}
	if s.down {
		return errBoom
	}
	s.values[key] = *n
	s.saves = append(s.saves, fmt.Sprintf("%s=%d %v at %v", key, *n, executor.WhyStopping(ctx), time.Since(s.start).Round(time.Second)))
	return nil
}

// set goes by way of the executor, for the race detector.
func (s *shelf) set(t *testing.T, down bool) {
	on(t, s.e, func() bool { s.down = down; return down })
}

func (s *shelf) directory(t *testing.T, cfg executor.DirectoryConfig[int]) *executor.Directory[int] {
	cfg.Init = s.load
	if cfg.OnStop == nil {
		cfg.Save = s.save
	}
	d, err := executor.NewDirectory(s.e, cfg)
	require.NoError(t, err)
	return d
}

func withShelf(t *testing.T, body func(t *testing.T, e *executor.Executor, s *shelf, log *logbook)) {
	log := new(logbook)
	bubble(t, executor.Config{Logger: log.logger()}, func(t *testing.T, e *executor.Executor) { body(t, e, newShelf(e), log) })
}

// eachHook runs body with a directory that stores by Save, and with one that does by OnStop.
func eachHook(t *testing.T, body func(t *testing.T, s *shelf, cfg executor.DirectoryConfig[int])) {
	withShelf(t, func(t *testing.T, _ *executor.Executor, s *shelf, _ *logbook) {
		body(t, s, executor.DirectoryConfig[int]{})
	})
	withShelf(t, func(t *testing.T, _ *executor.Executor, s *shelf, _ *logbook) {
		body(t, s, executor.DirectoryConfig[int]{OnStop: func(ctx context.Context, key string, n *int, _ error) error { return s.save(ctx, key, n) }})
	})
}

// Guarantee A12.
func TestAStateIsSavedWithinAMinuteAndLetGoAfterAQuarterOfAnHour(t *testing.T) {
	withShelf(t, func(t *testing.T, e *executor.Executor, s *shelf, _ *logbook) {
		d := s.directory(t, executor.DirectoryConfig[int]{})
		for range 5 {
			require.NoError(t, d.Tell("k", increment))
			pass(25 * time.Second)
		}
		pass(time.Hour)
		assert.Equal(t, []string{"k=3 not stopping at 1m0s", "k=5 not stopping at 2m15s", "k=5 idle at 16m53s"}, s.saves)
		assert.Zero(t, d.Len())
		assert.Zero(t, e.Stats().Timers)
	})
}

// Guarantee A12.
func TestASaveGoesAheadOfABacklogAndFollowsATimer(t *testing.T) {
	withShelf(t, func(t *testing.T, e *executor.Executor, s *shelf, _ *logbook) {
		d, err := executor.NewDirectory(e, executor.DirectoryConfig[int]{
			Init: func(_ context.Context, _ string, self *counter) (*int, error) {
				return new(int), errOf(self.Schedule(time.Hour, increment))
			},
			Save: s.save, SaveEvery: 10 * time.Second, IdleTimeout: -1,
		})
		require.NoError(t, err)
		for range 7 {
			executor.AskKeyAsync(bg, d, "k", slowly(e, 4*time.Second))
		}
		pass(24 * time.Hour)
		assert.Equal(t, []string{"k=4 not stopping at 16s", "k=7 not stopping at 30s", "k=8 not stopping at 1h0m10s"}, s.saves)
		assert.Equal(t, 1, d.Len())
	})
}

// Guarantee A12.
func TestKeysThatChangeTogetherAreSavedOverTheWholePeriod(t *testing.T) {
	const keys = 12_000
	withShelf(t, func(t *testing.T, _ *executor.Executor, s *shelf, _ *logbook) {
		d := s.directory(t, executor.DirectoryConfig[int]{})
		for i := range keys {
			require.NoError(t, d.Tell(strconv.Itoa(i), increment))
		}
		for range 60 {
			before := on(t, s.e, func() int { return len(s.saves) })
			pass(time.Second)
			assert.Less(t, len(s.saves)-before, 2*keys/60)
		}
		assert.Len(t, s.saves, keys)
	})
}

// Guarantee A7.
func TestAKeyGoesOnServingWhileItsStateCannotBeStored(t *testing.T) {
	eachHook(t, func(t *testing.T, s *shelf, cfg executor.DirectoryConfig[int]) {
		cfg.IdleTimeout = time.Minute
		d := s.directory(t, cfg)
		assert.Equal(t, 1, value(t, executor.AskKey(d, "k", next)))
		s.set(t, true)
		pass(time.Hour)
		assert.Equal(t, 2, value(t, executor.AskKey(d, "k", next)))
		pass(time.Hour)
		s.set(t, false)
		pass(31 * time.Second)
		assert.Equal(t, map[string]int{"k": 2}, s.values)
		assert.Equal(t, 1, s.loads)
		assert.Zero(t, d.Len())
	})
}

// Guarantee A7.
func TestAKeyThatHasPanickedWaitsForItsSave(t *testing.T) {
	eachHook(t, func(t *testing.T, s *shelf, cfg executor.DirectoryConfig[int]) {
		d := s.directory(t, cfg)
		value(t, executor.AskKey(d, "k", next))
		s.set(t, true)
		require.NoError(t, d.Tell("k", faultyMessage))
		later := executor.AskKey(d, "k", next)
		pass(10 * time.Minute)
		assert.False(t, later.IsDone())
		s.set(t, false)
		assert.Equal(t, 2, value(t, later))
		assert.Contains(t, s.saves[0], "k=1 failed")
	})
}

// Guarantees A7, A10.
func TestWhileSavesFailNewKeysWaitAtTheLimitAndNothingIsDropped(t *testing.T) {
	eachHook(t, func(t *testing.T, s *shelf, cfg executor.DirectoryConfig[int]) {
		cfg.MaxLive, cfg.MaxPending = 2, 3
		d := s.directory(t, cfg)
		value(t, promise.All(nil, executor.AskKey(d, "a", next), executor.AskKey(d, "b", next)))
		s.set(t, true)
		require.NoError(t, errors.Join(d.Tell("c", increment), d.Tell("d", increment)))
		pass(time.Hour)
		assert.Equal(t, 2, value(t, executor.AskKey(d, "a", next)))
		require.NoError(t, d.Tell("e", increment))
		err := d.Tell("f", increment)
		assert.ErrorIs(t, err, executor.ErrQueueFull)
		assert.ErrorContains(t, err, "DirectoryConfig.MaxPending (3)")
		assert.Equal(t, 2, d.Len())
		s.set(t, false)
		pass(time.Minute)
		assert.Contains(t, s.saves[0], map[bool]string{true: "making room", false: " at "}[cfg.OnStop != nil])
		require.NoError(t, s.e.Shutdown(bg))
		assert.Equal(t, map[string]int{"a": 2, "b": 1, "c": 1, "d": 1, "e": 1}, s.values)
	})
}

// Guarantees A7, S10.
func TestAShutdownOutlastsAnOutageOrNamesTheKey(t *testing.T) {
	for outage, saved := range map[time.Duration]bool{50 * time.Second: true, time.Hour: false} {
		eachHook(t, func(t *testing.T, s *shelf, cfg executor.DirectoryConfig[int]) {
			var closedAt time.Duration
			require.NoError(t, s.e.OnQuiet(func() { closedAt = time.Since(s.start) }))
			d := s.directory(t, cfg)
			value(t, executor.AskKey(d, "meter", next))
			s.set(t, true)
			require.NoError(t, errOf(s.e.Schedule(outage, func() { s.down = false })))
			err := failure(s.e.ShutdownGracefully(0, 64*time.Second))
			if saved {
				require.NoError(t, err)
				assert.Contains(t, s.saves[0], "meter=1 shut down")
			} else {
				assert.ErrorIs(t, err, errBoom)
				assert.ErrorContains(t, err, `"meter"`)
				assert.Equal(t, 56*time.Second, closedAt)
			}
		})
	}
}

// Guarantee A7.
func TestABacklogLeavesTheTimeForItsSave(t *testing.T) {
	for _, each := range []time.Duration{time.Second, time.Hour} {
		for _, alone := range []bool{false, true} {
			withShelf(t, func(t *testing.T, e *executor.Executor, s *shelf, log *logbook) {
				s.takes = time.Second
				d := s.directory(t, executor.DirectoryConfig[int]{})
				ask := func() *promise.Future[int] { return executor.AskKeyAsync(bg, d, "k", slowly(e, each)) }
				if alone {
					a := executor.NewActorAsync(e, func(context.Context, *counter) (*int, error) { return new(int), nil },
						func(ctx context.Context, n *int, _ error) error { return s.save(ctx, "k", n) }, executor.ActorConfig{})
					ask = func() *promise.Future[int] { return executor.AskAsync(bg, a, slowly(e, each)) }
				}
				var asks []*promise.Future[int]
				for range 25 {
					asks = append(asks, ask())
				}
				report := reportOf(t, e.ShutdownGracefully(0, 20*time.Second))
				acknowledged := len(slices.DeleteFunc(asks, func(f *promise.Future[int]) bool { return failure(f) != nil }))
				assert.InDelta(t, int(15*time.Second/each), acknowledged, 1)
				assert.GreaterOrEqual(t, s.values["k"], acknowledged)
				assert.Equal(t, []string{fmt.Sprintf("k=%d shut down at 16s", s.values["k"])}, s.saves)
				assert.False(t, report.TimedOut)
				assert.InDelta(t, 25-acknowledged, report.Dropped, 1)
				assert.Contains(t, strings.Join(log.all(), "\n"), "dropped messages")
			})
		}
	}
}

// Guarantee A7.
func TestHooksThatSendToEachOthersKeysDoNotKeepAShutdownGoing(t *testing.T) {
	withShelf(t, func(t *testing.T, e *executor.Executor, s *shelf, _ *logbook) {
		var d *executor.Directory[int]
		accepted := 1
		d = s.directory(t, executor.DirectoryConfig[int]{OnStop: func(ctx context.Context, key string, n *int, _ error) error {
			if d.Tell(map[string]string{"a": "b", "b": "a"}[key], increment) == nil {
				accepted++
			}
			return s.save(ctx, key, n)
		}})
		require.NoError(t, d.Tell("a", increment))
		e.ShutdownGracefully(0, time.Hour)
		assert.Zero(t, terminatesAfter(t, e, 0))
		assert.Equal(t, accepted, s.values["a"]+s.values["b"])
	})
}

// Guarantee A11.
func TestALoadIsTriedAgainForEachTellForAMinute(t *testing.T) {
	withShelf(t, func(t *testing.T, e *executor.Executor, s *shelf, log *logbook) {
		d := s.directory(t, executor.DirectoryConfig[int]{})
		s.set(t, true)
		require.NoError(t, errors.Join(d.Tell("k", increment), d.Tell("k", increment)))
		assert.ErrorIs(t, failure(executor.AskKey(d, "k", next)), errBoom)
		pass(50 * time.Second)
		require.NoError(t, d.TellAsync(bg, "k", func(_ context.Context, n *int) error { *n += 10; return nil }))
		pass(50 * time.Second)
		s.set(t, false)
		pass(10 * time.Second)
		assert.Equal(t, 10, value(t, executor.AskKey(d, "k", read)))
		assert.EqualValues(t, 2, e.Stats().Dropped)
		assert.Zero(t, e.Stats().Pending)
		require.Len(t, log.all(), 2)
		assert.Contains(t, log.all()[1], "dropped messages\" executor=eddy actor=k count=2")
	})
}

// Guarantee A11.
func TestTheTellsBehindAFatalPanicAreCountedAndLoggedTogether(t *testing.T) {
	var log logbook
	bubble(t, executor.Config{Logger: log.logger(), OnPanic: ignorePanic}, func(t *testing.T, e *executor.Executor) {
		a, release := newCounter(e, executor.ActorConfig{Name: "till"}), occupy(t, e)
		require.NoError(t, a.Tell(faultyMessage))
		for range 100 {
			require.NoError(t, a.Tell(increment))
		}
		release()
		require.Len(t, log.settled(), 1)
		assert.Contains(t, log.all()[0], "actor=till count=100")
		assert.EqualValues(t, 100, e.Stats().Dropped)
	})
}

// Guarantees A11, R7.
func TestAnAcceptedTellAsyncOutlivesItsContextAndLogsItsError(t *testing.T) {
	withShelf(t, func(t *testing.T, e *executor.Executor, s *shelf, log *logbook) {
		type tenant struct{}
		d := s.directory(t, executor.DirectoryConfig[int]{})
		ctx, cancel := context.WithCancel(context.WithValue(bg, tenant{}, "ann"))
		msg := func(ctx context.Context, n *int) error {
			assert.NoError(t, errOf(slowly(e, time.Second)(ctx, n)))
			return fmt.Errorf("no stock for %v", ctx.Value(tenant{}))
		}
		require.NoError(t, errors.Join(d.TellAsync(ctx, "k", msg), d.TellAsync(ctx, "k", msg)))
		cancel()
		assert.ErrorIs(t, d.TellAsync(ctx, "k", msg), context.Canceled)
		assert.ErrorContains(t, d.TellAsync(bg, "k", nil), "msg is nil")
		assert.Equal(t, 2, value(t, executor.AskKey(d, "k", read)))
		require.Len(t, log.settled(), 2)
		assert.Contains(t, log.all()[0], "no stock for ann")
	})
}

// Guarantee A10.
func TestAKeyThatIsInUseIsTheLastToMakeRoom(t *testing.T) {
	eachHook(t, func(t *testing.T, s *shelf, cfg executor.DirectoryConfig[int]) {
		cfg.MaxLive, cfg.InUse = 3, func(n *int) bool { return *n > 1 }
		d := s.directory(t, cfg)
		for _, key := range []string{"a", "a", "b", "b", "c", "d"} {
			value(t, executor.AskKey(d, key, next))
		}
		assert.Equal(t, []string{"c"}, slices.Collect(maps.Keys(s.values)))
		value(t, executor.AskKey(d, "d", next))
		value(t, executor.AskKey(d, "e", next))
		assert.ElementsMatch(t, []string{"c", "a"}, slices.Collect(maps.Keys(s.values)))
	})
}

// Guarantee A10.
func TestKeysThatAreLetInBeyondTheLimitWaitAMomentEach(t *testing.T) {
	withShelf(t, func(t *testing.T, _ *executor.Executor, s *shelf, _ *logbook) {
		d := s.directory(t, executor.DirectoryConfig[int]{MaxLive: 2})
		var descend func(depth int) *promise.Future[int]
		descend = func(depth int) *promise.Future[int] {
			return executor.AskKeyAsync(bg, d, strconv.Itoa(depth), func(ctx context.Context, _ *int) (int, error) {
				if depth == 50 {
					return depth, nil
				}
				return descend(depth + 1).Await(ctx)
			})
		}
		assert.Equal(t, 50, value(t, descend(0)))
		assert.Less(t, time.Since(s.start), 200*time.Millisecond)
	})
}

// Guarantee A3.
func TestStopEndsAnInitThatNoMessageWaitsFor(t *testing.T) {
	for _, asked := range []bool{false, true} {
		bubble(t, executor.Config{Logger: slog.New(slog.DiscardHandler)}, func(t *testing.T, e *executor.Executor) {
			a := executor.NewActorAsync(e, func(ctx context.Context, _ *counter) (*int, error) {
				return new(int), doze(ctx, e, time.Hour)
			}, nil, executor.ActorConfig{})
			start, want := time.Now(), time.Duration(0)
			if asked {
				want = time.Hour
				require.NoError(t, a.Tell(increment))
			}
			value(t, a.Stop())
			assert.Equal(t, want, time.Since(start))
		})
	}
}
