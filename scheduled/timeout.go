package scheduled

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/eddy/eddy/internal/core/timers"
	"github.com/eddy/eddy/internal/core/waits"
	"github.com/eddy/eddy/promise"
)

// ErrTimeout is the result of a [Timeout] that ran out. It matches [context.DeadlineExceeded].
var ErrTimeout = fmt.Errorf("scheduled: timeout: %w", context.DeadlineExceeded)

var (
	errNilScheduler = errors.New("scheduled: the scheduler is nil")
	errNilFuture    = errors.New("scheduled: the future is nil")
)

// Sleep returns a future that succeeds after d. Canceling it cancels its timer.
//
// While something waits for that future, so does a graceful shutdown of s, if the sleep ends before the timeout.
// Otherwise the future fails once all else is quiet, and the shutdown says that it cut work short.
func Sleep(s Scheduler, d time.Duration) *promise.Future[struct{}] {
	if s == nil {
		return promise.Rejected[struct{}](nil, errNilScheduler)
	}
	return schedule(s, nil, d, func() {}).pause("Sleep", d)
}

// Timeout returns a future with f's result, unless d passes first. Then it tries to cancel f, and fails with
// [ErrTimeout]. If s shuts down first, nobody is left to keep the time, so it fails with that reason in the same way.
// Once f is complete, it is too late for either, and for a Cancel.
//
// The result's listeners run on f's executor, so they wait if that is stuck. To hear the timeout even then, move f to
// the executor that keeps the time, as in Timeout(e, f.On(e), d), or await it in a routine under [WithTimeout].
func Timeout[T any](s Scheduler, f *promise.Future[T], d time.Duration) *promise.Future[T] {
	switch {
	case f == nil:
		return promise.Rejected[T](nil, errNilFuture)
	case s == nil:
		return promise.Rejected[T](f.Executor(), errNilScheduler)
	case f.IsDone():
		return f
	}
	p := promise.Derive[T](f)
	*waits.SourceOf(p.Future()) = waits.Limit{}
	var gaveUp atomic.Bool // f's result no longer counts
	giveUp := func(reason error) {
		switch {
		case p.Future().IsDone():
		case f.IsDone(): // in time, though its listener has yet to run
			p.Complete(f.Result())
		default:
			gaveUp.Store(true)
			defer p.Reject(reason)   // last, so that whoever sees the failure finds f canceled
			if !f.On(nil).Cancel() { // unlike f.Cancel, this is false only if f has a result
				p.Complete(f.Result())
			}
		}
	}
	timer := schedule(s, p.Future().Executor(), d, func() { giveUp(ErrTimeout) })
	(*timers.Timer)(timer).SetOwn()
	timer.Future().OnComplete(func(_ struct{}, err error) {
		if err != nil {
			giveUp(err)
		}
	})
	waiting := f.OnComplete(func(v T, err error) {
		timer.Cancel()
		if !gaveUp.Load() {
			p.Complete(v, err)
		}
	})
	p.Future().OnComplete(func(T, error) {
		timer.Cancel()
		waiting.Remove()
	})
	return p.Future()
}
