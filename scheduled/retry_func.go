package scheduled

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/eddy/eddy/internal/core/cause"
	"github.com/eddy/eddy/internal/core/timers"
)

// RetryFunc is [Retry] for straight-line code, in a routine or on a goroutine. It calls attempt until that succeeds,
// fails in a way that is not retryable, or has used up cfg.Attempts or cfg.MaxElapsed, and returns what the last call did.
// Between the calls it waits on s's clock.
//
// No attempt begins once ctx has ended, not even the first. If the end of ctx or a shutdown of s stops the retrying, the error
// matches that reason, the context's cause, and the error of the last attempt that failed for a reason of its own.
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
	began := steadyNow(s)
	var last error
	for n := 1; ; n = min(n, Forever-1) + 1 {
		if ctx.Err() != nil {
			return v, cutShort(cause.Of(ctx), last)
		}
		v, err = attempt(ctx)
		switch {
		case err == nil:
			return v, nil
		case ctx.Err() != nil && (errors.Is(err, ctx.Err()) || errors.Is(err, context.Cause(ctx))):
			return v, cause.Interrupted(withCause(ctx, err), last) // err says nothing of why there was a retry
		case cfg.givesUp(n, err):
			return v, err
		case ctx.Err() != nil:
			return v, cutShort(cause.Of(ctx), err)
		}
		last = err
		// The randomness is that of the executor which has the timer, so the jitter is applied afterwards.
		delay, jitter := cfg.backoff(n, err)
		wait := schedule(s, nil, delay, func() {})
		if cfg.Jitter > 0 {
			delay += time.Duration(jitter * (*timers.Timer)(wait).Host().Float64())
			wait.Reschedule(delay)
		}
		if cfg.outlasts(s, began, delay) {
			wait.Cancel()
			return v, err
		}
		if _, cut := cfg.announce(wait, n, err, delay).Await(ctx); cut != nil {
			wait.Cancel()
			return v, cutShort(cut, err)
		}
	}
}

// withCause returns err, which tells of the end of ctx, so that it matches both the error of ctx and its cause.
func withCause(ctx context.Context, err error) error {
	ended := cause.Of(ctx)
	switch {
	case errors.Is(err, ctx.Err()) && errors.Is(err, context.Cause(ctx)):
		return err
	case errors.Is(ended, err):
		return ended
	}
	return fmt.Errorf("%w: %w", ended, err)
}
