package executor

import (
	"context"
	"errors"
)

// This file is how a key gives up its place.
//
// Without hooks, its actor simply stops. With them, the actor has to go on serving if they fail. So it stays open, and they
// run in their turn among its messages. If they succeed the state is let go, and the messages that have come meanwhile wait
// for a new one.

// leave has k give up its place behind the messages that it has.
func (k *entry[S]) leave(why StopReason) {
	mayStay := k.shard.cfg.InUse != nil && why != StoppedByShutdown && !k.is(entryKept)
	k.why = why
	if k.guarded || mayStay || k.is(entryKept) && why == StoppedWhenIdle {
		k.store.wasKept = k.is(entryKept)
		k.moveTo(entryLeaving)
		k.core().post(&interlude[S]{&k.Actor, k.reconsider})
		return
	}
	k.stop()
	k.advance()
}

// stop lets the queued messages finish, and leaves later ones to a successor. An idle key stays for them instead.
func (k *entry[S]) stop() {
	if k.why == StoppedWhenIdle {
		if !k.stopIfUnused() {
			k.stay()
		}
		return
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	k.closeLocked()
	k.moveTo(entryLeaving)
}

func (k *entry[S]) stay() {
	k.why, k.tick = NotStopping, k.shard.tick
	k.moveTo(entryResting)
}

func (k *entry[S]) reconsider() {
	s := k.shard
	if !k.is(entryLeaving) || k.mailbox.closed() {
		return
	}
	defer s.balance()
	if s.closing {
		k.why = StoppedByShutdown
	}
	switch {
	case !k.ready: // it has failed meanwhile
		if !k.stopIfUnused() {
			k.giveUpPlace()
		}
	case k.why == StoppedWhenIdle && (!s.isIdle(k) || k.mailbox.len() > 0 || k.inUse()):
		k.stay()
	case k.why == StoppedForRoom && !k.store.wasKept && k.inUse():
		k.why = NotStopping
		k.moveTo(entryKept)
	case k.why == NotStopping: // InUse has panicked
	case !k.guarded:
		k.stop()
	case k.why == StoppedByShutdown:
		k.letGo()
	default:
		k.tryHooks()
	}
}

func (k *entry[S]) inUse() (inUse bool) {
	ask := k.shard.cfg.InUse
	if ask == nil {
		return false
	}
	if err := k.core().protect(k.name, func() error { inUse = ask(k.state); return nil }); err != nil {
		k.why = NotStopping
		k.moveTo(entryWorking)
		k.crash(err)
	}
	return inUse
}

var errStays = errors.New("a message has come")

// tryHooks gives the hooks one try while the state is still whole. The actors that k owns have to stop before OnStop, and it
// cannot serve without them, so then that is left to letGo.
func (k *entry[S]) tryHooks() {
	cfg := k.shard.cfg
	k.work(withHook, k.why, func(ctx context.Context) error {
		if err := k.saveLast(ctx, k.state); err != nil {
			return err
		}
		if cfg.Save != nil && k.why == StoppedWhenIdle && k.mailbox.len() > 0 {
			return errStays
		}
		k.mu.Lock()
		owns := k.hasChildrenLocked()
		k.mu.Unlock()
		if owns {
			return nil
		}
		return k.callOnStop(ctx, k.state, nil)
	}, func(err error) {
		defer k.shard.balance()
		if err == nil {
			k.letGo()
			return
		}
		k.store.done = nothingDone
		if errors.Is(err, errStays) {
			k.stay()
			return
		}
		k.why = NotStopping
		k.moveTo(entryUnsaved)
		k.retryLater(err)
	})
}

// letGo ends the state, with whatever is left of the hooks.
func (k *entry[S]) letGo() {
	k.mu.Lock()
	k.cancelTimersLocked()
	k.mu.Unlock()
	k.dropState(k.why, nil, func(err error) {
		if !k.stopIfUnused() {
			k.announceStop(err)
			k.giveUpPlace()
		} else if err != nil {
			k.mu.Lock()
			k.stage = actorEnding
			k.mu.Unlock()
			k.end(err)
		}
	})
}

// announceStop tells whoever asked the last state's actor for Stopped.
func (k *entry[S]) announceStop(err error) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.ties != nil && k.refusal == nil {
		k.announceStopLocked(err)
		k.ties.stopped = nil
	}
}

// giveUpPlace is for a key with no state, whose messages then wait their turn.
func (k *entry[S]) giveUpPlace() {
	k.why = NotStopping
	k.shard.removeLive(k)
	k.queueUp()
}
