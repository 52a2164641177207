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
	return e.hold(func() bool { return false })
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
	if release, err := s.NextExecutor().hold(f.IsDone); err == nil {
		f.OnComplete(func(T, error) { f.OnComplete(func(T, error) { release() }) })
	}
	return f
}

// A hold is tracked as a function of Go is.
type hold struct {
	node     list.Node[function]
	callers  [3]uintptr
	finished func() bool // it is only the release that is missing
	released atomic.Bool
}

func (e *Executor) hold(finished func() bool) (release func(), err error) {
	h := &hold{finished: finished}
	h.node.Value = h
	runtime.Callers(3, h.callers[:])
	if !e.track(&h.node) {
		return func() {}, ErrShutdown
	}
	if tracer := e.seams.Tracer; tracer != nil {
		tracer.Trace(seam.Hold, func() bool { return !h.released.Load() && e.State() < Closed })
	}
	e.meters.holds.Add(1)
	return func() {
		if !h.released.Swap(true) {
			e.meters.holds.Add(-1)
			e.untrack(&h.node)
		}
	}, nil
}

func (h *hold) abandon() bool    { return !h.released.Load() && !h.finished() }
func (h *hold) describe() string { return "hold taken at " + site.First(h.callers[:]...) }
