package scheduled

import (
	"context"
	"errors"
	"time"

	"github.com/eddy/eddy/internal/core/timers"
)

// RetryFunc is [Retry] for straight-line code, in a routine or on a goroutine. It calls attempt until that succeeds,
// fails in a way that is not retryable, or has failed cfg.Attempts times, and returns what the last call did. Between
// the calls it waits on s's clock. If ctx ends or s closes meanwhile, the error is that reason joined with the last
// attempt's error.
func RetryFunc[T any](ctx context.Context, s Scheduler, cfg RetryConfig, attempt func(context.Context) (T, error)) (v T, err error) {
	cfg, err = cfg.withDefaults()
	switch {
	case s == nil:
		return v, errNilScheduler
	case ctx == nil || attempt == nil:
		return v, errors.New("scheduled: ctx or attempt is nil")
	case err != nil:
		return v, err
	}
	for n := 1; ; n = min(n, Forever-1) + 1 {
		if v, err = attempt(ctx); err == nil || cfg.givesUp(n, err) {
			return v, err
		}
		// The randomness is that of the executor which has the timer, so the jitter is applied afterwards.
		delay, jitter := cfg.backoff(n, err)
		wait := schedule(s, nil, delay, func() {})
		if cfg.Jitter > 0 {
			delay += time.Duration(jitter * (*timers.Timer)(wait).Host().Float64())
			wait.Reschedule(delay)
		}
		if _, cut := wait.pause(backOff, delay).Await(ctx); cut != nil {
			wait.Cancel()
			return v, cutShort(cut, err)
		}
	}
}
