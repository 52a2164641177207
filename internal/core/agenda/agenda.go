// Package agenda says which time of a calendar is next, on a clock that may be set forward and back.
package agenda

import (
	"fmt"
	"slices"
	"time"

	"github.com/eddy/eddy/internal/core/timers"
	"github.com/eddy/eddy/scheduled"
)

// An Agenda remembers which times have been dealt with, as spans. So after the clock is set back it gives none of them
// again, but it does give those that a jump forward had passed over.
type Agenda struct {
	calendar scheduled.Calendar
	cursor   time.Time // the next time is the first after this
	lastLook time.Time
	done     []span // in order
	joined   bool   // no time of the calendar lies between the last that was done and the one that Next gave
}

type span struct{ first, last time.Time }

// maxSpans bounds the memory. Beyond it the two oldest become one.
const maxSpans = 64

// New returns an agenda that begins now, or else after since, which counts as done with all before it.
func New(c scheduled.Calendar, now, since time.Time) *Agenda {
	a := &Agenda{calendar: c, cursor: now.Round(0), lastLook: now.Round(0)}
	if !since.IsZero() {
		a.cursor = since.Round(0).In(now.Location()) // a calendar may take its zone from the time that it is given
		a.done = []span{{last: a.cursor}}
	}
	return a
}

// Next returns the first time that is yet to be dealt with, which may have passed. It is zero if there is none.
func (a *Agenda) Next(now time.Time) (time.Time, error) {
	if now = now.Round(0); now.Before(a.lastLook) && now.Before(a.cursor) {
		a.cursor = now.Add(-timers.WallCheck) // the clock was set back, and may have gone on since
	}
	a.lastLook, a.joined = now, true
	for {
		next := a.calendar.Next(a.cursor).Round(0)
		if next.IsZero() {
			return next, nil
		}
		if !next.After(a.cursor) {
			return next, fmt.Errorf("executor: the calendar's Next(%v) is %v, which is no later", a.cursor, next)
		}
		i := a.spanOf(next)
		if i < 0 {
			return next, nil
		}
		a.cursor = a.done[i].last
	}
}

func (a *Agenda) spanOf(t time.Time) int {
	return slices.IndexFunc(a.done, func(s span) bool { return !t.Before(s.first) && !t.After(s.last) })
}

// maxWalk is how many times Latest takes one by one. That keeps the phase of a calendar that counts from whatever it
// is given. Beyond it, Latest halves the distance at each step.
const maxWalk = 1000

// Latest returns the last time that is due at now. due is what Next returned.
func (a *Agenda) Latest(due, now time.Time) time.Time {
	next := func(after time.Time) (time.Time, bool) {
		t := a.calendar.Next(after).Round(0)
		return t, t.After(after) && !t.After(now) && a.spanOf(t) < 0
	}
	for steps, limit := 0, now; ; steps++ {
		t, ok := next(due)
		if !ok {
			return due
		}
		if due, a.joined = t, false; steps >= maxWalk && limit.After(due) {
			middle := due.Add(limit.Sub(due) / 2)
			if t, ok = next(middle); ok {
				due = t
			} else {
				limit = middle
			}
		}
	}
}

// Done notes that t, which Next or Latest returned, has been dealt with.
func (a *Agenda) Done(t time.Time) {
	i, _ := slices.BinarySearchFunc(a.done, t, func(s span, t time.Time) int { return s.last.Compare(t) })
	if a.joined && i > 0 && a.done[i-1].last.Equal(a.cursor) {
		a.done[i-1].last = t
	} else {
		a.done = slices.Insert(a.done, i, span{t, t})
	}
	if a.cursor = t; len(a.done) > maxSpans {
		a.done[1].first = a.done[0].first
		a.done = a.done[1:]
	}
}
