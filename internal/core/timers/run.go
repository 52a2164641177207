package timers

import (
	"time"

	"github.com/eddy/eddy/internal/core/seam"
)

// This file is the owner's half of a queue: the timer phase of a turn.

// SetAside fixes which timers the turn runs before any of them does. One that is armed meanwhile, however early
// its deadline, waits for the next turn.
func (q *Queue) SetAside(now time.Duration) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.far.sortInto(&q.heap, now)
	for len(q.heap) > 0 && q.heap[0].deadline <= now {
		t := q.heap[0].timer
		q.heap.remove(t)
		t.state = due
		q.due = append(q.due, t)
	}
	if len(q.due) > 0 {
		q.owner.Due()
	}
	q.publish()
}

// RunDue runs the timers that were set aside, in order. After a runtime.Goexit, another call carries on with the rest.
func (q *Queue) RunDue() {
	for len(q.due) > 0 && q.beginRun() {
		if q.aside {
			q.owner.CallAside(q.runCurrent, q.panicked)
		} else {
			q.owner.Call(q.runCurrent, q.panicked)
		}
	}
}

// beginRun makes the next timer that is still due the current one. It returns false when there is none.
func (q *Queue) beginRun() bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	for q.cursor < len(q.due) {
		t := q.due[q.cursor]
		q.due[q.cursor] = nil
		q.cursor++
		switch {
		case t.state != due:
		case t.details != nil && t.details.Gate != nil && !t.details.Gate(t):
			t.state = parked
			q.heap.pushAt(t, seam.Never)
		case q.makeCurrent(t):
			return true
		}
	}
	q.due, q.cursor = q.due[:0], 0
	if cap(q.due) > 1024 {
		q.due = nil
	}
	return false
}

func (q *Queue) makeCurrent(t *Timer) bool {
	if !t.claim() {
		return false
	}
	q.withdraw(t)
	t.state = running
	q.current, q.currentTask, q.aside = t, t.task, t.repeats() && !t.endsAtShutdown()
	return true
}

// Resume runs t now, if it is still parked. Only one of the owner's tasks may call it.
func (t *Timer) Resume() {
	q := t.queue
	q.mu.Lock()
	begun := t.state == parked && q.makeCurrent(t)
	q.mu.Unlock()
	if begun {
		q.owner.Call(q.runCurrent, q.panicked)
	}
}

// finishRun ends the current timer, or arms it again.
func (q *Queue) finishRun(err error) {
	q.mu.Lock()
	defer q.mu.Unlock()
	t := q.current
	q.current, q.currentTask = nil, nil
	switch {
	case t.state >= finished: // ended while it ran
	case err != nil || !t.repeats():
		q.end(t, finished, err)
	case t.state == moved:
		q.arm(t, 0)
	default:
		p := t.details.Policy
		p.SkipMissed = p.SkipMissed || p.UntilClosed && q.owner.Admit(true) != nil // or a backlog would keep it from being quiet
		t.deadline = p.next(t.deadline, q.owner.Host.Elapsed())
		q.arm(t, 0)
	}
}
