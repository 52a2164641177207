package testkit

import (
	"fmt"
	"slices"
	"strings"
	"time"
)

// An entry is a promise, a timer or a channel that may be unfinished.
type entry struct {
	origin
	track string
	owner *life
	open  func() bool // takes the thing's lock, so the Sim's must not be held
	since time.Duration
}

// A ledger is the entries not yet known to be finished.
type ledger struct {
	entries []entry
	sweepAt int
}

func (s *Sim) keep(e entry) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !e.echo {
		s.ledger.entries = append(s.ledger.entries, e)
	}
	s.overgrown.Store(len(s.ledger.entries) > s.ledger.sweepAt+1024)
}

// sweep drops the finished entries, so that a long run holds on to nothing, and returns the others.
func (s *Sim) sweep() []entry {
	s.mu.Lock()
	entries := s.ledger.entries
	s.ledger.entries = nil
	s.mu.Unlock()
	entries = slices.DeleteFunc(entries, func(e entry) bool { return s.hasCrashed(e.owner) || !e.open() })
	s.mu.Lock()
	defer s.mu.Unlock()
	s.ledger = ledger{append(slices.Clone(entries), s.ledger.entries...), 2 * len(entries)}
	s.overgrown.Store(false)
	return entries
}

// openThings lists what is unfinished, a line for each site.
func (s *Sim) openThings() string {
	entries := s.sweep()
	for f := range s.functions.all.All() {
		if f.parking > 0 && !s.hasCrashed(f.owner) {
			entries = append(entries, entry{origin: f.origin, track: f.track})
		}
	}
	return listed(entries)
}

func listed(entries []entry) string {
	var lines []string
	counts := map[string]int{}
	for _, e := range entries {
		line := e.on(e.track)
		if counts[line]++; counts[line] == 1 {
			lines = append(lines, line)
		}
	}
	var b strings.Builder
	for _, line := range lines {
		if b.WriteString("\n\t" + line); counts[line] > 1 {
			fmt.Fprintf(&b, " (%d of them)", counts[line])
		}
	}
	return b.String()
}

// unfinished is openThings for the end of a complaint.
func (s *Sim) unfinished() string {
	if things := s.openThings(); things != "" {
		return "\nunfinished:" + things
	}
	return ""
}
