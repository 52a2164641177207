package graceful_test

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"go.uber.org/goleak"

	"github.com/eddy/eddy/internal/core/goroutine"
	"github.com/eddy/eddy/internal/core/graceful"
	"github.com/eddy/eddy/promise"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// Guarantee S1.
func TestCheckNamesTheBadDuration(t *testing.T) {
	assert.NoError(t, graceful.Check(0, 0))
	assert.NoError(t, graceful.Check(time.Second, time.Second))
	assert.ErrorContains(t, graceful.Check(-1, 0), "quiet period -1ns is negative")
	assert.ErrorContains(t, graceful.Check(0, -1), "timeout -1ns is negative")
	assert.ErrorContains(t, graceful.Check(2, 1), "timeout 1ns is shorter than the quiet period 2ns")
}

// Guarantee P4.
func TestShutdownTurnsItsContextIntoTimeouts(t *testing.T) {
	for name, tc := range map[string]struct {
		onExecutor      bool
		takes, deadline time.Duration
		timeouts        []time.Duration
		err             error
	}{
		"in time":                 {false, 5, 10, []time.Duration{10}, nil},
		"too slow":                {false, 20, 10, []time.Duration{10, 0}, context.DeadlineExceeded},
		"on an executor":          {true, 5, 10, []time.Duration{10}, promise.ErrWouldBlock},
		"on an executor, expired": {true, 5, -10, []time.Duration{0, 0}, promise.ErrWouldBlock},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				if tc.onExecutor {
					goroutine.Enter(new(goroutine.Local))
					defer goroutine.Leave()
				}
				ctx, cancel := context.WithTimeout(t.Context(), tc.deadline)
				defer cancel()
				terminated := promise.New[int](nil)
				defer time.AfterFunc(tc.takes, func() { terminated.Resolve(0) }).Stop()

				var timeouts []time.Duration
				err := graceful.Shutdown(ctx, func() bool { return false }, func() error { return nil }, func(quiet, timeout time.Duration) *promise.Future[int] {
					assert.Zero(t, quiet)
					timeouts = append(timeouts, timeout)
					return terminated.Future()
				})
				assert.ErrorIs(t, err, tc.err)
				assert.Equal(t, tc.timeouts, timeouts)
			})
		})
	}
}

func TestShutdownRefusesANilContextBeforeItBegins(t *testing.T) {
	var ctx context.Context
	assert.ErrorContains(t, graceful.Shutdown[int](ctx, nil, nil, nil), "ctx is nil")
}
