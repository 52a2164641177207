package executor

import (
	"errors"
	"fmt"

	"github.com/eddy/eddy/internal/core/list"
	"github.com/eddy/eddy/internal/core/seam"
)

// This file is what a shutdown does for actors. An executor does not know its actors, so that one that is dropped is
// collected. Those that need something of a shutdown put a ward in one of two lists, and take it out when they stop.
// A wind-down is queued as a task, in time for the actor to save its state. A final is called at termination.

type ward = list.Node[func()]

// addWindDown returns false if it is too late. The caller holds no lock.
func (e *Executor) addWindDown(w *ward) bool {
	e.mu.Lock()
	s := &e.shutdown
	inTime, coordinators := s.stage < seam.Aborting, s.coordinators
	if s.windDowns.Front() != nil {
		coordinators = nil // they have set their timers for the others
	}
	if inTime {
		s.windDowns.Push(w)
	}
	e.mu.Unlock()
	for _, c := range coordinators {
		c.check()
	}
	return inTime
}

// queueWindDownsLocked reports whether there were any.
func (e *Executor) queueWindDownsLocked() (queued bool) {
	for windDown := range e.shutdown.windDowns.Drain() {
		e.pushLocked(dispatched(windDown))
		queued = true
	}
	return queued
}

// addFinal returns false if it is too late.
func (e *Executor) addFinal(w *ward) bool {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.shutdown.stage == seam.Terminated {
		return false
	}
	e.shutdown.finals.Push(w)
	return true
}

func (e *Executor) removeWards(windDown, final *ward) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.shutdown.windDowns.Remove(windDown)
	e.shutdown.finals.Remove(final)
}

// losses are the failures of stop hooks and flushes during a shutdown, which must not then be taken for a clean one.
type losses struct {
	first []error // no more than maxLogged
	more  int
}

func (e *Executor) noteLoss(err error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	switch l := &e.shutdown.losses; {
	case e.State() < ShuttingDown:
	case len(l.first) < maxLogged:
		l.first = append(l.first, err)
	default:
		l.more++
	}
}

func (l *losses) joinTo(err error) error {
	if len(l.first) == 0 {
		return err
	}
	if err = errors.Join(err, errors.Join(l.first...)); l.more > 0 {
		return fmt.Errorf("%w\nand %d more", err, l.more)
	}
	return err
}
