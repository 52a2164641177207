// Package agenda says which time of a calendar is next, on a clock that may be set forward and back.
package agenda

import (
	"fmt"
	"slices"
	"time"

	"github.com/eddy/eddy/internal/core/timers"
)

// MaxNap is the longest that a schedule goes without a look at the clock.
const MaxNap = timers.WallCheck

// A Calendar is the Next method of a scheduled.Calendar.
type Calendar func(after time.Time) time.Time

// Hourly reports whether c has a time in each of the 24 hours that follow from.
func (c Calendar) Hourly(from time.Time) bool {
	for range 24 {
		next, end := c(from), from.Add(time.Hour)
		if !next.After(from) || next.After(end) {
			return false
		}
		from = end
	}
	return true
}

// An Agenda remembers which times have been dealt with, as spans. So after the clock is set back it gives none of them
// again, but it does give those that a jump forward had passed over. For an hourly calendar it forgets them instead.
type Agenda struct {
	calendar Calendar
	since    time.Time
	cursor   time.Time // the next time is the first after this
	lastLook time.Time
	nap      time.Duration // how long after lastLook the next look was due
	done     []span        // in order
	joined   bool          // no time of the calendar lies between the last that was done and the one that Next gave
	heldBack bool
}

type span struct{ first, last time.Time }

// maxSpans bounds the memory. Beyond it the two oldest become one.
const maxSpans = 64

// New returns an agenda that begins now, or else after since, which counts as done with all before it.
func New(c Calendar, now, since time.Time) *Agenda {
	a := &Agenda{calendar: c, since: since, cursor: now.Round(0), heldBack: since.After(now)}
	if !since.IsZero() {
		a.cursor = since.Round(0).In(now.Location()) // a calendar may take its zone from the time that it is given
		a.done = []span{{last: a.cursor}}
	}
	return a
}

// Next returns the first time that is yet to be dealt with, which may have passed. It is zero if there is none.
func (a *Agenda) Next(now time.Time) (time.Time, error) {
	now = now.Round(0)
	if now.Before(a.lastLook) && now.Before(a.cursor) {
		a.setBack(now)
	}
	next, err := a.find(now)
	a.lastLook, a.joined, a.nap = now, true, max(timers.UntilWall(now, next), 0)
	return next, err
}

// Nap returns how long to wait after Next for its time, or for another look at the clock.
func (a *Agenda) Nap() time.Duration { return a.nap }

// HeldBack reports, once, that times to come have been left out because they count as done.
func (a *Agenda) HeldBack() bool {
	was := a.heldBack
	a.heldBack = false
	return was
}

// setBack goes back with the clock, which may have gone on for a nap since it was set.
func (a *Agenda) setBack(now time.Time) {
	a.cursor = now.Add(-a.nap)
	if a.since.After(a.lastLook) || !a.calendar.Hourly(a.cursor) {
		return
	}
	// After a small correction, it is closer to the pace to wait for the second time than to repeat the first.
	first := a.calendar(a.cursor)
	second := a.calendar(first)
	if a.spanOf(first) >= 0 && a.spanOf(second) < 0 && first.Sub(now) < second.Sub(first)/2 {
		a.cursor = first.Round(0)
	}
	a.since, a.done = time.Time{}, []span{{last: a.cursor}}
}

func (a *Agenda) find(now time.Time) (time.Time, error) {
	for {
		next := a.calendar(a.cursor).Round(0)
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
		a.heldBack = a.heldBack || a.cursor.After(now)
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
		t := a.calendar(after).Round(0)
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
