package executor

import (
	"errors"
	"fmt"
	"maps"
	"strings"
	"sync/atomic"

	"github.com/eddy/eddy/internal/core/list"
	"github.com/eddy/eddy/internal/core/waits"
	"github.com/eddy/eddy/promise"
)

// An entry is one actor of a key, and its keeper. Once that refuses messages, the next makes its successor, which waits for it.
//
//	            the first message     its predecessor         a place
//	            reaches the executor  has retired             is free
//	unborn ---------------> following ---------> queued -----------------> working <---> resting <--- kept, unsaved
//	                                             ^ |                         ^  |           | idle, or its place   ^
//	                                             | '--> needed --------------'  |           v is needed            |
//	                                             |  a live actor awaits it      '------> leaving ------------------'
//	                                             '------ messages have come meanwhile ------' '---> retired
type entry[S any] struct {
	Actor[S]
	shard *shard[S]
	key   string

	predecessor atomic.Pointer[entry[S]] // written under the shard's mu; nil once that has retired
	successor   *entry[S]                // guarded by the shard's mu

	// Written by the executor.
	phase atomic.Uint32        // an entryPhase; it leaves unborn under the shard's mu
	tick  uint16               // the shard's, when the actor last had a message
	round uint16               // of the shard's turns, in which it got its place
	node  list.Node[*entry[S]] // in the shard's list for its phase
	store storing
}

type entryPhase uint32

const (
	entryUnborn entryPhase = iota
	entryFollowing
	entryQueued
	entryNeeded
	entryWorking // from here to entryLeaving it has a place
	entryResting
	entryKept    // its place is needed, but it is in use
	entryUnsaved // it was to leave, and waits to try its hooks again
	entryLeaving
	entryRetired
)

func (k *entry[S]) is(phase entryPhase) bool { return entryPhase(k.phase.Load()) == phase }

// moveTo puts k at the back of the list for phase.
func (k *entry[S]) moveTo(phase entryPhase) {
	s, from := k.shard, entryPhase(k.phase.Load())
	if s.lists[from].Remove(&k.node) {
		s.counts[from]--
	}
	if phase != from {
		k.phase.Store(uint32(phase))
	}
	if phase != entryRetired {
		s.lists[phase].Push(&k.node)
		s.counts[phase]++
	}
}

func (to keyed[S]) listeners() promise.Executor { return to.e }

var errLastTurn = fmt.Errorf("%w: the directory has had its last turn to save", ErrShutdown)

func (to keyed[S]) reserve(wanted ticket) (*Actor[S], ticket, error) {
	bounded := to.cfg.MaxPending > 0
	if bounded {
		if err := to.cfg.admit(); err != nil {
			return nil, noTicket, err
		}
	}
	a, t, err := to.enter(wanted)
	if err == nil {
		return a, t, nil
	}
	if bounded {
		to.cfg.pending.Add(-1)
	}
	if errors.Is(err, errLastTurn) {
		to.core().noteLateMessage(to.cfg.Name + "/" + to.key)
	}
	return a, t, err
}

func (to keyed[S]) enter(wanted ticket) (*Actor[S], ticket, error) {
	s := to.shard
	s.mu.Lock()
	last := s.entries[to.key]
	if last != nil && !s.refusing {
		if t := last.mailbox.enter(wanted, last.maxMailbox); t != noTicket {
			s.mu.Unlock()
			return &last.Actor, t, nil
		}
	}
	defer s.mu.Unlock()
	switch {
	case s.refusing:
		return nil, noTicket, errLastTurn
	case last != nil && !last.mailbox.closed():
		return nil, noTicket, fmt.Errorf("%w: the actor of %q has DirectoryConfig.MaxMailbox (%d) messages waiting",
			ErrQueueFull, to.key, last.maxMailbox)
	}
	k := &entry[S]{shard: s, key: strings.Clone(to.key)} // the key may be part of something large
	k.e, k.keeper, k.maxMailbox, k.node.Value = s.e, (*keeping[S])(k), clamp(s.cfg.MaxMailbox), k
	k.watched, k.guarded, k.rationed = true, s.cfg.hasHooks(), s.cfg.MaxPending > 0
	if last != nil {
		last.successor = k
		k.predecessor.Store(last)
	}
	s.entries[k.key] = k
	s.peak = max(s.peak, len(s.entries))
	return &k.Actor, k.mailbox.enter(wanted, 0), nil
}

// keeping is an entry as its actor's [keeper].
type keeping[S any] entry[S]

func (k *keeping[S]) entry() *entry[S]                      { return (*entry[S])(k) }
func (k *keeping[S]) turn() uint64                          { return k.shard.cfg.order }
func (k *keeping[S]) admit() error                          { return k.shard.cfg.admit() }
func (k *keeping[S]) dismiss()                              { k.shard.cfg.pending.Add(-1) }
func (*keeping[S]) config() ActorConfig                     { return ActorConfig{} }
func (*keeping[S]) survives(_ *Actor[S], failed uint8) bool { return failed == 0 }
func (k *keeping[S]) restart(*Actor[S])                     { k.entry().stopIfUnused() }

func (k *keeping[S]) name() string {
	if name := k.shard.cfg.Name; name != "" {
		return name + "/" + k.key
	}
	return k.key
}

func (k *keeping[S]) ahead() waits.Node {
	if earlier := k.predecessor.Load(); earlier != nil {
		return (*replier[S])(&earlier.Actor)
	}
	return nil
}

// refused leaves nothing behind of a key that has had no other message.
func (k *keeping[S]) refused() {
	s := k.shard
	s.mu.Lock()
	defer s.mu.Unlock()
	if !k.entry().is(entryUnborn) || !k.mailbox.closeIfEmpty() {
		return
	}
	if earlier := k.predecessor.Load(); earlier != nil {
		s.entries[k.key], earlier.successor = earlier, nil
	} else {
		delete(s.entries, k.key)
	}
}

func (k *keeping[S]) mayLoad() bool {
	if !k.entry().is(entryUnborn) {
		return true
	}
	k.entry().queueUp()
	return false
}

// queueUp makes the actor busy until it has a place.
func (k *entry[S]) queueUp() {
	s := k.shard
	k.occupy(nil, withPause)
	s.mu.Lock()
	if k.predecessor.Load() != nil {
		k.moveTo(entryFollowing)
	} else {
		k.moveTo(entryQueued)
	}
	s.mu.Unlock()
	s.balance()
}

func (k *entry[S]) takePlace() {
	k.shard.addLive(k)
	k.moveTo(entryWorking)
	k.vacate()
	k.load()
}

// occupied leaves a key that is only being saved where it is in the order of use.
func (k *keeping[S]) occupied() {
	if e := k.entry(); !k.store.saving && (e.is(entryResting) || e.is(entryKept)) {
		e.moveTo(entryWorking)
	}
}

func (k *keeping[S]) between() {
	e, s, used := k.entry(), k.shard, k.used
	k.used = false
	if k.touched && s.cfg.Save != nil {
		e.seeToSaving()
	}
	moves := e.is(entryWorking) || used && (e.is(entryResting) && (k.tick != s.tick || s.limit > 0) || e.is(entryKept))
	if used || moves {
		k.tick = s.tick
	}
	if moves {
		e.moveTo(entryResting)
		if s.closing || s.crowded() {
			s.balance()
		}
	}
}

// stopIfUnused stops the actor unless a message is on its way, and reports whether it did. A call of advance must follow.
func (k *entry[S]) stopIfUnused() bool {
	k.mu.Lock()
	defer k.mu.Unlock()
	unused := k.mailbox.closeIfEmpty() || k.mailbox.drained()
	if unused {
		k.closeLocked()
		k.moveTo(entryLeaving)
	}
	return unused
}

// ended retires the entry. One that was refused its only message has never been there.
func (k *keeping[S]) ended() {
	e, s := k.entry(), k.shard
	if e.is(entryUnborn) {
		return
	}
	e.moveTo(entryRetired)
	s.mu.Lock()
	if next := k.successor; next != nil {
		k.successor = nil
		next.predecessor.Store(nil)
		if next.is(entryFollowing) {
			next.moveTo(entryQueued)
		}
	} else {
		delete(s.entries, k.key)
	}
	if s.peak > 1024 && len(s.entries) < s.peak/8 { // a map never gives back what a burst took
		s.entries, s.peak = maps.Collect(maps.All(s.entries)), len(s.entries)
	}
	s.mu.Unlock()
	s.removeLive(e)
	s.balance()
}
