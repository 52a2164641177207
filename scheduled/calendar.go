package scheduled

import (
	"cmp"
	"time"

	"github.com/eddy/eddy/internal/core/agenda"
)

// A Calendar gives the times at which a job is due, for executor.Cron. A schedule of github.com/robfig/cron is one.
type Calendar interface {
	// Next returns the first time that is later than after, or the zero time if there is none.
	Next(after time.Time) time.Time
}

// Daily returns the calendar of one time each day, when the clocks of loc show timeOfDay: for half past two, that is
// 2*time.Hour + 30*time.Minute. It deals with daylight saving as [InZone] does. timeOfDay is taken modulo 24 hours.
func Daily(timeOfDay time.Duration, loc *time.Location) Calendar {
	return InZone(daily(timeOfDay%day), loc)
}

const day = 24 * time.Hour

// daily is a time of day in UTC.
type daily time.Duration

func (d daily) Next(after time.Time) time.Time {
	return after.Add(-time.Duration(d)).Truncate(day).Add(day).Add(time.Duration(d))
}

// InZone returns c's times as the clocks of loc show them. A time that daylight saving skips is due
// when the clocks jump over it, and one that it repeats is due the first time. So a nightly job runs every night, once.
// But if c has a time in every hour of that day, it keeps its pace: a repeated time is due both times.
//
// c is given times in UTC that stand for those of loc, and must have no zone of its own. If loc is nil, it is
// [time.Local]. If c is nil, so is the result.
func InZone(c Calendar, loc *time.Location) Calendar {
	if c == nil {
		return nil
	}
	return zoned{c, cmp.Or(loc, time.Local)}
}

type zoned struct {
	shown Calendar
	loc   *time.Location
}

func (z zoned) Next(after time.Time) time.Time {
	next := z.nextFirst(after)
	start, end := after.In(z.loc).ZoneBounds()
	for _, change := range []time.Time{start, end} {
		if change.IsZero() || !next.After(change) {
			continue
		}
		if again := z.nextRepeated(after, change); again.After(after) && again.Before(next) {
			return again
		}
	}
	return next
}

// nextRepeated returns the next time that is due again because the clocks go back at change, or else zero.
func (z zoned) nextRepeated(after, change time.Time) time.Time {
	offset := z.offset(change)
	back := z.offset(change.Add(-1)) - offset
	if back <= 0 || after.Before(change.Add(-time.Hour)) || !after.Before(change.Add(back)) {
		return time.Time{}
	}
	repeatsFrom := change.UTC().Add(offset)
	if !agenda.Calendar(z.shown.Next).Hourly(repeatsFrom.Truncate(day).Add(-1)) {
		return time.Time{}
	}
	for shown := after.UTC().Add(offset); ; {
		next := z.shown.Next(shown)
		switch {
		case !next.After(shown):
			return time.Time{}
		case !next.Before(repeatsFrom):
			return next.Add(-offset).In(z.loc)
		}
		shown = next
	}
}

// nextFirst returns the next time that the clocks show for the first time.
func (z zoned) nextFirst(after time.Time) time.Time {
	for shown := after.UTC().Add(z.offset(after)); ; {
		next := z.shown.Next(shown)
		switch {
		case next.IsZero():
			return next
		case !next.After(shown):
			return after // as wrong as the calendar
		}
		if t := z.instant(next); t.After(after) {
			return t
		}
		shown = next // this is the repeated hour, and next was in its first pass
	}
}

func (z zoned) offset(t time.Time) time.Duration {
	_, seconds := t.In(z.loc).Zone()
	return time.Duration(seconds) * time.Second
}

// instant returns when the clocks first show that time, or a later one. time.Date does not say which it would pick.
func (z zoned) instant(shown time.Time) time.Time {
	for t := shown.Add(-day).In(z.loc); ; { // no offset is as much as a day
		_, end := t.ZoneBounds()
		if !end.IsZero() && !end.After(t) { // as it is on the last day of a leap year, once the zone is only a rule
			end = t.Add(day)
		}
		if at := shown.Add(-z.offset(t)).In(z.loc); at.Before(t) {
			return t // the clocks jumped over it at t
		} else if end.IsZero() || at.Before(end) {
			return at
		}
		t = end
	}
}
