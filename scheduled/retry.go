package scheduled

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/eddy/eddy/internal/core/seam"
	"github.com/eddy/eddy/internal/core/setting"
	"github.com/eddy/eddy/internal/core/timers"
	"github.com/eddy/eddy/internal/core/waits"
	"github.com/eddy/eddy/promise"
)

// RetryConfig says how often [Retry] tries, and how long it waits in between. The zero value is valid.
type RetryConfig struct {
	// Attempts is the most tries, counting the first, or [Forever]. It defaults to 3.
	Attempts int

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
		setting.NotNegative("scheduled: RetryConfig.Delay", c.Delay), setting.NotNegative("scheduled: RetryConfig.MaxDelay", c.MaxDelay))
}

// backOff is what a shutdown calls the wait between two attempts.
const backOff = "back-off of a retry"

// givesUp reports whether err, the last of that many failures, is the result.
func (c RetryConfig) givesUp(failures int, err error) bool {
	return failures == c.Attempts && c.Attempts != Forever || !c.Retryable(err)
}

// cutShort returns the result when cut has ended the wait after err. Often the same cause has ended that attempt.
func cutShort(cut, err error) error {
	if errors.Is(err, cut) {
		return err
	}
	return errors.Join(cut, err)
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

// Retry calls attempt until the future it returns succeeds, fails in a way that is not retryable, or has failed
// cfg.Attempts times; the result is that of the last. Attempts are numbered from 1, and all start on one
// executor of s. Canceling the result ends the retrying, and tries to cancel the current attempt. A shutdown of s
// treats a wait as it does a [Sleep]. If it cuts that short, the result is the reason joined with the last attempt's error.
//
// Each wait is a call of s.Schedule, or for a group of its chosen member's, and a refusal ends it as a shutdown does.
// One more call, with no delay, comes before the first attempt and picks the executor.
func Retry[T any](s Scheduler, cfg RetryConfig, attempt func(n int) *promise.Future[T]) *promise.Future[T] {
	if s == nil {
		return promise.Rejected[T](nil, errNilScheduler)
	}
	// The first timer picks the executor, if s is a group.
	first := schedule(s, nil, 0, func() {})
	timer := (*timers.Timer)(first)
	ex := first.Future().Executor()
	if member, ok := seam.MemberIn(s, ex).(Scheduler); ok {
		s = member // the waits stay with the attempts, and cost no other member its turn
	}
	cfg, err := cfg.withDefaults()
	if attempt == nil {
		err = errors.New("scheduled: attempt is nil")
	}
	if err != nil {
		first.Cancel()
		return promise.Rejected[T](ex, err)
	}

	var (
		n   int
		won success[T]
	)
	result := promise.Derive[T](first.Future())
	*waits.SourceOf(result.Future()) = &won
	failed := func(err error) *promise.Future[bool] {
		if cfg.givesUp(n, err) {
			return promise.Rejected[bool](ex, err)
		}
		delay, jitter := cfg.backoff(n, err)
		delay += time.Duration(jitter * timer.Host().Float64())
		wait := schedule(s, ex, delay, func() {}).pause(backOff, delay)
		again := promise.Map(wait, func(struct{}) (bool, error) { return true, nil })
		return promise.Recover(again, func(cut error) (bool, error) { return false, cutShort(cut, err) })
	}
	try := func() *promise.Future[bool] {
		n = min(n, Forever-1) + 1
		f := attempt(n)
		if f == nil {
			return promise.Rejected[bool](ex, errors.New("scheduled: attempt returned a nil future"))
		}
		f = f.On(ex)
		again := promise.Map(f, func(v T) (bool, error) {
			won = success[T]{v, waits.CloserOf(f)}
			result.OnCancel(won.closer)
			return false, nil
		})
		return promise.Catch(again, failed)
	}
	tries := promise.Then(first.Future(), func(struct{}) *promise.Future[struct{}] {
		return promise.Repeat(ex, try)
	})
	waiting := tries.OnComplete(func(_ struct{}, err error) { result.Complete(won.value, err) })
	result.OnCancel(func() {
		waiting.Remove()
		tries.Cancel()
	})
	return result.Future()
}

// A success is the value of a Retry's last attempt, on its way to the result. It is that future's [waits.Opener], so
// that a cancellation loses no connection that the attempt has dialed.
type success[T any] struct {
	value  T
	closer waits.Closer // or nil
}

func (*success[T]) WaitsFor(*waits.Search) bool { return false }
func (*success[T]) Settle()                     {}
func (s *success[T]) Closer() waits.Closer      { return s.closer }
