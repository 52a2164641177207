package stress

import (
	"context"
	"errors"
	"maps"
	"math/rand/v2"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/eddy/eddy/executor"
	"github.com/eddy/eddy/loop"
	"github.com/eddy/eddy/promise"
	"github.com/eddy/eddy/scheduled"
)

// A store is the state of a round that has to outlast it: counters that actors keep and save, and a batched journal.
type store struct {
	journal *executor.Batcher[*atomic.Int32] // counts each item's flushes
	keyed   *executor.Directory[int]
	actors  []*counter // guarded by the round's mu

	told, heard atomic.Int64 // Tells that were accepted, and that ran

	mu             sync.Mutex
	applied, saved map[string]int
}

type counter struct {
	*executor.Actor[int]
	name string
}

func (r *round) openStore() {
	s, delay := &r.store, moment(r.rng)
	s.applied, s.saved = map[string]int{}, map[string]int{}
	home := r.loops.At(r.rng.IntN(r.loops.Len()))
	var closings atomic.Int32
	_, err := r.loops.OnStop(func(context.Context) error {
		closings.Add(1)
		return nil
	})
	require.NoError(r.t, err)
	r.enter("stores", func() error {
		return expect(closings.Load() == 1, "the group's stop hook ran %d times", closings.Load())
	})
	s.journal, err = executor.NewBatcher(home, executor.BatcherConfig{
		MaxItems: pick(r.rng, 1, 8), MaxAge: pick(r.rng, time.Millisecond, 20*time.Millisecond), MaxFlushes: pick(r.rng, 1, 3),
	}, func(ctx context.Context, items []*atomic.Int32) error {
		r.on(home)
		assert.Less(r.t, home.State(), executor.Terminated)
		if _, err := scheduled.Sleep(home, delay).Await(ctx); err != nil {
			return err
		}
		for _, flushes := range items {
			flushes.Add(1)
		}
		return nil
	})
	require.NoError(r.t, err)
	s.keyed, err = executor.NewDirectory(r.loops, r.directoryConfig())
	require.NoError(r.t, err)
	r.enter("stores", func() error {
		s.mu.Lock()
		defer s.mu.Unlock()
		maps.DeleteFunc(s.saved, func(_ string, n int) bool { return n == 0 })
		return expect(!r.finished() || s.told.Load() == s.heard.Load() && maps.Equal(s.applied, s.saved),
			"the shutdown succeeded; %d Tells were accepted and %d ran; %v is saved of %v", s.told.Load(), s.heard.Load(), s.saved, s.applied)
	})
}

// directoryConfig has a store that fails now and then in some rounds.
func (r *round) directoryConfig() executor.DirectoryConfig[int] {
	s, outages := &r.store, r.rng.IntN(4) == 0
	var calls atomic.Int32
	down := func() bool { return outages && calls.Add(1)%16 == 0 }
	save := func(ctx context.Context, key string, n *int) error {
		if down() {
			return errPlanted
		}
		return s.save(ctx, key, *n)
	}
	cfg := executor.DirectoryConfig[int]{
		MaxLive: pick(r.rng, 0, 3), IdleTimeout: pick(r.rng, 0, 2*time.Millisecond), MaxPending: pick(r.rng, 0, 8),
		Init: func(ctx context.Context, key string, _ *executor.Actor[int]) (*int, error) {
			if down() {
				return nil, errPlanted
			}
			return s.load(ctx, key)
		},
	}
	if cfg.MaxLive > 0 {
		cfg.InUse = func(n *int) bool { return *n%3 == 0 }
	}
	if r.rng.IntN(2) == 0 {
		cfg.Save, cfg.SaveEvery = save, pick(r.rng, 0, time.Millisecond)
	} else {
		cfg.OnStop = func(ctx context.Context, key string, n *int, _ error) error { return save(ctx, key, n) }
	}
	return cfg
}

func (s *store) load(ctx context.Context, key string) (*int, error) {
	return executor.Block(ctx, func(context.Context) (*int, error) {
		s.mu.Lock()
		defer s.mu.Unlock()
		return new(s.saved[key]), nil
	})
}

func (s *store) save(ctx context.Context, key string, n int) error {
	_, err := executor.Block(ctx, func(context.Context) (struct{}, error) {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.saved[key] = n
		return struct{}{}, nil
	})
	return err
}

func (s *store) increment(key string, n *int) {
	*n++
	s.mu.Lock()
	defer s.mu.Unlock()
	s.applied[key]++
}

// tell counts a message that send has accepted.
func (s *store) tell(key string, send func(func(*int)) error) {
	if send(func(n *int) {
		s.heard.Add(1)
		s.increment(key, n)
	}) == nil {
		s.told.Add(1)
	}
}

// useKey sends a key one of the four kinds of message.
func (r *round) useKey(rng *rand.Rand) {
	s, key, dice, delay := &r.store, "key "+strconv.Itoa(rng.IntN(8)), rng.IntN(30), moment(rng)
	r.submitted.Add(1)
	switch rng.IntN(4) {
	case 3:
		s.tell(key, func(msg func(*int)) error {
			return s.keyed.TellAsync(context.Background(), key, func(ctx context.Context, n *int) error {
				defer msg(n)
				return executor.Yield(ctx)
			})
		})
	case 0:
		s.tell(key, func(msg func(*int)) error { return s.keyed.Tell(key, msg) })
	case 1:
		follow(r, executor.AskKey(s.keyed, key, func(n *int) (int, error) {
			r.misbehave(dice)
			s.increment(key, n)
			return *n, nil
		}))
	default:
		follow(r, executor.AskKeyAsync(context.Background(), s.keyed, key, func(ctx context.Context, n *int) (struct{}, error) {
			defer s.increment(key, n)
			return scheduled.Sleep(r.loops.At(r.loops.Index(key)), delay).Await(ctx)
		}))
	}
}

// useActor makes an actor that saves its count, or does something to one.
func (r *round) useActor(l *loop.Loop, rng *rand.Rand) {
	s := &r.store
	c, ok := sample(r, rng, &s.actors)
	switch n := rng.IntN(10); {
	case !ok || n < 2:
		r.newCounter(l, "actor "+strconv.FormatUint(rng.Uint64(), 36))
	case n < 3:
		follow(r, c.Stop())
	case n == 9:
		r.addStopHooks(l, moment(rng)/10)
	case n < 4:
		child := r.newCounter(l, "child "+strconv.FormatUint(rng.Uint64(), 36))
		_ = executor.Own(c.Actor, child.Actor, func(*int, error) {}) // an owner that has stopped stops the child
	default:
		r.submitted.Add(1)
		s.tell(c.name, c.Tell)
	}
}

func (r *round) newCounter(l *loop.Loop, name string) *counter {
	s := &r.store
	c := &counter{name: name, Actor: executor.NewActorAsync(l,
		func(ctx context.Context, _ *executor.Actor[int]) (*int, error) { return s.load(ctx, name) },
		func(ctx context.Context, n *int, _ error) error { return s.save(ctx, name, *n) },
		executor.ActorConfig{Name: name})}
	remember(r, &s.actors, c)
	stopped := c.Stopped()
	r.enter("actors", func() error { return expect(stopped.IsDone(), "%s outlived its loop", name) })
	return c
}

// addStopHooks checks that the later of two hooks has returned before the earlier begins, and that each runs once.
func (r *round) addStopHooks(l *loop.Loop, delay time.Duration) {
	var earlier, later atomic.Int32
	both := make(chan error, 1)
	refusal := l.Execute(func() { // in one task, so that no step begins between the two but at a deadline
		_, err := l.OnStop(func(context.Context) error {
			earlier.Store(earlier.Load() + 1 + 10*later.Load())
			return nil
		})
		if err == nil {
			_, err = l.OnStop(func(ctx context.Context) error {
				defer later.Add(1)
				_, err := scheduled.Sleep(l, delay).Await(ctx)
				return err
			})
		}
		both <- err
	})
	r.enter("hooks", func() error {
		added := refusal == nil && len(both) > 0 && <-both == nil
		ordered := earlier.Load() == 11 || earlier.Load() == 1 && !r.patient
		return expect(!added || ordered && later.Load() == 1, "the hooks counted %d and %d", earlier.Load(), later.Load())
	})
}

// addItem checks that an item is flushed once if its future says so, and is lost only if the shutdown says so.
func (r *round) addItem() {
	var flushes atomic.Int32
	f := r.store.journal.Add(context.Background(), &flushes)
	refused := f.IsDone()
	follow(r, f)
	r.enter("items", func() error {
		_, err := f.Result()
		excused := refused || errors.Is(err, promise.ErrCanceled) || !r.finished()
		return expect(err == nil && flushes.Load() == 1 || err != nil && excused && flushes.Load() == 0, "%v after %d flushes", err, flushes.Load())
	})
}
