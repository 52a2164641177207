package main

import (
	"context"
	"testing"
	"time"
	_ "time/tzdata"

	"github.com/robfig/cron/v3"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/eddy/eddy/executor"
	"github.com/eddy/eddy/scheduled"
	"github.com/eddy/eddy/testkit"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// runs returns the times of the runs in the three days from a date, on the clocks of Berlin.
func runs(t *testing.T, when scheduled.Calendar, date string) (times []string) {
	berlin, err := time.LoadLocation("Europe/Berlin")
	require.NoError(t, err)
	start, err := time.ParseInLocation(time.DateOnly, date, berlin)
	require.NoError(t, err)
	s := testkit.New(t)
	s.StepWallClock(start.Sub(s.Now()))
	_, err = executor.Cron(t.Context(), s.Executor("jobs"), when, executor.CronConfig{}, func(context.Context, time.Time) error {
		times = append(times, s.Now().In(berlin).Format("Jan 2 15:04 MST"))
		return nil
	})
	require.NoError(t, err)
	s.Advance(72 * time.Hour)
	return times
}

func TestANightlyJobRunsOnceOnTheNightsWhenTheClocksChange(t *testing.T) {
	nightly, err := calendar(" 30 2 * * SUN-SAT\r\n", "Europe/Berlin ")
	require.NoError(t, err)
	assert.Equal(t, []string{"Mar 28 02:30 CET", "Mar 29 03:00 CEST", "Mar 30 02:30 CEST"}, runs(t, nightly, "2026-03-28"))
	assert.Equal(t, []string{"Oct 24 02:30 CEST", "Oct 25 02:30 CEST", "Oct 26 02:30 CET"}, runs(t, nightly, "2026-10-24"))
}

func TestTheParsersOwnScheduleIsFollowedAsItIs(t *testing.T) {
	nightly, err := cron.ParseStandard("CRON_TZ=Europe/Berlin 30 2 * * *")
	require.NoError(t, err)
	assert.Equal(t, []string{"Mar 28 02:30 CET", "Mar 30 02:30 CEST"}, runs(t, nightly, "2026-03-28"))
	assert.Len(t, runs(t, nightly, "2026-10-24"), 4)
	assert.Equal(t, []string{"Jan 2 06:00 CET", "Jan 3 12:00 CET"}, runs(t, cron.Every(30*time.Hour), "2026-01-01"))
}

func TestBadInputIsNamed(t *testing.T) {
	_, err := calendar("61 * * * *", "UTC")
	assert.ErrorContains(t, err, "61")
	_, err = calendar("@DAILY", "Middle/Earth")
	assert.ErrorContains(t, err, "Middle/Earth")
}
