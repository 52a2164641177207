package executor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"
)

// This file is how a key's state is loaded and stored, and what follows when that fails.

const (
	firstRetry, longestRetry = 100 * time.Millisecond, 30 * time.Second

	// loadPatience is how long a load is tried again for a Tell.
	loadPatience = time.Minute
)

// storing is how far a key has come with that. The executor writes it.
type storing struct {
	listed   bool // the shard's saver is going to look at it
	due      bool // it is to be saved as soon as it is between messages
	saving   bool // it is, and is not leaving
	wasKept  bool // it is leaving though it was in use
	done     hooksDone
	failures uint8 // in a row
}

// hooksDone says which hooks have had the state that is being let go.
type hooksDone uint8

const (
	nothingDone hooksDone = iota
	saveDone
	onStopDone
)

func backOffAfter(failures uint8) time.Duration {
	return min(firstRetry<<min(failures-1, 16), longestRetry)
}

// noteFailure logs the first of a run of failures, and returns the wait before the next try.
func (k *entry[S]) noteFailure(what string, err error) time.Duration {
	if k.store.failures == 0 {
		k.core().logFailure("eddy: an actor's "+what+" failed, and will be tried again", err, "actor", k.name())
	}
	k.store.failures = min(k.store.failures, 100) + 1
	return backOffAfter(k.store.failures)
}

// load keeps trying for as long as a Tell has waited less than loadPatience.
func (k *keeping[S]) load(ctx context.Context, a *Actor[S]) (*S, error) {
	e, s := k.entry(), k.shard
	k.store.failures, k.store.done, k.touched = 0, nothingDone, false
	var old int // the Tells that are dropped at the deadline
	var deadline time.Duration
	for {
		state, err := s.cfg.Init(ctx, k.key, a)
		if err == nil {
			k.store.failures = 0
			return state, nil
		}
		why, now := fmt.Errorf("%w: %w", ErrActorStopped, err), a.core().now()
		if now < deadline {
			a.sift(why, 0)
		} else {
			old, deadline = a.sift(why, old), now+loadPatience
		}
		if e.stopIfUnused() || !s.mayRetry(ctx, err) {
			return nil, err
		}
		a.mu.Lock()
		a.cancelTimersLocked()
		a.mu.Unlock()
		a.awaitChildren(ctx, a.stopChildren())
		s.pause(ctx, min(e.noteFailure("init", err), loadPatience/12, deadline-now))
	}
}

func (k *keeping[S]) unloads() bool {
	cfg := k.shard.cfg
	return cfg.Save != nil && k.store.done < saveDone || cfg.OnStop != nil && k.store.done < onStopDone
}

// unload keeps trying, since the state is gone once it returns.
func (k *keeping[S]) unload(ctx context.Context, state *S, cause error) error {
	e, s := k.entry(), k.shard
	for {
		err := k.core().protect(k.name, func() error {
			if err := e.saveLast(ctx, state); err != nil {
				return err
			}
			return e.callOnStop(ctx, state, cause)
		})
		if err == nil || !s.mayRetry(ctx, err) {
			return err
		}
		if e.is(entryLeaving) && !s.closing { // its place is not about to be free
			e.moveTo(entryWorking)
			k.e.Dispatch(s.balance)
		}
		s.pause(ctx, s.cfg.capped(e.noteFailure("stop hook", err)))
	}
}

// saveLast is the Save before a state is let go. If the store has the state as it is, a failure loses nothing.
func (k *entry[S]) saveLast(ctx context.Context, state *S) error {
	save := k.shard.cfg.Save
	if save == nil || k.store.done >= saveDone {
		return nil
	}
	switch err := save(ctx, k.key, state); {
	case err != nil && k.touched:
		return err
	case err != nil:
		k.core().logFailure("eddy: an actor's save failed, but its state had not changed", err, "actor", k.name())
	}
	k.touched, k.store.done = false, saveDone
	return nil
}

func (k *entry[S]) callOnStop(ctx context.Context, state *S, cause error) (err error) {
	if onStop := k.shard.cfg.OnStop; onStop != nil {
		err = onStop(ctx, k.key, state, cause)
	}
	if err == nil {
		k.store.done = onStopDone
	}
	return err
}

// seeToSaving is for a state that has changed, between two messages.
func (k *entry[S]) seeToSaving() {
	switch s := k.shard; {
	case !k.ready || k.stage != actorAlive:
	case k.store.due:
		k.save()
	case !k.store.listed:
		s.saver.addChanged(k)
	}
}

// save is the one that comes from time to time.
func (k *entry[S]) save() {
	s := k.shard
	k.store.due, k.store.saving = false, true
	s.saver.running++
	k.work(withHook, NotStopping, func(ctx context.Context) error { return s.cfg.Save(ctx, k.key, k.state) }, func(err error) {
		k.store.saving = false
		s.saver.running--
		if err != nil {
			k.retryLater(err)
		} else {
			k.touched, k.store.failures = false, 0
		}
		s.saver.pump()
	})
}

// retryLater follows the failure of a hook of a key that goes on serving.
func (k *entry[S]) retryLater(err error) {
	k.shard.saver.addFailed(k, k.shard.cfg.capped(k.noteFailure("save", err)))
}

// capped keeps the wait for another try within SaveEvery.
func (c *DirectoryConfig[S]) capped(wait time.Duration) time.Duration {
	return min(wait, cmp.Or(c.SaveEvery, wait))
}

// look is the saver's visit.
func (k *entry[S]) look() {
	s := k.shard
	k.store.listed = false
	if k.is(entryUnsaved) {
		k.moveTo(entryResting)
		if oldest := s.first(entryResting); s.tick-k.tick >= s.tick-oldest.tick {
			s.lists[entryResting].Remove(&k.node)
			s.lists[entryResting].PushFront(&k.node)
		}
		s.balance()
	}
	if k.touched && k.ready && s.cfg.Save != nil && !k.store.saving { // even if it is leaving, since it may yet stay
		k.store.due = true
		k.advance()
	}
}

// mayRetry reports whether there is time for another try. A shutdown gives that seven eighths of what it has left, and the
// rest to whatever stops later.
func (s *shard[S]) mayRetry(ctx context.Context, err error) bool {
	if s.e.State() < ShuttingDown {
		return ctx.Err() == nil
	}
	end, _ := s.core().shutdownTimes()
	now := s.core().now()
	s.giveUpAt = min(s.giveUpAt, end-(end-now)/8)
	return now < s.giveUpAt && ctx.Err() == nil && !s.core().aborting() && !errors.Is(err, ErrShutdown)
}

// pause waits for the next try, which the start of a shutdown brings forward.
func (s *shard[S]) pause(ctx context.Context, d time.Duration) {
	timer := s.core().after(min(d, s.giveUpAt-s.core().now()), func() {})
	defer timer.Cancel()
	if s.e.State() < ShuttingDown {
		defer s.core().whenDraining(func() { timer.Cancel() })()
	}
	_, _ = timer.Future().Await(ctx) // mayRetry finds out
}
