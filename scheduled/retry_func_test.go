package scheduled_test

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/eddy/eddy/executor"
	"github.com/eddy/eddy/promise"
	"github.com/eddy/eddy/scheduled"
)

// retrying starts a routine whose attempts mark, and give each of results in turn and then their number.
func (r *rig) retrying(ctx context.Context, cfg scheduled.RetryConfig, results ...error) *promise.Future[int] {
	return executor.Async(ctx, r, func(ctx context.Context) (int, error) {
		n := 0
		return scheduled.RetryFunc(ctx, r, cfg, func(context.Context) (int, error) {
			r.mark()
			if n++; n <= len(results) {
				return 0, results[n-1]
			}
			return n, nil
		})
	})
}

func TestRetryFuncFollowsThePolicy(t *testing.T) {
	cfg := scheduled.RetryConfig{Attempts: 3, Delay: 10, Retryable: func(err error) bool { return errors.Is(err, errBoom) }}
	for name, c := range map[string]struct {
		results []error
		marks   times
		err     error
	}{
		"succeeds":      {[]error{errBoom, errBoom}, times{0, 10, 30}, nil},
		"uses them up":  {[]error{errBoom, errBoom, errBoom}, times{0, 10, 30}, errBoom},
		"not retryable": {[]error{errBoom, assert.AnError}, times{0, 10}, assert.AnError},
	} {
		t.Run(name, func(t *testing.T) {
			bubble(t, func(t *testing.T, r *rig) {
				at, _, err := await(r, r.retrying(t.Context(), cfg, c.results...))
				assert.Equal(t, c.err, err)
				assert.Equal(t, c.marks[len(c.marks)-1], at)
				assert.Equal(t, c.marks, r.marksUntil(time.Hour))
			})
		})
	}
}

func TestRetryFuncTakesJitterOffTheWait(t *testing.T) {
	waits := map[time.Duration]bool{}
	for range 20 {
		bubble(t, func(t *testing.T, r *rig) {
			at, _, _ := await(r, r.retrying(t.Context(), scheduled.RetryConfig{Delay: time.Second, Jitter: 0.5}, errBoom))
			assert.InDelta(t, 0.75, at.Seconds(), 0.25)
			waits[at] = true
		})
	}
	assert.Greater(t, len(waits), 1)
}

// Guarantee R4.
func TestAShutdownWaitsOutRetryFuncsBackOff(t *testing.T) {
	bubble(t, func(t *testing.T, r *rig) {
		f := r.retrying(t.Context(), scheduled.RetryConfig{Delay: time.Minute}, errBoom, errBoom)
		_, report, _ := await(r, r.ShutdownGracefully(0, time.Hour))
		assert.Zero(t, report)
		v, err := f.Result()
		assert.NoError(t, err)
		assert.Equal(t, 3, v)
	})
}

func TestRetryFuncThatIsCutShortGivesBothErrorsAndLeavesNoTimer(t *testing.T) {
	bubble(t, func(t *testing.T, r *rig) {
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		at, _, err := await(r, r.retrying(ctx, scheduled.RetryConfig{Delay: time.Minute}, errBoom))
		assert.Equal(t, time.Second, at)
		assert.ErrorIs(t, err, context.DeadlineExceeded)
		assert.ErrorIs(t, err, errBoom)
		assert.Zero(t, r.Stats().Timers)

		assert.ErrorContains(t, errOf(r.retrying(t.Context(), scheduled.RetryConfig{Attempts: -1})), "Attempts")
	})
}

func TestRetryFuncNamesOnceTheCauseThatEndedBothTheAttemptAndTheWait(t *testing.T) {
	bubble(t, func(t *testing.T, r *rig) {
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		_, _, err := await(r, executor.Async(ctx, r, func(ctx context.Context) (int, error) {
			return scheduled.RetryFunc(ctx, r, scheduled.RetryConfig{}, func(ctx context.Context) (int, error) {
				return 0, executor.WaitDone(ctx)
			})
		}))
		assert.EqualError(t, err, context.DeadlineExceeded.Error())
	})
}
