// Package timers is an executor's timer queue. Package scheduled has the handles that programs get, and a loop has
// a second queue for its channels' timeouts.
package timers

import (
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/eddy/eddy/internal/core/seam"
	"github.com/eddy/eddy/internal/core/waits"
	"github.com/eddy/eddy/promise"
)

var errNilTask = errors.New("scheduled: task is nil")

// An Owner is what a queue needs from the executor that runs it.
type Owner struct {
	Executor promise.Executor // runs the listeners of the timers' futures
	Host     seam.Host

	// Exact is for a simulation, whose clock jumps to each Deadline: that is then always a timer's own.
	Exact bool

	// Due is called, with the queue locked, just before Deadline stops telling of a timer that is due.
	Due func()
	// Admit says whether a new timer is accepted. It is called with the queue locked.
	Admit func(endsAtShutdown bool) error
	// Wake is called when the earliest deadline has moved closer.
	Wake func()
	// Call runs a timer's task, as [seam.Core.Call] does.
	Call func(fn func(), failed func(error))
	// CallAside is Call for a run that is no activity.
	CallAside func(fn func(), failed func(error))
	// Watch returns the source for the future of a Pause.
	Watch func(Pause) waits.Watcher
}

// A Queue takes a lock for every operation, from its owner too. That costs a few nanoseconds, and makes Cancel
// and Reschedule take effect at once, from anywhere. Futures are completed and the owner is woken under the lock;
// neither runs a user's code.
type Queue struct {
	// Fixed at construction.
	owner      Owner
	tracer     seam.Tracer
	runCurrent func()
	panicked   func(error)

	earliest atomic.Int64 // what Deadline returns; written under mu

	// Guarded by mu. The owner alone writes due, cursor and current, so it may read them without.
	mu          sync.Mutex
	heap        heap
	far         farList
	due         []*Timer // set aside; those canceled or moved since have another state
	cursor      int      // the next of due
	current     *Timer   // running
	currentTask func()
	aside       bool // its run is no activity
	orders      uint64
	waiting     int // timers whose state is waiting, parked or due
	failed      int
}

// NewQueue returns an empty queue.
func NewQueue(owner Owner) *Queue {
	q := &Queue{owner: owner, tracer: seam.TracerOf(owner.Executor)}
	q.earliest.Store(int64(seam.Never))
	q.panicked = q.finishRun
	q.runCurrent = func() {
		q.currentTask()
		q.finishRun(nil)
	}
	return q
}

// Schedule adds a timer that runs task once. Like every refusal, its error comes with a timer that has failed.
func (q *Queue) Schedule(delay time.Duration, task func()) (*Timer, error) {
	return q.add(delay, task, nil)
}

// Once is Schedule with a Policy, which has no Period.
func (q *Queue) Once(delay time.Duration, p Policy, task func()) (*Timer, error) {
	return q.add(delay, task, &details{Policy: p})
}

// Repeat adds a timer that runs task after initial, and then as p says.
func (q *Queue) Repeat(initial time.Duration, p Policy, task func()) (*Timer, error) {
	if err := p.check(); err != nil {
		return q.Refuse(err)
	}
	return q.add(initial, task, &details{Policy: p})
}

func (q *Queue) add(delay time.Duration, task func(), d *details) (*Timer, error) {
	if task == nil {
		return q.Refuse(errNilTask)
	}
	t := &Timer{queue: q, task: task, details: d, deadline: seam.After(q.owner.Host.Elapsed(), delay)}
	q.mu.Lock()
	defer q.mu.Unlock()
	if err := q.owner.Admit(t.endsAtShutdown()); err != nil {
		return q.Refuse(err)
	}
	if q.tracer != nil {
		q.trace(t)
	}
	t.order = q.nextOrder()
	q.arm(t, delay)
	return t, nil
}

func (q *Queue) trace(t *Timer) {
	task := t.task
	running := q.tracer.Trace(seam.Timer, func() bool {
		q.mu.Lock()
		defer q.mu.Unlock()
		return t.live()
	})
	t.task = func() {
		running()
		task()
	}
}

// Refuse returns err, and a timer that has failed with it.
func (q *Queue) Refuse(err error) (*Timer, error) {
	return &Timer{queue: q, state: finished, details: &details{err: err}}, err
}

func (q *Queue) nextOrder() uint64 {
	q.orders++
	return q.orders
}

// arm has t wait for its deadline, which is delay from now.
func (q *Queue) arm(t *Timer, delay time.Duration) {
	t.state = waiting
	q.waiting++
	if delay >= farDelay && len(q.heap) >= smallHeap && !q.far.sorting && !q.owner.Exact {
		q.far.push(t)
	} else {
		q.heap.push(t)
	}
	if q.publish() {
		q.owner.Wake()
	}
}

// publish brings Deadline up to date, and reports whether that changed it.
func (q *Queue) publish() bool {
	earliest := q.far.sortAt()
	if len(q.heap) > 0 {
		earliest = min(earliest, q.heap[0].deadline)
	}
	if earliest == q.Deadline() {
		return false
	}
	q.earliest.Store(int64(earliest))
	return true
}

// withdraw stops t from waiting. The caller gives it another state.
func (q *Queue) withdraw(t *Timer) {
	if t.state <= due {
		q.waiting--
	}
	switch {
	case t.state > parked:
		return
	case t.far:
		q.far.remove(t)
	default:
		q.heap.remove(t)
	}
	q.publish()
}

// end gives t its final state.
func (q *Queue) end(t *Timer, final state, err error) {
	q.withdraw(t)
	t.state, t.task = final, nil
	if err != nil {
		t.detail().err = err
	}
	t.completeFuture()
}

// Deadline returns the [seam.Host.Elapsed] time at which SetAside is next needed, or [seam.Never]. That is when the
// earliest timer is due, or sooner if there are far ones to sort. It takes no lock.
func (q *Queue) Deadline() time.Duration { return time.Duration(q.earliest.Load()) }

// Counts returns how many timers are waiting, and how many Fail has ended.
func (q *Queue) Counts() (waiting, failed int) {
	q.mu.Lock()
	defer q.mu.Unlock()
	return q.waiting, q.failed
}

// Fail ends timers with err: all of them, or only those that the start of a shutdown ends.
func (q *Queue) Fail(err error, all bool) {
	q.mu.Lock()
	defer q.mu.Unlock()
	timers := slices.Clone(q.due[q.cursor:])
	if q.current != nil {
		timers = append(timers, q.current)
	}
	for _, e := range slices.Backward(q.heap) { // from the back, removal moves nothing
		timers = append(timers, e.timer)
	}
	for _, t := range q.far.appendTo(timers) {
		if t.live() && (all || t.endsAtShutdown()) {
			q.end(t, finished, err)
			if !t.details.Own {
				q.failed++
			}
		}
	}
}
