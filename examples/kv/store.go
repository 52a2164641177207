package main

import (
	"math"
	"time"

	"github.com/eddy/eddy/scheduled"
)

// A store has the keys. Its timers run on the loop that calls its methods, so it needs no lock.
type store struct {
	clock   scheduled.Scheduler
	started time.Time
	entries map[string]*entry
}

type entry struct {
	value    []byte
	expiry   *scheduled.Timer // nil if the key is there to stay
	deadline int64            // by store.now, because a time to live may be longer than any time.Duration
}

func newStore(clock scheduled.Scheduler) *store {
	return &store{clock: clock, started: clock.Now(), entries: map[string]*entry{}}
}

// now is Unix time in milliseconds, except that it does not jump when the system's clock is set.
func (s *store) now() int64 {
	return s.started.UnixMilli() + s.clock.Now().Sub(s.started).Milliseconds()
}

// get returns nil if there is no such key.
func (s *store) get(key []byte) *entry {
	e := s.entries[string(key)]
	if e != nil && e.expiry != nil && s.now() > e.deadline { // its timer is due, and waits for its turn
		s.remove(key, e)
		return nil
	}
	return e
}

// obtain is get, but makes the key if need be, with the value given.
func (s *store) obtain(key []byte, initial string) *entry {
	e := s.get(key)
	if e == nil {
		e = &entry{value: []byte(initial)}
		s.entries[string(key)] = e
	}
	return e
}

// put gives key a copy of value, and leaves its time to live alone.
func (s *store) put(key, value []byte) *entry {
	e := s.obtain(key, "")
	if cap(e.value) > 2*len(value)+64 {
		e.value = nil // too large to be worth reusing
	}
	e.value = append(e.value[:0], value...)
	return e
}

func (s *store) remove(key []byte, e *entry) {
	e.persist()
	delete(s.entries, string(key))
}

// expire removes key, whose entry is e, after ttl milliseconds.
func (s *store) expire(key []byte, e *entry, ttl int64) {
	e.deadline = s.now() + ttl
	delay := time.Duration(min(ttl, math.MaxInt64/int64(time.Millisecond))) * time.Millisecond
	if e.expiry == nil || !e.expiry.Reschedule(delay) {
		name := string(key)
		e.expiry, _ = s.clock.Schedule(delay, func() { delete(s.entries, name) }) // refused only when all is over
	}
}

func (e *entry) persist() {
	if e.expiry != nil {
		e.expiry.Cancel()
		e.expiry = nil
	}
}
