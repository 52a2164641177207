package executor

import (
	"cmp"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/eddy/eddy/internal/core/graceful"
	"github.com/eddy/eddy/internal/core/seam"
)

// ShutdownTogether is [Executor.ShutdownGracefully] for executors that hand work to each other. They close at the
// same instant, when all of them are quiet, so that work which hops between them is not cut off. It is how a
// group shuts down. Watch each executor's [Executor.Terminated] for the outcome.
func ShutdownTogether(quiet, timeout time.Duration, executors ...*Executor) error {
	if err := graceful.Check(quiet, timeout); err != nil {
		return err
	}
	if i := slices.Index(executors, nil); i >= 0 {
		return fmt.Errorf("executor: executors[%d] is nil", i)
	}
	if len(executors) == 0 {
		return nil
	}
	d := drainOf(executors)
	d.mu.Lock()
	d.addTerms(quiet, timeout)
	for _, e := range d.members {
		e.beginShutdown(d)
	}
	d.mu.Unlock()
	d.check()
	return nil
}

// A drain decides when some executors close. It belongs to none of their goroutines: it is checked at the end of
// their turns and by a timer of its own. So a timeout holds even for an executor that is stuck in a task, and one
// that never started needs no thread to wait out its quiet period.
//
// Locks are taken in this order: the drain's, then the members' by rank.
type drain struct {
	members []*Executor // by rank
	clock   seam.Host

	mu       sync.Mutex
	terms    []term    // the first to be met counts
	deadline time.Time // zero if there is no time limit
	quiet    bool      // a term was met; only channels are left to close
	alarmAt  time.Time
	disarm   func() bool // nil if no alarm is set
}

// A term is one call's quiet period.
type term struct {
	since time.Time
	quiet time.Duration
}

// drainOf returns the drain of exactly these executors, making it if they have none.
func drainOf(executors []*Executor) *drain {
	byRank := func(a, b *Executor) int { return cmp.Compare(a.rank, b.rank) }
	members := slices.Compact(slices.SortedFunc(slices.Values(executors), byRank))
	first := members[0]
	first.mu.Lock()
	defer first.mu.Unlock()
	for _, d := range first.shutdown.drains {
		if slices.Equal(d.members, members) {
			return d
		}
	}
	return &drain{members: members, clock: first.seams.Host}
}

func (s *shutdown) join(d *drain) {
	if !slices.Contains(s.drains, d) {
		s.drains = append(s.drains, d)
	}
}

func (d *drain) addTerms(quiet, timeout time.Duration) {
	now, first := d.clock.Now(), len(d.terms) == 0
	if deadline := now.Add(timeout); timeout != seam.Never && d.inTime(deadline) {
		d.deadline = deadline
	}
	if first || quiet < d.terms[len(d.terms)-1].quiet { // a later term that is no shorter cannot be met sooner
		d.terms = append(d.terms, term{now, quiet})
	}
}

// inTime reports whether t comes before the deadline.
func (d *drain) inTime(t time.Time) bool { return d.deadline.IsZero() || t.Before(d.deadline) }

// quietAt returns when the first term is met if nothing runs after lastActive.
func (d *drain) quietAt(lastActive time.Time) (at time.Time) {
	for i, t := range d.terms {
		if end := later(t.since, lastActive).Add(t.quiet); i == 0 || end.Before(at) {
			at = end
		}
	}
	return at
}

func later(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}

func (d *drain) check() {
	d.mu.Lock()
	for _, e := range d.members {
		e.mu.Lock()
	}
	closed, next := d.decide()
	for _, e := range d.members {
		e.mu.Unlock()
	}
	d.setAlarm(next)
	d.mu.Unlock()
	for _, e := range closed {
		e.release()
	}
}

// decide sees all the members at one instant, and closes those whose time has come. It returns them, and the time
// of the next check that no member's turn will bring about, which is zero if there is none.
func (d *drain) decide() (closed []*Executor, next time.Time) {
	now, idle, holds := d.clock.Now(), true, 0
	var open []*Executor
	var lastActive time.Time
	for _, e := range d.members {
		if e.State() < Closed {
			open = append(open, e)
		}
		idle = idle && e.idle()
		holds += e.shutdown.holds
		lastActive = later(lastActive, e.shutdown.lastActive)
	}
	quietAt := d.quietAt(lastActive)
	d.quiet = d.quiet || idle && !now.Before(quietAt)

	switch {
	case len(open) == 0:
	case d.quiet && idle && holds == 0:
		for _, e := range open {
			closed = append(closed, e.close())
		}
	case !d.inTime(now):
		for _, e := range open {
			if e.shutdown.stage != seam.Aborting {
				e.shutdown.timedOut = (!d.quiet || !e.idle()) && !e.dropping.Load()
				e.advance(seam.Aborting)
			}
			if e.shutdown.holds == 0 { // otherwise every OnClose comes first
				closed = append(closed, e.close())
			}
		}
	case d.quiet:
		for _, e := range open {
			e.advance(seam.Dismissing)
		}
		next = d.deadline
	case idle && d.inTime(quietAt):
		next = quietAt
	default:
		next = d.deadline
	}
	return closed, next
}

// setAlarm makes sure of a check no later than at. An alarm that is too early only sets the next.
func (d *drain) setAlarm(at time.Time) {
	if d.disarm != nil && (at.IsZero() || at.Before(d.alarmAt)) {
		d.disarm()
		d.disarm = nil
	}
	if d.disarm != nil || at.IsZero() {
		return
	}
	d.alarmAt = at
	d.disarm = d.clock.AfterFunc(at.Sub(d.clock.Now()), func() {
		d.mu.Lock()
		d.setAlarm(time.Time{})
		d.mu.Unlock()
		d.check()
	})
}
