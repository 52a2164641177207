package executor

import (
	"runtime"
	"sync/atomic"

	"github.com/eddy/eddy/internal/core/seam"
	"github.com/eddy/eddy/internal/core/site"
	"github.com/eddy/eddy/internal/core/unseen"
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
		return promise.Rejected[T](s.NextExecutor(), errNilFuture)
	}
	if release, err := s.NextExecutor().hold(f.Done()); err == nil {
		unseen.OnDone(f, func() { unseen.OnDone(f, release) })
	}
	return f
}

type hold struct {
	entry    workEntry
	callers  [5]uintptr
	finished <-chan struct{} // is closed once only the release is missing; or nil
	released atomic.Bool
}

func (e *Executor) hold(finished <-chan struct{}) (release func(), err error) {
	h := &hold{finished: finished}
	h.entry = workEntry{work: h, kind: heldWork}
	runtime.Callers(3, h.callers[:])
	if !e.open(&h.entry, seam.Closed) {
		return func() {}, ErrShutdown
	}
	if tracer := e.seams.Tracer; tracer != nil {
		tracer.Trace(seam.Hold, func() bool { return !h.released.Load() && e.State() < Closed })
	}
	return func() {
		h.released.Store(true)
		e.settle(&h.entry)
	}, nil
}

func (*hold) giveUp() bool { return false }

func (h *hold) describe() string {
	select {
	case <-h.finished:
		return ""
	default:
		return "hold taken at " + site.First(h.callers[:]...)
	}
}
