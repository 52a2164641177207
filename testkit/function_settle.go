package testkit

import (
	"cmp"
	"fmt"
	"slices"
	"testing/synctest"
	"time"

	"github.com/eddy/eddy/internal/core/goroutine"
)

// This file waits, on the real clock, until functions have come to rest.

// doze waits on the real clock, but no longer than until a function returns or calls Wait.
func (s *Sim) doze(d time.Duration) {
	s.dozes.Add(1)
	defer s.dozes.Add(1)
	timer := time.NewTimer(d)
	defer timer.Stop()
	select {
	case <-s.stirred:
	case <-timer.C:
	}
}

// settle waits until each of fs has returned or is blocked, and with receivers, the parked ones that receive too.
func (s *Sim) settle(fs []*function, receivers bool) (err error) {
	if s.bubble != nil {
		synctest.Wait()
	} else if !s.quicklyAtRest(fs, receivers) {
		if receivers {
			fs = slices.Clone(fs)
			for f := range s.functions.all.All() {
				if f.receives && f.parking > 0 {
					fs = append(fs, f)
				}
			}
		}
		fs, err = s.watchUntilAtRest(fs)
	}
	for _, f := range fs {
		if ready := f.until.Load(); ready != nil {
			f.ready = *ready
		}
	}
	return err
}

// quicklyAtRest needs no look at each goroutine. It is for functions that receive, since those cannot be asleep or in I/O.
func (s *Sim) quicklyAtRest(fs []*function, receivers bool) bool {
	for _, f := range fs {
		if !f.returned.Load() && !f.receives {
			return false
		}
		receivers = receivers || !f.returned.Load()
	}
	return !s.functions.lockedOut && (!receivers || nothingElseRuns())
}

// watchUntilAtRest returns the functions that it has waited for.
//
// One that waits for a mutex is at rest if another may hold that. To be sure that the wait lasts, it has to be seen twice, and
// until it is over, whatever one function does may have woken it.
func (s *Sim) watchUntilAtRest(fs []*function) ([]*function, error) {
	start, seenOnLock := time.Now(), false
	for pause := 100 * time.Microsecond; ; pause = min(2*pause, 20*time.Millisecond) {
		if s.functions.lockedOut {
			fs = slices.Collect(s.functions.all.All())
		}
		var numbers []uint64
		var last *function
		for _, f := range fs {
			if !f.returned.Load() {
				numbers, last = append(numbers, f.number.Load()), f
			}
		}
		switch state := stateOf(numbers, s.veil.others()); {
		case state == blocked:
			s.functions.lockedOut = false
			return fs, nil
		case state == onLock && seenOnLock && len(numbers) > 1:
			return fs, nil
		default:
			seenOnLock = state == onLock
			s.functions.lockedOut = s.functions.lockedOut || seenOnLock
		}
		if time.Since(start) > s.cfg.Patience {
			return nil, fmt.Errorf("the %s has neither returned nor waited on a channel in %v of real time (Config.Patience)\n%s",
				last.origin.on(last.track), s.cfg.Patience, goroutine.Stack(last.number.Load()))
		}
		s.doze(pause)
	}
}

// maxUnseenSteps keeps a simulation that is never idle from starving its parked functions.
const maxUnseenSteps = 1000

// noticeFunctions gives a step to each parked function that has returned. To know that is slow, so it looks only when
// a context has ended, all is idle or many steps have passed, which are the same moments in every replay.
func (s *Sim) noticeFunctions(idle bool) error {
	fs := &s.functions
	fs.parked = slices.DeleteFunc(fs.parked, func(f *function) bool { return s.hasCrashed(f.owner) || s.queueWake(f) })
	fs.unseenSteps++
	look := fs.interrupted.Swap(false) || idle || s.bubble != nil || fs.unseenSteps > maxUnseenSteps
	for _, f := range fs.parked {
		if !f.canceled && f.ctx.Err() != nil {
			f.canceled, look = true, true
		}
	}
	if !look {
		return nil
	}
	fs.unseenSteps = 0
	err := s.settle(fs.parked, fs.receivers > 0)
	all := append(s.takeReceived(), fs.parked...)
	slices.SortFunc(all, func(a, b *function) int { return cmp.Compare(a.parking, b.parking) })
	fs.parked = slices.DeleteFunc(all, func(f *function) bool {
		returned := f.returned.Load()
		if returned {
			f.parking = 0
			f.queueReturn()
		}
		return returned || s.queueWake(f)
	})
	return err
}

// takeReceived returns the parked functions that have received.
func (s *Sim) takeReceived() []*function {
	s.mu.Lock()
	defer s.mu.Unlock()
	fs := &s.functions
	received := slices.DeleteFunc(fs.received, func(f *function) bool { return f.parking == 0 })
	fs.received, fs.receivers = nil, fs.receivers-len(received)
	return received
}

// outwait is the last resort of a simulation with nothing to do: a parked function may be waiting for the real world.
// It reports whether one has returned or may go on.
func (s *Sim) outwait() bool {
	for start := time.Now(); s.functions.anyParked() && s.bubble == nil; s.doze(10 * time.Millisecond) {
		for f := range s.functions.all.All() {
			ready := f.until.Load()
			if f.parking > 0 && (f.receives || !s.hasCrashed(f.owner)) && (f.returned.Load() || ready != nil && (*ready)() && !s.isStopped(f.owner)) {
				return true
			}
		}
		if s.t.Failed() || time.Since(start) > s.cfg.Patience {
			break
		}
	}
	return false
}
