package scheduled_test

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/eddy/eddy/executor"
	"github.com/eddy/eddy/group"
	"github.com/eddy/eddy/promise"
	"github.com/eddy/eddy/scheduled"
)

// failing returns an attempt that marks, and fails with err and its number.
func (r *rig) failing(err error) func(int) *promise.Future[int] {
	return func(n int) *promise.Future[int] {
		r.mark()
		return promise.Rejected[int](nil, fmt.Errorf("attempt %d: %w", n, err))
	}
}

func TestRetryBacksOffUntilItsAttemptsAreUsedUp(t *testing.T) {
	const ms, s = time.Millisecond, time.Second
	type config = scheduled.RetryConfig
	for name, c := range map[string]struct {
		cfg  config
		want times
	}{
		"defaults":        {config{}, times{0, 100 * ms, 300 * ms}},
		"one attempt":     {config{Attempts: 1}, times{0}},
		"constant":        {config{Attempts: 4, Delay: 10, Multiplier: 1}, times{0, 10, 20, 30}},
		"capped":          {config{Attempts: 5, Delay: 10, Multiplier: 3, MaxDelay: 50}, times{0, 10, 40, 90, 140}},
		"default cap":     {config{Attempts: 4, Delay: 10 * s}, times{0, 10 * s, 30 * s, 60 * s}},
		"long delay":      {config{Delay: 60 * s}, times{0, 60 * s, 120 * s}},
		"cap below delay": {config{Delay: 10, MaxDelay: 4}, times{0, 4, 8}},
		"overflow":        {config{Attempts: 4, Delay: 10, Multiplier: 1e300, MaxDelay: 50}, times{0, 10, 60, 110}},
	} {
		t.Run(name, func(t *testing.T) {
			bubble(t, func(t *testing.T, r *rig) {
				at, _, err := await(r, scheduled.Retry(r, c.cfg, r.failing(errBoom)))
				assert.EqualError(t, err, fmt.Sprintf("attempt %d: boom", len(c.want)))
				assert.Equal(t, c.want[len(c.want)-1], at, "no wait after the last")
				assert.Equal(t, c.want, r.marksUntil(time.Hour))
			})
		})
	}
}

func TestRetryWaitsFromEachFailureAndStopsAtASuccess(t *testing.T) {
	bubble(t, func(t *testing.T, r *rig) {
		at, v, err := await(r, scheduled.Retry(r, scheduled.RetryConfig{Attempts: 9, Delay: 10},
			func(n int) *promise.Future[int] {
				r.mark()
				if n < 3 {
					return scheduled.Timeout(r, promise.New[int](nil).Future(), 5)
				}
				return promise.Resolved(nil, 7)
			}))
		assert.NoError(t, err)
		assert.Equal(t, 7, v)
		assert.Equal(t, time.Duration(40), at)
		assert.Equal(t, times{0, 15, 40}, r.marksUntil(time.Hour))
	})
}

func TestJitterSpreadsWaitsBelowTheCap(t *testing.T) {
	bubble(t, func(t *testing.T, r *rig) {
		cfg := scheduled.RetryConfig{Attempts: 500, Delay: 1000, MaxDelay: 1000, Jitter: 0.25}
		at, _, _ := await(r, scheduled.Retry(r, cfg, r.failing(errBoom)))
		marks := r.marksUntil(at)
		require.Len(t, marks, cfg.Attempts)
		var waits times
		for i, mark := range marks[1:] {
			waits = append(waits, mark-marks[i])
		}
		// The chance that 499 waits all miss a fifth of the range is below 1e-48.
		assert.InDelta(t, 775, int(slices.Min(waits)), 25)
		assert.InDelta(t, 975, int(slices.Max(waits)), 25)
	})
}

func TestRetryTriesAgainOnlyAfterARetryableError(t *testing.T) {
	onlyCanceled := func(err error) bool { return errors.Is(err, promise.ErrCanceled) }
	for name, c := range map[string]struct {
		err       error
		retryable func(error) bool
		attempts  int
	}{
		"timeout":          {scheduled.ErrTimeout, nil, 3},
		"canceled future":  {promise.ErrCanceled, nil, 1},
		"canceled context": {context.Canceled, nil, 1},
		"panic":            {&promise.PanicError{Value: 1}, nil, 1},
		"told to":          {promise.ErrCanceled, onlyCanceled, 3},
		"told not to":      {errBoom, onlyCanceled, 1},
	} {
		t.Run(name, func(t *testing.T) {
			bubble(t, func(t *testing.T, r *rig) {
				_, _, err := await(r, scheduled.Retry(r, scheduled.RetryConfig{Retryable: c.retryable}, r.failing(c.err)))
				assert.ErrorIs(t, err, c.err)
				assert.Len(t, r.marksUntil(time.Hour), c.attempts)
			})
		})
	}
}

// Guarantee E5.
func TestRetryEndsAtAPanicInItsFunctions(t *testing.T) {
	bubble(t, func(t *testing.T, r *rig) {
		var cfg scheduled.RetryConfig
		assert.ErrorIs(t, errOf(scheduled.Retry(r, cfg, func(int) *promise.Future[int] { panic(errBoom) })), errBoom)
		cfg.Retryable = func(error) bool { panic(errBoom) }
		assert.ErrorIs(t, errOf(scheduled.Retry(r, cfg, r.failing(scheduled.ErrTimeout))), errBoom)
		assert.Len(t, take(r, &r.panics), 2)
	})
}

// Guarantee P5.
func TestCancelEndsRetryWhereverItIs(t *testing.T) {
	for name, c := range map[string]struct {
		at   time.Duration
		want times
	}{"before it starts": {1, nil}, "in an attempt": {7, times{5}}, "in a wait": {12, times{5}}} {
		t.Run(name, func(t *testing.T) {
			bubble(t, func(t *testing.T, r *rig) {
				r.busy(5)
				cfg := scheduled.RetryConfig{Delay: 10, Retryable: func(error) bool { return true }}
				f := scheduled.Retry(r, cfg, func(int) *promise.Future[int] {
					r.mark()
					return executor.SubmitAfter(r, 5, func() (int, error) { return 0, errBoom })
				})
				time.Sleep(c.at)
				assert.True(t, f.Cancel())
				assert.Zero(t, r.Stats().Timers)
				assert.Equal(t, c.want, r.marksUntil(time.Hour))
			})
		})
	}
}

// Guarantee S4.
func TestRetryCutShortByShutdownKeepsTheLastError(t *testing.T) {
	bubble(t, func(t *testing.T, r *rig) {
		f := scheduled.Retry(r, scheduled.RetryConfig{}, r.failing(errBoom))
		synctest.Wait()
		r.ShutdownNow()
		assert.ErrorIs(t, errOf(f), executor.ErrShutdown)
		assert.ErrorIs(t, errOf(f), errBoom)
		assert.ErrorIs(t, errOf(scheduled.Retry(r, scheduled.RetryConfig{}, r.failing(errBoom))), executor.ErrShutdown)
		assert.Equal(t, times{0}, r.marksUntil(time.Hour))
	})
}

func TestRetryStaysOnOneMemberOfAGroup(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g, err := group.NewExecutors(3, executor.Config{})
		require.NoError(t, err)
		var onFirst []bool
		_, err = scheduled.Retry(g, scheduled.RetryConfig{}, func(int) *promise.Future[int] {
			onFirst = append(onFirst, g.At(0).InLoop())
			return promise.Rejected[int](g.At(1), errBoom)
		}).Await(t.Context())
		assert.ErrorIs(t, err, errBoom)
		assert.Equal(t, []bool{true, true, true}, onFirst)
		assert.NoError(t, g.Shutdown(t.Context()))
	})
}

func TestAnInvalidRetryConfigNamesTheField(t *testing.T) {
	bubble(t, func(t *testing.T, r *rig) {
		for want, cfg := range map[string]scheduled.RetryConfig{
			"Attempts -1":    {Attempts: -1},
			"Delay -1ns":     {Delay: -1},
			"MaxDelay -1ns":  {MaxDelay: -1},
			"Multiplier 0.5": {Multiplier: 0.5},
			"Multiplier NaN": {Multiplier: math.NaN()},
			"Jitter -0.1":    {Jitter: -0.1},
			"Jitter 1.1":     {Jitter: 1.1},
			"Jitter NaN":     {Jitter: math.NaN()},
		} {
			assert.ErrorContains(t, errOf(scheduled.Retry(r, cfg, r.failing(errBoom))), "RetryConfig."+want)
		}
		assert.Empty(t, r.marksUntil(time.Hour))
	})
}

// busyError asks for a wait.
type busyError time.Duration

func (busyError) Error() string { return "busy" }

func TestRetryCanGoOnForEverAndWaitsAsLongAsAnErrorAsks(t *testing.T) {
	cfg := scheduled.RetryConfig{Attempts: scheduled.Forever, Delay: 10, MaxDelay: 40, RetryAfter: func(err error) time.Duration {
		wait, _ := errors.AsType[busyError](err)
		return time.Duration(wait)
	}}
	for _, jitter := range []float64{0, 0.5} {
		for _, straight := range []bool{false, true} {
			bubble(t, func(t *testing.T, r *rig) {
				var tries times
				attempt := func(context.Context) (int, error) {
					switch tries = append(tries, r.elapsed()); {
					case len(tries) == 2000:
						return 7, nil
					case len(tries)%2 == 0:
						return 0, fmt.Errorf("wrapped: %w", busyError(1000))
					}
					return 0, errBoom
				}
				cfg.Jitter = jitter
				var v int
				var err error
				if straight {
					v, err = scheduled.RetryFunc(t.Context(), r, cfg, attempt)
				} else {
					_, v, err = await(r, scheduled.Retry(r, cfg, func(int) *promise.Future[int] { return executor.Async(t.Context(), r, attempt) }))
				}
				require.NoError(t, err)
				assert.Equal(t, 7, v)
				var asked times
				for i := 2; i < len(tries); i += 2 {
					asked = append(asked, tries[i]-tries[i-1])
					require.LessOrEqual(t, tries[i+1]-tries[i], cfg.MaxDelay)
				}
				assert.GreaterOrEqual(t, slices.Min(asked), time.Duration(1000))
				assert.InDelta(t, 1000*(1+jitter), float64(slices.Max(asked)), 100*jitter)
			})
		}
	}
}
