package testkit

import (
	"cmp"
	"fmt"
	"hash/maphash"
	"slices"
	"time"

	"github.com/eddy/eddy/internal/core/seam"
)

// A journal is what a simulation remembers of its steps. Details cost a look at the stack for each task, so Explore
// does without until it has a failure to replay.
type journal struct {
	// Fixed before the first step.
	detailed bool
	marking  bool

	steps  int
	marks  []mark         // by which to compare two runs
	digest uint64         // of those
	faults map[string]int // by kind
	story  Trace
	events Trace
	frozen bool // the events that matter are in
	vague  bool // the last event is a callback whose origin is still to be told

	current  int    // the step to which the running code belongs
	cause    string // the site behind it
	arrival  int    // the step that delivered what its thread has last read, or zero
	failedIn int    // the step of the first error, or zero
}

// A mark is what even a run without details knows of a step.
type mark struct {
	track string
	at    time.Duration
}

// faultTrack is the track of the faults in a story.
const faultTrack = "fault"

// maxEvents is the least that a trace keeps of a long run's end.
const maxEvents = 50_000

var markSeed = maphash.MakeSeed()

// recordLocked enters a step.
func (s *Sim) recordLocked(track, what string, o origin) {
	j := &s.journal
	j.steps++
	if j.marking {
		m := mark{track, s.elapsed()}
		j.marks, j.digest = append(j.marks, m), 31*j.digest+maphash.Comparable(markSeed, m)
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
	s.recordLocked(track, cmp.Or(string(o.kind), "callback"), o)
	s.journal.current, s.journal.cause, s.journal.vague = s.journal.steps, o.site, o.kind == "" && !s.journal.frozen
}

func (s *Sim) attribute(o origin) {
	s.mu.Lock()
	defer s.mu.Unlock()
	j := &s.journal
	switch o.kind {
	case seam.Wake:
		if !j.frozen && o.step > 0 {
			j.events[len(j.events)-1].Cause = o.step
		}
		return
	case seam.Channel:
		o.step = cmp.Or(j.arrival, o.step)
	default:
		j.arrival = 0
	}
	if j.cause = o.site; j.vague {
		e := &j.events[len(j.events)-1]
		e.What, e.Site, e.Cause, j.vague = string(o.kind), o.site, o.step, false
	}
}

// freeze ends the trace, so that what follows a failure does not bury it.
func (s *Sim) freeze() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if j := &s.journal; !j.frozen && s.stepping.Load() {
		j.failedIn = j.current
	}
	s.journal.frozen = true
}

// Note adds a line to the story that a failure's report begins with, among the faults and with the virtual time. Note
// what a reader would want to know, such as who became leader. It costs next to nothing in a run that passes, since its
// arguments are then not formatted. A callback may call it.
func (s *Sim) Note(format string, args ...any) {
	if !s.journal.detailed {
		return
	}
	o, text := s.originOf("note"), fmt.Sprintf(format, args...)
	s.mu.Lock()
	defer s.mu.Unlock()
	track := "test"
	if s.current != nil {
		track = s.current.host.name
	}
	s.tellLocked(track, text, o)
}

func (s *Sim) tellLocked(track, text string, o origin) {
	if j := &s.journal; j.detailed && !j.frozen && !s.over.Load() {
		j.story = append(j.story, Event{Step: j.steps, At: s.elapsed(), Track: track, What: text, Site: o.site, Cause: o.step})
	}
}

// noteFault adds a line to the story, and counts a fault unless kind is empty, as for the end of one.
func (s *Sim) noteFault(kind, format string, args ...any) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if kind != "" {
		s.journal.faults[kind]++
	}
	if s.journal.detailed {
		s.tellLocked(faultTrack, fmt.Sprintf(format, args...), origin{})
	}
}

// Trace returns the steps so far, or at least the last 50,000. It is empty in the runs of [Explore], except in the
// replay of a failure: see [Failure.Trace].
func (s *Sim) Trace() Trace {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.journal.events)
}
