package scheduled_test

import (
	"log/slog"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/eddy/eddy/executor"
	"github.com/eddy/eddy/promise"
	"github.com/eddy/eddy/scheduled"
	"github.com/eddy/eddy/testkit"
)

// Guarantee T6.
func TestSleepUntilFollowsTheWallClockAndSleepDoesNot(t *testing.T) {
	for step, want := range map[time.Duration]time.Duration{
		0: time.Hour, -2 * time.Hour: 3 * time.Hour, 20 * time.Minute: 40 * time.Minute, 24 * time.Hour: 11 * time.Minute,
	} {
		s := testkit.New(t)
		loops, start := s.Loops("host", 2), s.Now()
		wall, steady := scheduled.SleepUntil(loops, start.Add(time.Hour)), scheduled.Sleep(loops, 5*time.Hour)
		s.Advance(10*time.Minute + time.Second)
		s.StepWallClock(step)
		for f, want := range map[*promise.Future[struct{}]]time.Duration{wall: want, steady: 5 * time.Hour} {
			f.OnComplete(func(_ struct{}, err error) {
				assert.NoError(t, err)
				assert.Equal(t, want, loops.Now().Sub(start)-step)
			})
		}
		s.Advance(5 * time.Hour)
		assert.True(t, wall.IsDone() && steady.IsDone())
	}
}

func TestSleepUntilEndsWithItsTimeACancelOrAShutdown(t *testing.T) {
	bubble(t, func(t *testing.T, r *rig) {
		at, _, err := await(r, scheduled.SleepUntil(r, time.Time{}))
		require.NoError(t, err)
		assert.Zero(t, at)

		canceled, cut := scheduled.SleepUntil(r, r.Now().AddDate(1000, 0, 0)), scheduled.SleepUntil(r, r.Now().Add(time.Hour))
		time.Sleep(150 * time.Second)
		assert.True(t, canceled.Cancel())
		assert.Equal(t, 1, r.Stats().Timers)
		require.NoError(t, r.Shutdown(t.Context()))
		_, _, err = await(r, cut)
		assert.ErrorIs(t, err, executor.ErrShutdown)
	})
}

// Guarantees T1, S3.
func TestSettingTheClockChangesNoTimeout(t *testing.T) {
	s := testkit.New(t)
	e, start := s.ExecutorWith(executor.Config{Logger: slog.New(slog.DiscardHandler)}), s.Now()
	_, err := e.Hold()
	require.NoError(t, err)
	timer, err := e.Schedule(time.Hour, func() {})
	require.NoError(t, err)
	terminated := e.ShutdownGracefully(0, time.Minute)
	s.StepWallClock(time.Hour)
	assert.Equal(t, e.Now().Add(time.Hour), timer.Deadline())
	_, err = testkit.Await(s, terminated)
	require.ErrorIs(t, err, executor.ErrCutShort)
	assert.Equal(t, time.Hour+time.Minute, s.Now().Sub(start))
}
