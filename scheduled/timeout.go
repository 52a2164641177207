package scheduled

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/eddy/eddy/internal/core/cause"
	"github.com/eddy/eddy/internal/core/seam"
	"github.com/eddy/eddy/internal/core/timers"
	"github.com/eddy/eddy/internal/core/trap"
	"github.com/eddy/eddy/internal/core/unseen"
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
// Once f is complete, it is too late for either, and for a Cancel. If f is a [Retry], the error also matches its last one.
//
// An executor keeps the time with a timer, which is late if that executor is stuck. A group is on time whatever its members do.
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
	var gaveUp atomic.Bool // whoever set it completes p
	giveUp := func(reason error) {
		if p.Future().IsDone() || !gaveUp.CompareAndSwap(false, true) {
			return
		}
		input := f.On(nil) // unlike f's, its Cancel is false only if f has a result
		defer func() {     // last, so that whoever sees the failure finds f canceled
			_, canceled := input.Result()
			p.Reject(cause.Restate(canceled, reason))
		}()
		if !input.Cancel() { // in time, though its listener has yet to run
			unseen.Forward(f, p.Future())
		}
	}
	expire := func() { giveUp(ErrTimeout) }
	timer := schedule(s, f.Executor(), d, expire)
	stopBackUp := backUp(s, f.Executor(), d, expire)
	(*timers.Timer)(timer).SetOwn()
	timer.Future().OnComplete(func(_ struct{}, err error) {
		if err != nil {
			giveUp(err)
		}
	})
	stopWaiting := unseen.OnDone(f, func() {
		timer.Cancel()
		if !gaveUp.Load() {
			unseen.Forward(f, p.Future())
		}
	})
	unseen.OnDone(p.Future(), func() {
		timer.Cancel()
		stopBackUp()
		stopWaiting()
	})
	return p.Future()
}

// backUp calls expire after d if s is a group, since the member that has the timer may be stuck, and the caller did not
// choose it. A panic, which comes from an OnCancel function, is reported on ex.
func backUp(s Scheduler, ex promise.Executor, d time.Duration, expire func()) (stop func() bool) {
	host := seam.HostOfService(s)
	if _, single := s.(promise.Executor); single || host == nil {
		return func() bool { return false }
	}
	return host.AfterFunc(d, func() {
		trap.Run(expire, func(err *promise.PanicError) {
			promise.Resolved(ex, err).OnComplete(func(err *promise.PanicError, _ error) { panic(err) })
		})
	})
}
