package testkit

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/eddy/eddy/executor"
	"github.com/eddy/eddy/internal/core/seam"
)

// This file says what the final shutdown has shown to be wrong. It says so only if nothing that the test has left
// behind can be the cause: a host that is down, a link that is cut, a timer that is still to fire.

// findStuck is called when all is idle, just before the timeout of a shutdown.
func (s *Sim) findStuck(members []*member, began time.Duration) error {
	open := s.sweep()
	earlier, later := s.timersSet(open, began)
	if earlier || len(s.functions.parked) > 0 || s.isDisturbed() {
		return nil
	}
	type culprit struct {
		track string
		kind  seam.Kind
	}
	stuck := map[culprit]bool{}
	for _, m := range members {
		h := m.core.Holding()
		stuck[culprit{m.track, seam.Routine}] = h.Circle || h.Routines && !later
		stuck[culprit{m.track, seam.Hold}] = h.Hold <= began || h.Hold != seam.Never && !later
	}
	open = slices.DeleteFunc(open, func(e entry) bool { return !stuck[culprit{e.track, e.kind}] })
	if len(open) == 0 {
		return nil
	}
	return fmt.Errorf("a routine can never wake or a hold is never released, so a shutdown waited for all of its %v:%s",
		executor.DefaultShutdownTimeout, listed(open))
}

// timersSet reports whether any is still to fire that was set by the given time, or after it, as those of an endless loop are.
func (s *Sim) timersSet(open []entry, by time.Duration) (earlier, later bool) {
	earlier = slices.ContainsFunc(open, func(e entry) bool { return e.kind == seam.Timer && e.since <= by })
	s.mu.Lock()
	defer s.mu.Unlock()
	timeout := true // the shutdown's own
	for _, a := range s.alarms.heap {
		if timeout && a.at == seam.After(by, executor.DefaultShutdownTimeout) {
			timeout = false
			continue
		}
		earlier, later = earlier || a.setAt <= by, true
	}
	return earlier, later || s.bubble != nil // which does not tell of its timers
}

// findLost is called after a graceful shutdown.
func (s *Sim) findLost(members []*member) (all error) {
	for _, m := range members {
		if err := m.core.Lost(); err != nil {
			all = errors.Join(all, fmt.Errorf("the shutdown of %s lost state: %w", m.track, err))
		}
	}
	if all != nil && s.isDisturbed() {
		return nil
	}
	return all
}

func (s *Sim) isDisturbed() bool {
	disturbed := s.net.Disturbed()
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, h := range s.hosts {
		disturbed = disturbed || h.life.crashed
	}
	return disturbed
}
