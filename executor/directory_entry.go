package executor

import (
	"fmt"
	"maps"
	"strings"
	"sync/atomic"

	"github.com/eddy/eddy/internal/core/list"
	"github.com/eddy/eddy/promise"
)

// An entry is one actor of a key. When that begins to stop, the next message makes its successor, which waits for it.
//
//	            the first message     its predecessor         a place
//	            reaches the executor  has retired             is free
//	unborn ---------------> following ---------> queued -----------------> working <---> resting
//	                                               |                         ^  |           | idle, or its place is needed
//	                                               '--> needed --------------'  |           v
//	                                       a live actor awaits it               '------> leaving ---> retired
type entry[S any] struct {
	Actor[S]
	shard *shard[S]
	key   string

	predecessor atomic.Pointer[entry[S]] // written under the shard's mu; nil once that has retired
	successor   *entry[S]                // guarded by the shard's mu

	// Written by the executor.
	phase atomic.Uint32        // an entryPhase; it leaves unborn under the shard's mu
	tick  uint16               // the shard's, when the actor last came to rest
	round wardRound            // in which it got its place
	node  list.Node[*entry[S]] // in the shard's list for its phase
}

type entryPhase uint32

const (
	entryUnborn entryPhase = iota
	entryFollowing
	entryQueued
	entryNeeded
	entryWorking // from here to entryLeaving it has a place
	entryResting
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

func (to keyed[S]) reserve(wanted ticket) (*Actor[S], ticket, error) {
	s := to.shard
	s.mu.Lock()
	last := s.entries[to.key]
	if last != nil {
		if t := last.mailbox.enter(wanted, last.maxMailbox); t != noTicket {
			s.mu.Unlock()
			return &last.Actor, t, nil
		}
	}
	defer s.mu.Unlock()
	if last != nil && !last.mailbox.closed() {
		return nil, noTicket, fmt.Errorf("%w: the actor of %q has DirectoryConfig.MaxMailbox (%d) messages waiting",
			ErrQueueFull, to.key, last.maxMailbox)
	}
	k := &entry[S]{shard: s, key: strings.Clone(to.key)} // the key may be part of something large
	k.e, k.life, k.maxMailbox, k.entry, k.node.Value = s.e, &s.life, s.life.MaxMailbox, k, k
	if last != nil {
		last.successor = k
		k.predecessor.Store(last)
	}
	s.entries[k.key] = k
	s.peak = max(s.peak, len(s.entries))
	return &k.Actor, k.mailbox.enter(wanted, 0), nil
}

// forgetIfUnused follows a message that the executor refused, which must leave nothing behind.
func (k *entry[S]) forgetIfUnused() {
	s := k.shard
	s.mu.Lock()
	defer s.mu.Unlock()
	if !k.is(entryUnborn) || !k.mailbox.closeIfEmpty() {
		return
	}
	if earlier := k.predecessor.Load(); earlier != nil {
		s.entries[k.key], earlier.successor = earlier, nil
	} else {
		delete(s.entries, k.key)
	}
}

// mayLoad reports whether k has a place. If not, the actor is busy until it has one, and then loads.
func (k *entry[S]) mayLoad() bool {
	if !k.is(entryUnborn) {
		return true
	}
	s := k.shard
	k.occupy(nil)
	s.mu.Lock()
	if k.predecessor.Load() != nil {
		k.moveTo(entryFollowing)
	} else {
		k.moveTo(entryQueued)
	}
	s.mu.Unlock()
	s.balance()
	return false
}

func (k *entry[S]) admit() {
	k.shard.live.Add(1)
	if w := k.shard.ward; w != nil {
		k.round, _ = w.add() // once it is too late, no state is made
	}
	k.moveTo(entryWorking)
	k.vacate()
	k.load()
}

func (k *entry[S]) occupied() {
	if k.is(entryResting) {
		k.moveTo(entryWorking)
	}
}

// rested is called between two messages.
func (k *entry[S]) rested() {
	s := k.shard
	if resting := k.is(entryResting); resting && (k.tick != s.tick || s.limit > 0) || !resting && k.is(entryWorking) {
		k.moveTo(entryResting)
		if k.tick = s.tick; s.closing || s.crowded() {
			s.balance()
		}
	}
}

// stop lets the queued messages finish, and leaves later ones to a successor.
func (k *entry[S]) stop() {
	k.mu.Lock()
	k.closeLocked()
	k.mu.Unlock()
	k.moveTo(entryLeaving)
	k.advance()
}

// stopIfUnused is stop unless a message is on its way. A call of advance must follow.
func (k *entry[S]) stopIfUnused() {
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.mailbox.closeIfEmpty() {
		k.closeLocked()
		k.moveTo(entryLeaving)
	}
}

// expire deals with an actor that has rested for IdleTimeout.
func (k *entry[S]) expire() {
	if inUse := k.shard.inUse; inUse == nil {
		k.stopIfUnused()
	} else {
		k.Post(func(state *S) { // so that its panic is the actor's
			if !inUse(state) {
				k.stopIfUnused()
			}
		})
	}
	k.advance() // if it stays, it goes to the back of the list
}

// retire follows the actor's end.
func (k *entry[S]) retire() {
	s := k.shard
	s.live.Add(-1)
	k.moveTo(entryRetired)
	s.mu.Lock()
	if next := k.successor; next != nil {
		k.successor = nil
		if next.predecessor.Store(nil); next.is(entryFollowing) {
			next.moveTo(entryQueued)
		}
	} else {
		delete(s.entries, k.key)
	}
	if s.peak > 1024 && len(s.entries) < s.peak/8 { // a map never gives back what a burst took
		s.entries, s.peak = maps.Collect(maps.All(s.entries)), len(s.entries)
	}
	s.mu.Unlock()
	s.jamDelay = 0
	if s.ward != nil {
		s.ward.remove(k.round)
	}
	s.balance()
}
