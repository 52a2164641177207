package timers

import (
	"time"

	"github.com/eddy/eddy/internal/core/seam"
	"github.com/eddy/eddy/promise"
)

type state uint8

const (
	waiting  state = iota // in the heap, or in the far list
	parked                // due, but stopped by its gate; in the heap as if it were never due
	due                   // set aside for this turn
	running               // its task has started
	moved                 // running, repeating, and told by Reschedule when to run next
	finished              // ran to its end, or failed if details.err says so
	canceled
)

// A Timer is a handle to a scheduled task.
type Timer struct {
	queue *Queue

	// Guarded by queue.mu.
	task     func()
	deadline time.Duration
	order    uint64 // breaks ties between equal deadlines
	details  *details
	index    int32
	state    state
	far      bool // index is in the far list, not in the heap
}

// details is what a one-shot timer that nobody watches does without.
type details struct {
	Policy
	err     error
	promise *promise.Promise[struct{}]
}

func (t *Timer) detail() *details {
	if t.details == nil {
		t.details = new(details)
	}
	return t.details
}

// Host returns the clock and the randomness of the executor that has the timer.
func (t *Timer) Host() seam.Host { return t.queue.owner.Host }

// Queue returns the queue that has the timer.
func (t *Timer) Queue() *Queue { return t.queue }

func (t *Timer) repeats() bool { return t.details != nil && t.details.Period > 0 }

func (t *Timer) endsAtShutdown() bool { return t.repeats() && !t.details.UntilClosed }

// SetOwn sets [Policy.Own].
func (t *Timer) SetOwn() {
	t.queue.mu.Lock()
	defer t.queue.mu.Unlock()
	t.detail().Own = true
}

// live reports whether a run is still to come.
func (t *Timer) live() bool { return t.state <= due || t.state <= moved && t.repeats() }

// Cancel is documented on scheduled.Timer.
func (t *Timer) Cancel() bool {
	q := t.queue
	q.mu.Lock()
	defer q.mu.Unlock()
	if !t.live() {
		return false
	}
	q.end(t, canceled, nil)
	return true
}

// Reschedule is documented on scheduled.Timer.
func (t *Timer) Reschedule(delay time.Duration) bool {
	q := t.queue
	deadline := seam.After(q.owner.Host.Elapsed(), delay)
	q.mu.Lock()
	defer q.mu.Unlock()
	if !t.live() {
		return false
	}
	t.deadline, t.order = deadline, q.nextOrder()
	if t.state >= running {
		t.state = moved
		return true
	}
	q.withdraw(t)
	q.arm(t, delay)
	return true
}

// Deadline is documented on scheduled.Timer.
func (t *Timer) Deadline() time.Time {
	t.queue.mu.Lock()
	defer t.queue.mu.Unlock()
	return t.queue.owner.Host.Epoch().Add(t.deadline)
}

// Future is documented on scheduled.Timer.
func (t *Timer) Future() *promise.Future[struct{}] {
	t.queue.mu.Lock()
	defer t.queue.mu.Unlock()
	return t.futureLocked()
}

func (t *Timer) futureLocked() *promise.Future[struct{}] {
	d := t.detail()
	if d.promise == nil {
		d.promise = promise.New[struct{}](t.queue.owner.Executor)
		switch {
		case t.live():
			d.promise.OnCancel(func() { t.Cancel() })
		case t.state == running:
			d.promise.SetUncancelable()
		default:
			t.completeFuture()
		}
	}
	return d.promise.Future()
}

// completeFuture gives the result of a timer that has ended to its future, if it has one.
func (t *Timer) completeFuture() {
	switch d := t.details; {
	case d == nil || d.promise == nil:
	case t.state == canceled:
		d.promise.Reject(promise.ErrCanceled)
	default:
		d.promise.Complete(struct{}{}, d.err)
	}
}

// claim reports whether a run may begin, which it may not if a Cancel of the future got there first.
func (t *Timer) claim() bool {
	switch d := t.details; {
	case d == nil || d.promise == nil:
		return true
	case t.repeats():
		return !d.promise.Future().IsDone()
	default:
		return d.promise.SetUncancelable()
	}
}
