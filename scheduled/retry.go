package scheduled

import (
	"errors"
	"sync/atomic"
	"time"

	"github.com/eddy/eddy/internal/core/seam"
	"github.com/eddy/eddy/internal/core/timers"
	"github.com/eddy/eddy/internal/core/waits"
	"github.com/eddy/eddy/promise"
)

// Retry calls attempt until the future it returns succeeds, fails in a way that is not retryable, or has used up
// cfg.Attempts or cfg.MaxElapsed; the result is that of the last. Attempts are numbered from 1, and all start on one
// executor of s. Canceling the result ends the retrying, and tries to cancel the current attempt. A shutdown of s
// treats a wait as it does a [Sleep]. After a cancellation, a [Timeout], a [promise.WithContext] or a wait that a shutdown
// cuts short, the error matches both that reason and the error of the last attempt that failed.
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
		n     int
		state progress[T]
		began = steadyNow(s)
	)
	result := promise.Derive[T](first.Future())
	*waits.SourceOf(result.Future()) = &state
	failed := func(err error) *promise.Future[bool] {
		state.last.Store(&err)
		if cfg.givesUp(n, err) {
			return promise.Rejected[bool](ex, err)
		}
		delay, jitter := cfg.backoff(n, err)
		delay += time.Duration(jitter * timer.Host().Float64())
		if cfg.outlasts(s, began, delay) {
			return promise.Rejected[bool](ex, err)
		}
		wait := cfg.announce(schedule(s, ex, delay, func() {}), n, err, delay)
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
			state.value, state.closer = v, waits.CloserOf(f)
			result.OnCancel(state.closer)
			return false, nil
		})
		return promise.Catch(again, failed)
	}
	tries := promise.Then(first.Future(), func(struct{}) *promise.Future[struct{}] {
		return promise.Repeat(ex, try)
	})
	waiting := tries.OnComplete(func(_ struct{}, err error) { result.Complete(state.value, err) })
	result.OnCancel(func() {
		waiting.Remove()
		tries.Cancel()
	})
	return result.Future()
}

// A progress is what a Retry's attempts have come to. It is the result's [waits.Opener] and [cause.Retrier], so that a
// cancellation loses neither a connection that an attempt has dialed nor the last error.
type progress[T any] struct {
	// Of the attempt that has succeeded.
	value  T
	closer waits.Closer // or nil

	last atomic.Pointer[error]
}

func (*progress[T]) WaitsFor(*waits.Search) waits.Node { return nil }
func (*progress[T]) Settle()                           {}
func (p *progress[T]) Closer() waits.Closer            { return p.closer }

func (p *progress[T]) LastError() error {
	if last := p.last.Load(); last != nil {
		return *last
	}
	return nil
}
