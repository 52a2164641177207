package scheduled

import (
	"time"

	"github.com/eddy/eddy/internal/core/timers"
	"github.com/eddy/eddy/promise"
)

// A Timer is a handle to a scheduled task.
type Timer timers.Timer

// Cancel stops the timer, and reports whether a run was still to come. If so, no further run begins, not even
// one that is already due; called from another goroutine, it may leave a repeating timer's run under way.
// A timer may cancel itself.
func (t *Timer) Cancel() bool { return (*timers.Timer)(t).Cancel() }

// Reschedule moves the timer's next run to delay from now, and a fixed-rate schedule along with it. It returns
// false if no run is to come: the timer has fired its one shot, has failed or was canceled.
func (t *Timer) Reschedule(delay time.Duration) bool { return (*timers.Timer)(t).Reschedule(delay) }

// Deadline returns when the next run is due, or else when the current or last one was.
func (t *Timer) Deadline() time.Time { return (*timers.Timer)(t).Deadline() }

// Future returns a future for the timer's end. It succeeds when a one-shot task has returned. It fails with
// [promise.ErrCanceled], with a [*promise.PanicError], or with the reason for a refusal or a shutdown.
// Canceling it cancels the timer.
func (t *Timer) Future() *promise.Future[struct{}] { return (*timers.Timer)(t).Future() }

// pause is Future for a timer whose end is all that matters.
func (t *Timer) pause(what string, length time.Duration) *promise.Future[struct{}] {
	return (*timers.Timer)(t).Pause(what, length)
}

// An Option changes how a timer repeats.
type Option func(*policy)

type policy = timers.Policy

// SkipMissed makes a fixed-rate timer that has fallen behind go on at the next point of its schedule, instead of
// making up the runs it missed. A fixed-delay timer cannot fall behind.
func SkipMissed() Option { return func(p *policy) { p.SkipMissed = true } }

// UntilClosed makes a repeating timer go on during a graceful shutdown, until the executor is closed, as the renewal of
// a lease must. Its runs are no activity, and those that it misses then are skipped. A task or a routine that a run starts is
// activity as usual.
func UntilClosed() Option { return func(p *policy) { p.UntilClosed = true } }
