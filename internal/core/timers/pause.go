package timers

import (
	"time"

	"github.com/eddy/eddy/internal/core/seam"
	"github.com/eddy/eddy/internal/core/waits"
	"github.com/eddy/eddy/promise"
)

// A Pause is work that has nothing to do until a time, such as a Sleep. Unlike a bare timer it has a result, and a
// shutdown takes account of it while something waits for that.
type Pause struct {
	What        string
	Due, Length time.Duration
	Cut         func(error) // fails the result, and ends the timer without counting it
}

// Watch makes p, which nobody has seen yet and which can be canceled, the result of a Pause on q that begins now.
// cancel cancels its timer.
func Watch[T any](q *Queue, p *promise.Promise[T], what string, length time.Duration, cancel func() bool) {
	if watch := q.owner.Watch; watch != nil {
		length = max(length, 0)
		*waits.SourceOf(p.Future()) = watch(Pause{what, seam.After(q.owner.Host.Elapsed(), length), length, func(err error) {
			p.Reject(err)
			cancel()
		}})
	}
}

// Pause is Future for a one-shot timer that was set for a Pause of this length.
func (t *Timer) Pause(what string, length time.Duration) *promise.Future[struct{}] {
	q := t.queue
	q.mu.Lock()
	defer q.mu.Unlock()
	seen := t.details != nil && t.details.promise != nil // by a user's Scheduler, whose listeners hold nothing
	f := t.futureLocked()
	switch {
	case !t.live():
	case seen:
		p := promise.Derive[struct{}](f)
		Watch(q, p, what, length, t.Cancel)
		f.OnComplete(func(v struct{}, err error) { p.Complete(v, err) })
		return p.Future()
	default:
		*waits.SourceOf(f) = q.owner.Watch(Pause{what, t.deadline, max(length, 0), t.cut})
	}
	return f
}

func (t *Timer) cut(err error) {
	t.queue.mu.Lock()
	defer t.queue.mu.Unlock()
	if t.live() {
		t.queue.end(t, finished, err)
	}
}
