package promise

import (
	"sync/atomic"

	"github.com/eddy/eddy/internal/core/seam"
)

// Executor is where listeners run. A nil one means a goroutine started on demand, where a listener's panic
// is logged.
type Executor interface {
	// InLoop reports whether the caller is running on the executor.
	InLoop() bool

	// Dispatch queues task. Tasks run one at a time, in order. Dispatch never refuses a task, never blocks,
	// and never runs the task itself.
	Dispatch(task func())
}

// A Promise completes a [Future]. It must not be copied.
type Promise[T any] struct {
	future Future[T]
}

// New returns a pending promise whose listeners run on ex.
func New[T any](ex Executor) *Promise[T] {
	return &Promise[T]{Future[T]{executor: ex, extras: trace(ex)}} // short enough to inline, which Submit relies on
}

// trace tells the simulation, if ex is in one, of a promise that has to be completed.
func trace(ex Executor) *extras {
	tracer := seam.TracerOf(ex)
	if tracer == nil {
		return nil
	}
	complete := new(atomic.Bool)
	tracer.Trace(seam.Promise, func() bool { return !complete.Load() })
	return &extras{complete: complete}
}

// untraced makes a promise that cannot be left unfinished unless another is, so a simulation need not report it.
func untraced[T any](ex Executor) *Promise[T] { return &Promise[T]{Future[T]{executor: ex}} }

// Resolved returns a future that has succeeded with v.
func Resolved[T any](ex Executor, v T) *Future[T] {
	p := untraced[T](ex)
	p.Resolve(v)
	return p.Future()
}

// Rejected returns a future that has failed with err.
func Rejected[T any](ex Executor, err error) *Future[T] {
	p := untraced[T](ex)
	p.Reject(err)
	return p.Future()
}

// Future returns the future that p completes.
func (p *Promise[T]) Future() *Future[T] { return &p.future }

// Resolve completes the future with v. It returns false if the future was complete already.
func (p *Promise[T]) Resolve(v T) bool { return p.Complete(v, nil) }

// Reject fails the future with err. It returns false if the future was complete already.
// A nil err still fails it, with an error that says so.
func (p *Promise[T]) Reject(err error) bool {
	if err == nil {
		err = errNilReason
	}
	var zero T
	return p.Complete(zero, err)
}

// Complete makes v and err the future's result. It returns false if the future was complete already.
func (p *Promise[T]) Complete(v T, err error) bool { return p.future.complete(v, err) }

func (f *Future[T]) complete(v T, err error) bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.state.Load() == done {
		return false
	}
	f.publishLocked(v, err)
	return true
}
