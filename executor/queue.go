package executor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"reflect"
	"sync"

	"github.com/eddy/eddy/internal/core/goroutine"
	"github.com/eddy/eddy/internal/core/seam"
)

var (
	// ErrQueueClosed refuses a value for a [Queue] that has been closed.
	ErrQueueClosed = errors.New("executor: the queue is closed")

	errQueueQuiet = fmt.Errorf("%w: %w", ErrShutdown, goroutine.ErrQuiet)
	errNilQueue   = errors.New("executor: the queue is nil, or was not made by NewQueue")
)

// A Queue is a buffered channel that a shutdown knows of. Routines on any executors, and goroutines, may use it. A call that
// has to wait suspends a routine and blocks a goroutine; in any other callback it returns [promise.ErrWouldBlock]. One that
// fails, as it does once its context has ended, has neither put nor taken a value.
//
// A routine that waits in Take holds no shutdown. Once all is quiet the queue closes, in its place among the hooks of
// [Executor.OnStop], and Take and Put fail with [ErrShutdown]. Values that are left at the end, in any queue, fail the
// shutdown, and [Report.Dropped] counts them.
type Queue[T any] struct {
	// Fixed at construction.
	e     *Executor
	order uint64

	// Guarded by mu.
	mu      sync.Mutex
	values  ring[T]
	takers  waitLine // has a permit for each value, so one that a waiter has been woken for stays in the queue till then
	putters waitLine // has one for each free slot
	end     error    // for Take, once it is closed
	waiters int
	waits   int   // since the hook was last let go after a while
	hook    *hook // closes it. The executor has it only while the queue is in use, so that another can be collected.
	hooked  bool
}

// NewQueue returns a queue for capacity values, which closes with s.
func NewQueue[T any](s Service, capacity int) (*Queue[T], error) {
	switch {
	case s == nil:
		return nil, errNilService
	case capacity < 1:
		return nil, fmt.Errorf("executor: a queue's capacity must be at least 1, not %d", capacity)
	}
	e := homeOf(s)
	return &Queue[T]{e: e, order: e.seams.Order.Next(), putters: waitLine{size: capacity}}, nil
}

// Put adds v, and waits while the queue is full. After [Queue.Close] it fails with [ErrQueueClosed].
func (q *Queue[T]) Put(ctx context.Context, v T) error {
	if err := q.check(); err != nil {
		return err
	}
	if err := refuse(ctx); err != nil {
		return err
	}
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.refusalLocked() == nil && !q.putters.take(1, 0) {
		q.addWaitersLocked(1)
		defer q.addWaitersLocked(-1)
		local, life := q.e.caller()
		if err := (claimant{mu: &q.mu, line: &q.putters, n: 1}).awaitLocked(ctx, local, life, q.refusalLocked); err != nil {
			return err
		}
	}
	return q.putLocked(v)
}

// TryPut is [Queue.Put], except that it fails with [ErrQueueFull] rather than wait.
func (q *Queue[T]) TryPut(v T) error {
	if err := q.check(); err != nil {
		return err
	}
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.refusalLocked() == nil && !q.putters.take(1, 0) {
		return fmt.Errorf("%w: its capacity is %d", ErrQueueFull, q.putters.size)
	}
	return q.putLocked(v)
}

func (q *Queue[T]) check() error {
	if q == nil || q.e == nil {
		return errNilQueue
	}
	return nil
}

func (q *Queue[T]) refusalLocked() error {
	switch {
	case q.end == io.EOF: //nolint:errorlint // it is our own
		return ErrQueueClosed
	case q.end != nil || q.e.State() >= Closed:
		return ErrShutdown
	}
	return nil
}

// putLocked counts the value before it looks at the state. The executor does the reverse, so a value is refused or counted.
func (q *Queue[T]) putLocked(v T) error {
	q.e.queued.Add(1)
	if err := q.refusalLocked(); err != nil {
		q.e.queued.Add(-1)
		return err
	}
	q.values.push(v)
	q.takers.size++
	wakeNext(&q.takers)
	return nil
}

// Take returns the oldest value, and waits while there is none. Once the queue is closed and empty it returns [io.EOF].
func (q *Queue[T]) Take(ctx context.Context) (v T, err error) {
	if err := q.check(); err != nil {
		return v, err
	}
	local, life := q.e.caller()
	if r := local.Running(); r != nil {
		r.Pace()
	}
	if err := refuse(ctx); err != nil {
		return v, err
	}
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.endLocked() == nil && !q.takers.take(1, 0) {
		q.addWaitersLocked(1)
		defer q.addWaitersLocked(-1)
		if err := (claimant{mu: &q.mu, line: &q.takers, n: 1, idle: true}).awaitLocked(ctx, local, life, q.endLocked); err != nil {
			return v, noteQueueEnd(err)
		}
	}
	if v, err = q.takeLocked(); err != nil {
		goroutine.NoteFailure()
	}
	return v, err
}

func (q *Queue[T]) tryTake() (v T, ready bool, err error) {
	q.mu.Lock()
	if ready = q.endLocked() != nil || q.takers.take(1, 0); ready {
		v, err = q.takeLocked()
	}
	q.mu.Unlock()
	if err != nil {
		goroutine.NoteFailure()
	}
	return v, ready, err
}

// endLocked returns the error of a Take that is never going to get a value.
func (q *Queue[T]) endLocked() error {
	switch state := q.e.State(); {
	case q.values.len == 0 && state >= Closed:
		return cmp.Or(q.end, errQueueQuiet)
	case q.values.len == 0:
		return q.end
	case state == Terminated: // they have been counted
		return errQueueQuiet
	}
	return nil
}

// takeLocked is for a caller that has a permit of takers, or has found the end.
func (q *Queue[T]) takeLocked() (v T, err error) {
	if err := q.endLocked(); err != nil {
		return v, noteQueueEnd(err)
	}
	v = q.values.pop()
	q.e.queued.Add(-1)
	q.takers.size--
	q.takers.used--
	q.putters.used--
	wakeNext(&q.putters)
	if q.values.len == 0 && q.end != nil {
		q.wakeAllLocked()
	}
	return v, nil
}

// Close refuses further values. Those in the queue can still be taken. To call it again is harmless.
func (q *Queue[T]) Close() {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.end = cmp.Or(q.end, io.EOF)
	q.wakeAllLocked()
}

// Drain closes the queue, and takes all that is left in it. Defer it where values may be left behind on purpose, as for a
// client that has gone.
func (q *Queue[T]) Drain() (left []T) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.end = cmp.Or(q.end, io.EOF)
	for q.values.len > 0 {
		left = append(left, q.values.pop())
	}
	q.e.queued.Add(-int64(len(left)))
	q.takers.size = 0
	q.wakeAllLocked()
	return left
}

func (q *Queue[T]) wakeAllLocked() {
	for _, l := range [...]*waitLine{&q.takers, &q.putters} {
		for _, p := range l.waiting {
			p.waiter.Wake()
		}
	}
}

// A queue that has had so many waits keeps its hook between them, for up to trimEvery.
const busyQueue = 16

func (q *Queue[T]) addWaitersLocked(n int) {
	q.waiters += n
	switch {
	case q.waiters > 0 && !q.hooked && q.end == nil:
		if q.hook == nil {
			q.hook = &hook{stage: seam.Stopping, order: q.order, patient: true, name: unnamed, status: q.status, run: dispatched(q.closeIfAwaited)}
		}
		q.hooked = q.e.addHook(q.hook)
		if !q.hooked {
			q.end = errQueueQuiet
		}
	case q.waiters > 0 || q.waits == busyQueue:
	case q.waits == busyQueue-1 && q.e.seams.Tracer == nil: // in a simulation the timer would be a step
		q.waits++
		q.e.seams.Host.AfterFunc(trimEvery, func() {
			q.mu.Lock()
			defer q.mu.Unlock()
			q.waits = 0
			q.addWaitersLocked(0)
		})
	case q.hooked:
		q.waits, q.hooked = (q.waits+1)%busyQueue, false
		q.e.removeHook(q.hook)
	}
}

func (q *Queue[T]) closeIfAwaited() {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.waiters > 0 {
		q.end = cmp.Or(q.end, errQueueQuiet)
		q.wakeAllLocked()
	}
	q.hooked = false
	q.e.endHook(q.hook)
}

func (q *Queue[T]) status() string {
	q.mu.Lock()
	defer q.mu.Unlock()
	return fmt.Sprintf("queue of %v with %d of %d places taken, %d waiting to put and %d to take",
		reflect.TypeFor[T](), q.putters.used, q.putters.size, len(q.putters.waiting), len(q.takers.waiting))
}
