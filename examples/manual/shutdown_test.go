package manual

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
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

func stop(s executor.Service) error {
	report, err := s.ShutdownGracefully(0, 30*time.Second).Await(context.Background())
	if err == nil && report.TimedOut {
		err = fmt.Errorf("work was cut short: %+v", report)
	}
	return err
}

func chargeAndUnlock(e *executor.Executor, charge func(attempt int) *promise.Future[int], unlock func()) *promise.Future[int] {
	charged := scheduled.Retry(e, scheduled.RetryConfig{}, charge)
	return executor.HoldFor(e, promise.Finally(charged, unlock)) // A shutdown now waits out the back-off.
}

func TestAShutdownWaitsForWhatIsHeld(t *testing.T) {
	s := testkit.New(t)
	e := s.Executor("e")
	unlocked := false
	charged := chargeAndUnlock(e, func(attempt int) *promise.Future[int] {
		if attempt < 3 {
			return promise.Rejected[int](e, errors.New("busy"))
		}
		return promise.Resolved(e, attempt)
	}, func() { unlocked = true })
	assert.Zero(t, valueOf(t, s, e.ShutdownGracefully(0, time.Minute)))
	assert.Equal(t, 3, valueOf(t, s, charged))
	assert.True(t, unlocked)
}

func TestStopReportsATimeout(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		e, err := executor.New(executor.Config{Logger: slog.New(slog.DiscardHandler)})
		require.NoError(t, err)
		executor.HoldFor(e, promise.New[int](e).Future())
		assert.ErrorContains(t, stop(e), "Abandoned:1")
	})
}
