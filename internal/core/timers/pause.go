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

// LongPause is the shortest for which it is worth the time to note where it began.
const LongPause = time.Second

// Pause is Future for a one-shot timer that was set for a Pause of this length.
func (t *Timer) Pause(what string, length time.Duration) *promise.Future[struct{}] {
	q := t.queue
	q.mu.Lock()
	defer q.mu.Unlock()
	if !t.live() {
		return t.futureLocked()
	}
	if t.details != nil { // a user's Scheduler has its future, and may have listeners that are to hold nothing
		f := t.futureLocked()
		p := promise.Derive[struct{}](f)
		Watch(q, p, what, length, t.Cancel)
		f.OnComplete(func(v struct{}, err error) { p.Complete(v, err) })
		return p.Future()
	}
	s := &sleep{timer: t, what: what, due: t.deadline, length: max(length, 0)}
	t.details = &s.details
	if length >= LongPause {
		s.watch()
	}
	f := t.futureLocked()
	*waits.SourceOf(f) = s
	return f
}

// A sleep is the details of a timer and the source of its future in one allocation. Most are awaited only by a routine
// of the same executor, and never need the owner's watcher.
type sleep struct {
	details
	timer       *Timer
	what        string
	due, length time.Duration
	watcher     waits.Watcher // guarded by the future's lock
}

func (s *sleep) watch() {
	s.watcher = s.timer.queue.owner.Watch(Pause{s.what, s.due, s.length, s.timer.cut})
}

func (*sleep) WaitsFor(*waits.Search) waits.Node { return nil }

func (s *sleep) SetAwaited(awaited waits.Awaited) {
	if awaited != waits.No && s.watcher == nil {
		s.watch()
	}
	if s.watcher != nil {
		s.watcher.SetAwaited(awaited)
	}
}

func (t *Timer) cut(err error) {
	t.queue.mu.Lock()
	defer t.queue.mu.Unlock()
	if t.live() {
		t.queue.end(t, finished, err)
	}
}
