package testkit

import (
	"cmp"
	"hash/maphash"
	"slices"
	"time"
)

// A journal is what a simulation remembers of its steps. Details cost a look at the stack for each task, so Explore
// does without until it has a failure to replay.
type journal struct {
	// Fixed before the first step.
	detailed bool
	marking  bool

	steps  int
	marks  []uint32 // a digest of each step, by which to compare two runs
	events Trace
	frozen bool   // the events that matter are in
	vague  bool   // the last event is a callback whose origin is still to be told
	cause  string // the site behind the current step
}

// maxEvents is the least that a trace keeps of a long run's end.
const maxEvents = 50_000

var markSeed = maphash.MakeSeed()

// record enters a step. The caller holds mu.
func (s *Sim) record(track, what string, o origin) {
	j := &s.journal
	j.steps++
	if j.marking {
		j.marks = append(j.marks, uint32(maphash.String(markSeed, track)^maphash.Comparable[time.Duration](markSeed, s.elapsed())))
	}
	if j.vague = false; !j.detailed || j.frozen {
		return
	}
	if len(j.events) == 2*maxEvents {
		j.events = slices.Delete(j.events, 0, maxEvents)
	}
	j.events = append(j.events, Event{Step: j.steps, At: s.elapsed(), Track: track, What: what, Site: o.site, Cause: o.step})
}

// beginCallback enters a step that counts for [Sim.Step]. If o is zero, attribute may fill it in.
func (s *Sim) beginCallback(track string, o origin) {
	s.callbacks++
	s.mu.Lock()
	defer s.mu.Unlock()
	s.record(track, cmp.Or(string(o.kind), "callback"), o)
	s.journal.cause, s.journal.vague = o.site, o.kind == "" && !s.journal.frozen
}

func (s *Sim) attribute(o origin) {
	s.mu.Lock()
	defer s.mu.Unlock()
	j := &s.journal
	if j.cause = o.site; j.vague {
		e := &j.events[len(j.events)-1]
		e.What, e.Site, e.Cause, j.vague = string(o.kind), o.site, o.step, false
	}
}

// freeze ends the trace, so that what follows a failure does not bury it.
func (s *Sim) freeze() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.journal.frozen = true
}

// Trace returns the steps so far, or at least the last 50,000. It is empty in the runs of [Explore], except in the
// replay of a failure: see [Failure.Trace].
func (s *Sim) Trace() Trace {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.journal.events)
}
