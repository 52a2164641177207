package scheduled

import (
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/eddy/eddy/internal/core/seam"
	"github.com/eddy/eddy/internal/hidden"
	"github.com/eddy/eddy/promise"
)

var errNilTask = errors.New("scheduled: task is nil")

// A maker is how eddy's own packages get a queue, as hidden.Of(new(Timer)).NewQueue. Programs cannot reach it.
type (
	maker = hidden.Field[queueMaker]

	queueMaker struct{}
)

var _ = hidden.Of(&new(Timer).maker).NewQueue // a use that a linter can see from this package

// NewQueue returns the timer queue of an executor.
func (queueMaker) NewQueue(ex promise.Executor, owner seam.TimerOwner[*promise.PanicError]) interface {
	Scheduler
	seam.Timers
	Refuse(err error) (*Timer, error)
} {
	q := &queue{executor: ex, owner: owner, tracer: seam.TracerOf(ex)}
	q.earliest.Store(int64(seam.Never))
	q.panicked = func(err *promise.PanicError) { q.finishRun(err) }
	q.runCurrent = func() {
		q.currentTask()
		q.finishRun(nil)
	}
	return q
}

// A queue takes a lock for every operation, from its owner too. That costs a few nanoseconds, and makes Cancel
// and Reschedule take effect at once, from anywhere. Futures are completed and the owner is woken under the lock;
// neither runs a user's code.
type queue struct {
	// Fixed at construction.
	executor   promise.Executor
	owner      seam.TimerOwner[*promise.PanicError]
	tracer     seam.Tracer
	runCurrent func()
	panicked   func(*promise.PanicError)

	earliest atomic.Int64 // the first deadline in the heap; written under mu

	// Guarded by mu. The owner alone writes due, cursor and current, so it may read them without.
	mu          sync.Mutex
	heap        heap
	due         []*Timer // set aside; those canceled or moved since have another state
	cursor      int      // the next of due
	current     *Timer   // running
	currentTask func()
	orders      uint64
	waiting     int // timers whose state is waiting or due
	failed      int
}

func (q *queue) Now() time.Time { return q.owner.Host.Now() }

func (q *queue) Schedule(delay time.Duration, task func()) (*Timer, error) {
	return q.add(delay, task, nil)
}

func (q *queue) ScheduleAtFixedRate(initial, period time.Duration, task func(), opts ...Option) (*Timer, error) {
	return q.addRepeating(initial, "period", policy{period: period, fixedRate: true}, task, opts)
}

func (q *queue) ScheduleWithFixedDelay(initial, delay time.Duration, task func(), opts ...Option) (*Timer, error) {
	return q.addRepeating(initial, "delay", policy{period: delay}, task, opts)
}

func (q *queue) addRepeating(
	initial time.Duration, periodName string, p policy, task func(), opts []Option,
) (*Timer, error) {
	if p.period <= 0 {
		return q.Refuse(fmt.Errorf("scheduled: %s %v is not positive", periodName, p.period))
	}
	d := &details{policy: p}
	for i, opt := range opts {
		if opt == nil {
			return q.Refuse(fmt.Errorf("scheduled: opts[%d] is nil", i))
		}
		opt(&d.policy)
	}
	return q.add(initial, task, d)
}

func (q *queue) add(delay time.Duration, task func(), d *details) (*Timer, error) {
	if task == nil {
		return q.Refuse(errNilTask)
	}
	t := &Timer{queue: q, task: task, details: d, deadline: seam.After(q.owner.Host.Elapsed(), delay)}
	q.mu.Lock()
	defer q.mu.Unlock()
	if err := q.owner.Admit(d != nil); err != nil {
		return q.Refuse(err)
	}
	if q.tracer != nil {
		q.trace(t)
	}
	t.order = q.nextOrder()
	q.arm(t)
	return t, nil
}

func (q *queue) trace(t *Timer) {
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
func (q *queue) Refuse(err error) (*Timer, error) {
	return &Timer{queue: q, state: finished, details: &details{err: err}}, err
}

func (q *queue) nextOrder() uint64 {
	q.orders++
	return q.orders
}

// arm puts t in the heap.
func (q *queue) arm(t *Timer) {
	t.state = waiting
	q.waiting++
	q.heap.push(t)
	if t.index == 0 {
		q.earliest.Store(int64(t.deadline))
		q.owner.Wake()
	}
}

// withdraw stops t from waiting. The caller gives it another state.
func (q *queue) withdraw(t *Timer) {
	if t.state <= due {
		q.waiting--
	}
	if t.state == waiting {
		q.unheap(t)
	}
}

func (q *queue) unheap(t *Timer) {
	q.heap.remove(t)
	switch {
	case len(q.heap) == 0:
		q.earliest.Store(int64(seam.Never))
	case t.index == 0:
		q.earliest.Store(int64(q.heap[0].deadline))
	}
}

// end gives t its final state.
func (q *queue) end(t *Timer, final state, err error) {
	q.withdraw(t)
	t.state, t.task = final, nil
	if err != nil {
		t.detail().err = err
	}
	t.completeFuture()
}

func (q *queue) Deadline() time.Duration { return time.Duration(q.earliest.Load()) }

func (q *queue) Counts() (waiting, failed int) {
	q.mu.Lock()
	defer q.mu.Unlock()
	return q.waiting, q.failed
}

func (q *queue) Fail(err error, spareOneShot bool) {
	q.mu.Lock()
	defer q.mu.Unlock()
	timers := slices.Clone(q.due[q.cursor:])
	if q.current != nil {
		timers = append(timers, q.current)
	}
	for _, e := range slices.Backward(q.heap) { // from the back, removal moves nothing
		timers = append(timers, e.timer)
	}
	for _, t := range timers {
		if t.live() && (t.repeats() || !spareOneShot) {
			q.end(t, finished, err)
			q.failed++
		}
	}
}
