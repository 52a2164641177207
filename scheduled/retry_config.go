package scheduled

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/eddy/eddy/internal/core/cause"
	"github.com/eddy/eddy/internal/core/seam"
	"github.com/eddy/eddy/internal/core/setting"
	"github.com/eddy/eddy/internal/core/trap"
	"github.com/eddy/eddy/promise"
)

// RetryConfig says how often [Retry] tries, and how long it waits in between. The zero value is valid.
type RetryConfig struct {
	// Attempts is the most tries, counting the first, or [Forever]. It defaults to 3.
	Attempts int

	// MaxElapsed, if not zero, ends the retrying in place of a wait that would end more than that long after the call, on
	// the scheduler's clock. The result is then the last attempt's. It interrupts no attempt, and Attempts still applies.
	MaxElapsed time.Duration

	// Delay is the wait after the first failure. It defaults to 100 ms.
	Delay time.Duration

	// Multiplier makes each wait that many times the one before. It is at least 1, and defaults to 2.
	Multiplier float64

	// MaxDelay caps the waits. It defaults to 30 s, or Delay if that is longer.
	MaxDelay time.Duration

	// Jitter, from 0 to 1, shortens each wait by a random part of up to that fraction, so that clients
	// that failed together do not come back together.
	Jitter float64

	// Retryable reports whether an error is worth another try. If it is nil, all are but a panic and one that
	// matches [context.Canceled], as a canceled future's does.
	Retryable func(err error) bool

	// RetryAfter, if not nil, returns the wait that a retryable error asks for, as a server's Retry-After header does,
	// or zero if it asks for none. That wait takes the place of the usual one. MaxDelay does not cap it, and Jitter
	// lengthens it, so that no try comes too soon.
	RetryAfter func(err error) time.Duration

	// OnRetry, if not nil, is called as each wait begins, with the number of the attempt that has failed, its error, and the
	// length of the wait, jitter included. It runs where the attempts start.
	OnRetry func(attempt int, err error, wait time.Duration)
}

// Forever is the value of [RetryConfig.Attempts] that sets no limit on the number of tries.
const Forever = math.MaxInt

func (c RetryConfig) withDefaults() (RetryConfig, error) {
	c.Attempts = cmp.Or(c.Attempts, 3)
	c.Delay = cmp.Or(c.Delay, 100*time.Millisecond)
	c.Multiplier = cmp.Or(c.Multiplier, 2)
	c.MaxDelay = cmp.Or(c.MaxDelay, max(30*time.Second, c.Delay))
	if c.Retryable == nil {
		c.Retryable = func(err error) bool {
			_, panicked := errors.AsType[*promise.PanicError](err)
			return !panicked && !errors.Is(err, context.Canceled)
		}
	}
	switch {
	case math.IsNaN(c.Multiplier) || c.Multiplier < 1:
		return c, fmt.Errorf("scheduled: RetryConfig.Multiplier %v is not at least 1", c.Multiplier)
	case math.IsNaN(c.Jitter) || c.Jitter < 0 || c.Jitter > 1:
		return c, fmt.Errorf("scheduled: RetryConfig.Jitter %v is not between 0 and 1", c.Jitter)
	}
	return c, cmp.Or(setting.NotNegative("scheduled: RetryConfig.Attempts", c.Attempts),
		setting.NotNegative("scheduled: RetryConfig.MaxElapsed", c.MaxElapsed),
		setting.NotNegative("scheduled: RetryConfig.Delay", c.Delay), setting.NotNegative("scheduled: RetryConfig.MaxDelay", c.MaxDelay))
}

// backOff is what a shutdown calls the wait between two attempts.
const backOff = "back-off of a retry"

// givesUp reports whether err, the last of that many failures, is the result.
func (c RetryConfig) givesUp(failures int, err error) bool {
	return failures == c.Attempts && c.Attempts != Forever || !c.Retryable(err)
}

// outlasts reports whether a wait that began now would end too long after began, which is from [steadyNow].
func (c RetryConfig) outlasts(s Scheduler, began time.Time, wait time.Duration) bool {
	return c.MaxElapsed > 0 && wait > c.MaxElapsed-steadyNow(s).Sub(began)
}

// announce returns the future of the wait on timer, and tells OnRetry of it unless it was refused.
func (c RetryConfig) announce(timer *Timer, failures int, err error, wait time.Duration) *promise.Future[struct{}] {
	pause := timer.pause(backOff, wait)
	if c.OnRetry == nil {
		return pause
	}
	if _, cut := pause.Result(); cut == nil || errors.Is(cut, promise.ErrPending) {
		trap.Pass(func() { c.OnRetry(failures, err, wait) }, func(*promise.PanicError) { timer.Cancel() })
	}
	return pause
}

// cutShort returns the result when cut has ended the wait after err. Often the same cause has ended that attempt.
func cutShort(cut, err error) error {
	if errors.Is(err, cut) {
		return err
	}
	return cause.Interrupted(cut, err)
}

// backoff returns the wait after err, the last of that many failures, and the most that jitter may add to it.
func (c RetryConfig) backoff(failures int, err error) (wait time.Duration, jitter float64) {
	if c.RetryAfter != nil {
		if wait = c.RetryAfter(err); wait > 0 {
			return wait, float64(min(wait, seam.Never-wait)) * c.Jitter
		}
	}
	wait = c.MaxDelay
	if grown := float64(c.Delay) * math.Pow(c.Multiplier, float64(failures-1)); grown < float64(wait) {
		wait = time.Duration(grown)
	}
	return wait, -float64(wait) * c.Jitter
}
