package executor

import (
	"errors"
	"runtime"
	"sync/atomic"

	"github.com/eddy/eddy/internal/core/list"
	"github.com/eddy/eddy/internal/core/seam"
	"github.com/eddy/eddy/internal/core/site"
	"github.com/eddy/eddy/promise"
)

// Hold keeps a graceful shutdown from closing e, and e's group, until release is called or the timeout comes. Then
// [Report.Abandoned] counts it. Use it for callback code whose work spans several tasks; a routine needs none.
//
// Any goroutine may call release, and to call it twice is harmless. Once e is [Closed], Hold returns [ErrShutdown],
// with a release that does nothing.
func (e *Executor) Hold() (release func(), err error) {
	return e.hold(nil)
}

// HoldFor holds s, as [Executor.Hold] does, until f has completed and the listeners that it has by then have run.
// It returns f. If s is closed, there is nothing to hold.
func HoldFor[T any](s Service, f *promise.Future[T]) *promise.Future[T] {
	switch {
	case s == nil:
		return promise.Rejected[T](nil, errNilService)
	case f == nil:
		return promise.Rejected[T](s.NextExecutor(), errors.New("executor: the future is nil"))
	}
	if release, err := s.NextExecutor().hold(f.Done()); err == nil {
		f.OnComplete(func(T, error) { f.OnComplete(func(T, error) { release() }) })
	}
	return f
}

type hold struct {
	node     list.Node[*hold] // in e.holds until it is released or abandoned
	callers  [3]uintptr
	finished <-chan struct{} // is closed once only the release is missing; or nil
	released atomic.Bool
}

func (e *Executor) hold(finished <-chan struct{}) (release func(), err error) {
	h := &hold{finished: finished}
	h.node.Value = h
	runtime.Callers(3, h.callers[:])
	if !track(e, &e.holds, &h.node) {
		return func() {}, ErrShutdown
	}
	if tracer := e.seams.Tracer; tracer != nil {
		tracer.Trace(seam.Hold, func() bool { return !h.released.Load() && e.State() < Closed })
	}
	e.meters.holds.Add(1)
	return func() {
		if !h.released.Swap(true) {
			e.meters.holds.Add(-1)
			untrack(e, &e.holds, &h.node)
		}
	}, nil
}

// abandonHoldsLocked counts the holds that a shutdown gives up on. It comes before anything is cut short, since that
// would release some of them.
func (e *Executor) abandonHoldsLocked() {
	for h := range e.holds.Drain() {
		select {
		case <-h.finished:
		default:
			e.noteAbandonedLocked("hold taken at " + site.First(h.callers[:]...))
		}
	}
}

// track makes a shutdown wait for an entry in one of e's lists. It returns false if that is too late.
func track[T any](e *Executor, entries *list.List[T], entry *list.Node[T]) bool {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.State() >= Closed {
		e.rejected++
		return false
	}
	entries.Push(entry)
	if !e.started {
		e.signalLocked()
	}
	return true
}

func untrack[T any](e *Executor, entries *list.List[T], entry *list.Node[T]) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if entries.Remove(entry) && e.State() == ShuttingDown {
		e.shutdown.lastActive = e.seams.Host.Steady()
		e.signalLocked()
	}
}
