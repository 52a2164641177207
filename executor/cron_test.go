package executor_test

import (
	"context"
	"log/slog"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/eddy/eddy/executor"
	"github.com/eddy/eddy/promise"
	"github.com/eddy/eddy/scheduled"
	"github.com/eddy/eddy/testkit"
)

// every is a calendar of the multiples of a duration.
type every time.Duration

func (d every) Next(after time.Time) time.Time {
	return after.Truncate(time.Duration(d)).Add(time.Duration(d))
}

type calendarFunc func(time.Time) time.Time

func (f calendarFunc) Next(after time.Time) time.Time { return f(after) }

// allButNoon is every minute, but for the hours about noon.
var allButNoon = calendarFunc(func(after time.Time) time.Time {
	next := every(time.Minute).Next(after)
	if next.Hour() == 11 || next.Hour() == 12 {
		return next.Truncate(24 * time.Hour).Add(13 * time.Hour)
	}
	return next
})

// A timetable is a simulated executor, and the runs of a job as "due@started". It starts at midnight on 1 January.
type timetable struct {
	*testkit.Sim
	e    *executor.Executor
	log  logbook
	runs []string
	done *done
}

func newTimetable(t *testing.T, when scheduled.Calendar, cfg executor.CronConfig, takes time.Duration) *timetable {
	t.Helper()
	tt := &timetable{Sim: testkit.New(t)}
	tt.e = tt.ExecutorWith(executor.Config{Logger: tt.log.logger()})
	var err error
	tt.done, err = executor.Cron(t.Context(), tt.e, when, cfg, func(ctx context.Context, due time.Time) error {
		tt.runs = append(tt.runs, due.Format("15:04")+"@"+tt.e.Now().Format("15:04"))
		return doze(ctx, tt.e, takes)
	})
	require.NoError(t, err)
	return tt
}

func (tt *timetable) String() string { return strings.Join(tt.runs, " ") }

// Guarantee T6.
func TestMissedRunsAfterASuspendAreAsConfigured(t *testing.T) {
	for missed, want := range map[executor.Missed]string{
		executor.MissedRunLatest: "01:00@01:00 04:00@04:31 05:00@05:00",
		executor.MissedRunAll:    "01:00@01:00 02:00@04:31 03:00@04:33 04:00@04:35 05:00@05:00",
		executor.MissedSkip:      "01:00@01:00 05:00@05:00",
	} {
		for _, overlap := range []executor.Overlap{executor.OverlapWait, executor.OverlapSkip, executor.OverlapAllow} {
			tt := newTimetable(t, every(time.Hour), executor.CronConfig{Missed: missed, Overlap: overlap}, 2*time.Minute)
			tt.Advance(90 * time.Minute)
			tt.StepWallClock(3 * time.Hour)
			tt.Advance(time.Hour)
			assert.Equal(t, want, tt.String())
			assert.Equal(t, missed == executor.MissedSkip, len(tt.log.all()) > 0)
		}
	}
}

// Guarantee T6.
func TestARunThatWouldOverlapIsAsConfigured(t *testing.T) {
	for cfg, want := range map[*executor.CronConfig]string{
		{}:                               "01:00@01:00 03:00@03:30 06:00@06:00",
		{Missed: executor.MissedRunAll}:  "01:00@01:00 02:00@03:30 03:00@06:00",
		{Overlap: executor.OverlapSkip}:  "01:00@01:00 04:00@04:00",
		{Overlap: executor.OverlapAllow}: "01:00@01:00 02:00@02:00 03:00@03:00 04:00@04:00 05:00@05:00 06:00@06:00",
	} {
		tt := newTimetable(t, every(time.Hour), *cfg, 150*time.Minute)
		tt.Advance(6 * time.Hour)
		assert.Equal(t, want, tt.String())
		tt.done.Cancel()
	}
}

// Guarantee T6.
func TestAnHourlyCalendarKeepsItsPaceAfterTheClockIsSetBack(t *testing.T) {
	for name, c := range map[string]struct {
		period, at, back time.Duration
		want             string
	}{
		"over two runs":       {time.Hour, 130 * time.Minute, 100 * time.Minute, "01:00@01:00 02:00@02:00"},
		"to before the start": {time.Hour, 70 * time.Minute, 3 * time.Hour, "23:00@23:00 00:00@00:00"},
		"just over a run":     {time.Hour, 61 * time.Minute, 3 * time.Minute, "02:00@02:00"},
		"by half a day":       {time.Minute, 13 * time.Hour, 12 * time.Hour, "01:01@01:01 01:02@01:02"},
	} {
		tt := newTimetable(t, every(c.period), executor.CronConfig{}, 0)
		tt.Advance(c.at)
		tt.runs = nil
		tt.StepWallClock(-c.back)
		tt.Advance(2 * c.period)
		assert.Equal(t, c.want, tt.String(), name)
		assert.Empty(t, tt.log.all(), name)
	}
}

// Guarantee T6.
func TestASparseCalendarRepeatsNoRunAndLosesNoneAfterTheClockIsSetBack(t *testing.T) {
	t.Run("over a run", func(t *testing.T) {
		tt := newTimetable(t, every(2*time.Hour), executor.CronConfig{Name: "report"}, 0)
		tt.Advance(270 * time.Minute)
		tt.StepWallClock(-181 * time.Minute)
		tt.Advance(5 * time.Hour)
		assert.Equal(t, "02:00@02:00 04:00@04:00 06:00@06:00", tt.String())
		require.Len(t, tt.log.all(), 1)
		assert.Contains(t, tt.log.all()[0], "job=report for=4h30m0s")
	})
	t.Run("to before the start", func(t *testing.T) {
		tt := newTimetable(t, every(2*time.Hour), executor.CronConfig{}, 0)
		tt.Advance(130 * time.Minute)
		tt.StepWallClock(-5 * time.Hour)
		tt.Advance(7 * time.Hour)
		assert.Equal(t, "02:00@02:00 22:00@22:00 00:00@00:00 04:00@04:00", tt.String())
	})
	t.Run("after it was wrong by a year", func(t *testing.T) {
		const year = 365 * 24 * time.Hour
		tt := newTimetable(t, every(time.Hour), executor.CronConfig{}, 0)
		tt.Advance(70 * time.Minute)
		tt.StepWallClock(year + 10*time.Hour)
		tt.Advance(10 * time.Minute)
		tt.StepWallClock(-year - 10*time.Hour)
		tt.Advance(2 * time.Hour)
		assert.Equal(t, "01:00@01:00 11:00@11:11 02:00@02:00 03:00@03:00", tt.String())
	})
}

// Guarantee T6.
func TestNoTimeOfASparseCalendarRunsTwiceOrEarlyHoweverTheClockIsSet(t *testing.T) {
	if testing.Short() {
		t.Skip("it is a long simulation")
	}
	testkit.Explore(t, testkit.Config{Runs: 100}, func(t testing.TB, s *testkit.Sim) {
		e, ran := s.ExecutorWith(executor.Config{Logger: slog.New(slog.DiscardHandler)}), map[time.Time]bool{}
		cfg := executor.CronConfig{Missed: executor.Missed(s.Choose(3)), Overlap: executor.Overlap(s.Choose(3))}
		_, err := executor.Cron(t.Context(), e, allButNoon, cfg, func(ctx context.Context, due time.Time) error {
			assert.False(t, ran[due], "twice for %v", due)
			assert.False(t, due.After(e.Now()), "early for %v", due)
			ran[due] = true
			return doze(ctx, e, time.Duration(s.Choose(14))*time.Second)
		})
		require.NoError(t, err)
		for range 100 {
			s.Advance(time.Duration(s.Choose(200)) * time.Second)
			s.StepWallClock(time.Duration(s.Choose(1000)-500) * time.Second)
		}
		assert.NotEmpty(t, ran)
	})
}

func TestAJumpOfDecadesTakesFewLooksAtTheCalendar(t *testing.T) {
	looks := 0
	tt := newTimetable(t, calendarFunc(func(after time.Time) time.Time {
		looks++
		return every(time.Second).Next(after)
	}), executor.CronConfig{}, 0)
	tt.RunUntilIdle()
	tt.StepWallClock(50*365*24*time.Hour + 5*time.Hour)
	tt.Advance(time.Second)
	assert.Equal(t, "05:00@05:00", tt.String())
	assert.Less(t, looks, 1200)
}

// Guarantee T6.
func TestSinceMakesUpForRunsBeforeTheStart(t *testing.T) {
	midnight := time.Date(2000, time.January, 1, 0, 0, 0, 0, time.UTC)
	for since, want := range map[time.Duration]string{-2 * time.Hour: "23:00@00:00 00:00@00:00 01:00@01:00", time.Hour: ""} {
		tt := newTimetable(t, every(time.Hour), executor.CronConfig{Missed: executor.MissedRunAll, Since: midnight.Add(since)}, 0)
		tt.Advance(time.Hour)
		assert.Equal(t, want, tt.String())
	}
}

// Guarantee T6.
func TestASinceInTheFutureLogsTheRest(t *testing.T) {
	since := time.Date(2000, time.January, 1, 3, 0, 0, 0, time.UTC)
	tt := newTimetable(t, every(time.Hour), executor.CronConfig{Since: since}, 0)
	tt.Advance(4 * time.Hour)
	assert.Equal(t, "04:00@04:00", tt.String())
	require.Len(t, tt.log.all(), 1)
	assert.Contains(t, tt.log.all()[0], "for=4h0m0s")
}

// Guarantee T6.
func TestAScheduleTellsItsNextStartAndJitterSpreadsThatButKeepsThePace(t *testing.T) {
	delays := func() (delays []time.Duration) {
		s := testkit.New(t)
		e := s.Executor("main")
		for range 5 {
			var told, starts []time.Time
			cfg := executor.CronConfig{Jitter: 3 * time.Hour, Missed: executor.MissedSkip, OnNext: func(start time.Time) { told = append(told, start) }}
			first := every(time.Hour).Next(e.Now())
			f, err := executor.Cron(t.Context(), e, every(time.Hour), cfg, func(_ context.Context, due time.Time) error {
				assert.Equal(t, first.Add(time.Duration(len(starts))*time.Hour), due)
				starts = append(starts, e.Now())
				return nil
			})
			require.NoError(t, err)
			s.RunUntil("three runs", func() bool { return len(starts) == 3 })
			f.Cancel()
			s.RunUntilIdle()
			assert.Equal(t, starts, told[:3])
			assert.Zero(t, told[len(told)-1])
			assert.Equal(t, 2*time.Hour, starts[2].Sub(starts[0]))
			assert.WithinRange(t, starts[0], first, first.Add(cfg.Jitter))
			delays = append(delays, starts[0].Sub(first))
		}
		return delays
	}
	first := delays()
	assert.Less(t, slices.Min(first), slices.Max(first))
	assert.Equal(t, first, delays(), "the seed decides")
}

func TestACalendarThatPanicsEndsTheSchedule(t *testing.T) {
	bubble(t, executor.Config{OnPanic: ignorePanic}, func(t *testing.T, e *executor.Executor) {
		broken := calendarFunc(func(time.Time) time.Time { panic("bang") })
		f, err := executor.Cron(t.Context(), e, broken, executor.CronConfig{}, func(context.Context, time.Time) error { return nil })
		require.NoError(t, err)
		assert.ErrorContains(t, failure(f), "bang")
	})
}

func TestACalendarThatEndsOrGoesBackEndsTheSchedule(t *testing.T) {
	for want, afterOne := range map[string]func(time.Time) time.Time{
		"":         func(time.Time) time.Time { return time.Time{} },
		"no later": func(after time.Time) time.Time { return after.Add(-time.Hour) },
		"which is": func(after time.Time) time.Time { return after },
	} {
		tt := newTimetable(t, calendarFunc(func(after time.Time) time.Time {
			if after.Hour() < 1 {
				return every(time.Hour).Next(after)
			}
			return afterOne(after)
		}), executor.CronConfig{}, 10*time.Minute)
		_, err := testkit.Await(tt.Sim, tt.done)
		assert.Equal(t, "01:00@01:00", tt.String())
		assert.Equal(t, "01:10", tt.Now().Format("15:04"), "it waits for the last run")
		if want == "" {
			assert.NoError(t, err)
		} else {
			assert.ErrorContains(t, err, want)
			assert.Contains(t, tt.log.all()[0], want)
		}
	}
}

// Guarantees T6, R4.
func TestAShutdownWaitsForARunButNotForTheNext(t *testing.T) {
	for at, want := range map[time.Duration]time.Duration{30 * time.Minute: 0, 61 * time.Minute: 9 * time.Minute} {
		tt := newTimetable(t, every(time.Hour), executor.CronConfig{}, 10*time.Minute)
		tt.Advance(at)
		start := tt.Now()
		report, err := testkit.Await(tt.Sim, tt.e.ShutdownGracefully(0, 24*time.Hour))
		require.NoError(t, err)
		assert.Zero(t, report)
		assert.Equal(t, want, tt.Now().Sub(start))
		assert.ErrorIs(t, errOf(tt.done.Result()), executor.ErrShutdown)
		assert.Empty(t, tt.log.all())
	}
	bubble(t, executor.Config{}, func(t *testing.T, e *executor.Executor) {
		f, err := executor.Cron(t.Context(), e, every(time.Hour), executor.CronConfig{}, func(context.Context, time.Time) error { return nil })
		require.NoError(t, err)
		synctest.Wait()
		assert.Zero(t, value(t, e.ShutdownNow()).Abandoned)
		assert.ErrorIs(t, failure(f), executor.ErrShutdown)
	})
}

func TestAJobThatFailsIsLoggedAndRunsAgainUntilCanceled(t *testing.T) {
	var log logbook
	bubble(t, executor.Config{Logger: log.logger()}, func(t *testing.T, e *executor.Executor) {
		runs := 0
		f, err := executor.Cron(t.Context(), e, every(time.Hour), executor.CronConfig{Name: "report"}, func(ctx context.Context, _ time.Time) error {
			switch runs++; runs {
			case 1:
				return errBoom
			case 2:
				panic("bang")
			}
			return executor.WaitDone(ctx)
		})
		require.NoError(t, err)
		pass(5 * time.Hour)
		f.Cancel()
		assert.ErrorIs(t, failure(f), promise.ErrCanceled)
		assert.Equal(t, 3, runs)
		assert.Contains(t, log.all()[0], "job=report")
		assert.Contains(t, log.all()[0], "error=boom")
		assert.Contains(t, log.all()[1], "bang")
		assert.Zero(t, e.Stats().Timers)
	})
}

func TestBadCronArgumentsAreNamed(t *testing.T) {
	e, closed := newExecutor(t, executor.Config{}), newExecutor(t, executor.Config{})
	value(t, closed.ShutdownNow())
	job, hourly := func(context.Context, time.Time) error { return nil }, every(time.Hour)
	check := func(want string) func(*done, error) {
		return func(f *done, err error) {
			assert.ErrorContains(t, err, want)
			assert.ErrorIs(t, errOf(f.Result()), err)
		}
	}
	check("calendar is nil")(executor.Cron(t.Context(), e, scheduled.InZone(nil, nil), executor.CronConfig{}, job))
	check("fn is nil")(executor.Cron(t.Context(), e, hourly, executor.CronConfig{}, nil))
	check("CronConfig.Missed 3")(executor.Cron(t.Context(), e, hourly, executor.CronConfig{Missed: 3}, job))
	check("CronConfig.Overlap -1")(executor.Cron(t.Context(), e, hourly, executor.CronConfig{Overlap: -1}, job))
	check("CronConfig.Jitter -1ns")(executor.Cron(t.Context(), e, hourly, executor.CronConfig{Jitter: -1}, job))
	check("shut down")(executor.Cron(t.Context(), closed, hourly, executor.CronConfig{}, job))
}
