package scheduled_test

import (
	"context"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/eddy/eddy/executor"
	"github.com/eddy/eddy/promise"
	"github.com/eddy/eddy/scheduled"
	"github.com/eddy/eddy/testkit"
)

// A retrier starts Retry or RetryFunc, with attempts that fail at once.
type retrier func(e *executor.Executor, cfg scheduled.RetryConfig, attempt func() error) *promise.Future[int]

func eitherRetry(t *testing.T, body func(t *testing.T, retry retrier)) {
	t.Run("Retry", func(t *testing.T) {
		body(t, func(e *executor.Executor, cfg scheduled.RetryConfig, attempt func() error) *promise.Future[int] {
			return scheduled.Retry(e, cfg, func(int) *promise.Future[int] { return promise.Rejected[int](e, attempt()) })
		})
	})
	t.Run("RetryFunc", func(t *testing.T) {
		body(t, func(e *executor.Executor, cfg scheduled.RetryConfig, attempt func() error) *promise.Future[int] {
			return executor.Async(context.Background(), e, func(ctx context.Context) (int, error) {
				return scheduled.RetryFunc(ctx, e, cfg, func(context.Context) (int, error) { return 0, attempt() })
			})
		})
	})
}

func TestNoWaitBeginsThatWouldEndAfterMaxElapsed(t *testing.T) {
	hour := func(error) time.Duration { return time.Hour }
	for name, c := range map[string]struct {
		cfg  scheduled.RetryConfig
		work time.Duration
		want times
	}{
		"a wait may end at the limit": {scheduled.RetryConfig{MaxElapsed: 70}, 0, times{0, 10, 30, 70}},
		"but not after it":            {scheduled.RetryConfig{MaxElapsed: 69}, 0, times{0, 10, 30}},
		"attempts count":              {scheduled.RetryConfig{MaxElapsed: 70}, 25, times{0, 35}},
		"none is interrupted":         {scheduled.RetryConfig{MaxElapsed: 5}, 25, times{0}},
		"RetryAfter counts":           {scheduled.RetryConfig{MaxElapsed: 70, RetryAfter: hour}, 0, times{0}},
	} {
		t.Run(name, func(t *testing.T) {
			eitherRetry(t, func(t *testing.T, retry retrier) {
				bubble(t, func(t *testing.T, r *rig) {
					cfg, waits := c.cfg, 0
					cfg.Attempts, cfg.Delay, cfg.OnRetry = scheduled.Forever, 10, func(int, error, time.Duration) { waits++ }
					at, _, err := await(r, retry(r.Executor, cfg, func() error {
						r.mark()
						time.Sleep(c.work)
						return errBoom
					}))
					assert.Same(t, errBoom, err)
					assert.Equal(t, c.want, take(r, &r.marks))
					assert.Equal(t, c.want[len(c.want)-1]+c.work, at)
					assert.Equal(t, len(c.want)-1, waits)
					assert.Zero(t, r.Stats().Timers)
				})
			})
		})
	}
}

func TestMaxElapsedIgnoresAClockThatIsSet(t *testing.T) {
	eitherRetry(t, func(t *testing.T, retry retrier) {
		s, made := testkit.New(t), 0
		cfg := scheduled.RetryConfig{Attempts: 10, Delay: time.Second, MaxElapsed: 5 * time.Second}
		_, err := testkit.Await(s, retry(s.Executor("e"), cfg, func() error {
			made++
			s.StepWallClock(time.Hour)
			return errBoom
		}))
		assert.Same(t, errBoom, err)
		assert.Equal(t, 3, made)
	})
}

func TestANegativeMaxElapsedIsRefusedByName(t *testing.T) {
	eitherRetry(t, func(t *testing.T, retry retrier) {
		s := testkit.New(t)
		_, err := testkit.Await(s, retry(s.Executor("e"), scheduled.RetryConfig{MaxElapsed: -1}, func() error { return errBoom }))
		assert.ErrorContains(t, err, "RetryConfig.MaxElapsed")
	})
}

func TestOnRetryIsToldEachWaitAsItReallyIs(t *testing.T) {
	eitherRetry(t, func(t *testing.T, retry retrier) {
		bubble(t, func(t *testing.T, r *rig) {
			made, due := 0, times{0}
			cfg := scheduled.RetryConfig{Attempts: 5, Jitter: 1, OnRetry: func(n int, err error, wait time.Duration) {
				assert.True(t, r.InLoop())
				assert.Equal(t, made, n)
				assert.EqualError(t, err, fmt.Sprint("failure ", n))
				due = append(due, r.elapsed()+wait)
			}}
			_, _, err := await(r, retry(r.Executor, cfg, func() error {
				r.mark()
				made++
				return fmt.Errorf("failure %d", made)
			}))
			require.EqualError(t, err, "failure 5")
			assert.Equal(t, due, take(r, &r.marks))
		})
	})
}

func TestAPanicInOnRetryFailsTheRetryAndLeavesNoTimer(t *testing.T) {
	eitherRetry(t, func(t *testing.T, retry retrier) {
		bubble(t, func(t *testing.T, r *rig) {
			cfg := scheduled.RetryConfig{OnRetry: func(int, error, time.Duration) { panic(errWhy) }}
			_, _, err := await(r, retry(r.Executor, cfg, func() error { return errBoom }))
			assert.ErrorIs(t, err, errWhy)
			assert.Len(t, take(r, &r.panics), 1)
			assert.Zero(t, r.Stats().Timers)
		})
	})
}
