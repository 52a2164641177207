package scheduled_test

import (
	"strings"
	"testing"
	"time"
	_ "time/tzdata"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/eddy/eddy/scheduled"
)

// Guarantee T7.
func TestDailyIsDueOnceADayAcrossChangesOfTheClocks(t *testing.T) {
	for _, c := range []struct {
		zone, from string
		at         time.Duration
		want       string
	}{
		{"America/New_York", "2026-03-07", 150 * time.Minute, "07 02:30 EST, 08 03:00 EDT, 09 02:30 EDT"},
		{"America/New_York", "2026-10-31", 90 * time.Minute, "31 01:30 EDT, 01 01:30 EDT, 02 01:30 EST"},
		{"Europe/Berlin", "2026-03-28", 2 * time.Hour, "28 02:00 CET, 29 03:00 CEST, 30 02:00 CEST"},
		{"Europe/Berlin", "2026-10-24", 2 * time.Hour, "24 02:00 CEST, 25 02:00 CEST, 26 02:00 CET"},
		{"Europe/Berlin", "2026-10-24", 3 * time.Hour, "24 03:00 CEST, 25 03:00 CET, 26 03:00 CET"},
		{"Europe/Berlin", "2090-10-28", 2 * time.Hour, "28 02:00 CEST, 29 02:00 CEST, 30 02:00 CET"},
		{"Europe/Berlin", "2040-12-30", 12 * time.Hour, "30 12:00 CET, 31 12:00 CET, 01 12:00 CET"},
		{"Australia/Lord_Howe", "2026-10-03", 135 * time.Minute, "03 02:15 +1030, 04 02:30 +11, 05 02:15 +11"},
		{"Pacific/Apia", "2011-12-29", 12 * time.Hour, "29 12:00 -10, 31 00:00 +14, 31 12:00 +14"}, // it had no 30th
		{"UTC", "2026-01-01", -time.Hour, "01 23:00 UTC, 02 23:00 UTC, 03 23:00 UTC"},
		{"UTC", "2026-01-01", 24 * time.Hour, "02 00:00 UTC, 03 00:00 UTC, 04 00:00 UTC"},
	} {
		loc, err := time.LoadLocation(c.zone)
		require.NoError(t, err)
		at, err := time.ParseInLocation(time.DateOnly, c.from, loc)
		require.NoError(t, err)
		calendar, got := scheduled.Daily(c.at, loc), []string{}
		for range 3 {
			next := calendar.Next(at)
			for ; at.Before(next); at = at.Add(5 * time.Minute) {
				require.Equal(t, next, calendar.Next(at.UTC()), "after %v", at)
			}
			got = append(got, next.Format("02 15:04 MST"))
		}
		assert.Equal(t, c.want, strings.Join(got, ", "))
	}
}

// every is a calendar of the multiples of a duration.
type every time.Duration

func (d every) Next(after time.Time) time.Time {
	return after.Truncate(time.Duration(d)).Add(time.Duration(d))
}

// Guarantees T6, T7.
func TestOnlyACalendarWithATimeInEveryHourIsDueAgainInARepeatedHour(t *testing.T) {
	for _, c := range []struct {
		zone, from string
		period     time.Duration
		want       string
	}{
		{"Europe/Berlin", "2026-10-25 01:30", 30 * time.Minute, "02:00 CEST, 02:30 CEST, 02:00 CET, 02:30 CET, 03:00 CET"},
		{"America/New_York", "2026-11-01 00:00", time.Hour, "01:00 EDT, 01:00 EST, 02:00 EST"},
		{"Australia/Lord_Howe", "2026-04-05 01:15", 15 * time.Minute, "01:30 +11, 01:45 +11, 01:30 +1030, 01:45 +1030, 02:00 +1030"},
		{"Antarctica/Troll", "2026-10-25 00:00", time.Hour, "01:00 +02, 02:00 +02, 01:00 +00, 02:00 +00, 03:00 +00"},
		{"Europe/Berlin", "2026-03-29 01:00", 30 * time.Minute, "01:30 CET, 03:00 CEST, 03:30 CEST"},
		{"Europe/Berlin", "2026-10-25 00:00", 2 * time.Hour, "02:00 CEST, 04:00 CET"},
	} {
		loc, err := time.LoadLocation(c.zone)
		require.NoError(t, err)
		at, err := time.ParseInLocation("2006-01-02 15:04", c.from, loc)
		require.NoError(t, err)
		calendar := scheduled.InZone(every(c.period), loc)
		for want := range strings.SplitSeq(c.want, ", ") {
			next := calendar.Next(at)
			require.Equal(t, want, next.Format("15:04 MST"), "after %v", at)
			for ; at.Before(next); at = at.Add(5 * time.Minute) {
				require.Equal(t, next, calendar.Next(at.UTC()), "after %v", at)
			}
		}
	}
}

type fixed time.Time

func (f fixed) Next(time.Time) time.Time { return time.Time(f) }

func TestInZonePassesOnACalendarsEndAndItsMistake(t *testing.T) {
	now := time.Date(2026, time.June, 1, 0, 0, 0, 0, time.UTC)
	assert.Zero(t, scheduled.InZone(fixed{}, nil).Next(now))
	assert.False(t, scheduled.InZone(fixed(now.AddDate(-1, 0, 0)), nil).Next(now).After(now))
}
