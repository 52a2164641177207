package executor

import (
	"context"

	"github.com/eddy/eddy/internal/core/list"
)

// A watch wakes routines when a context ends. Many wait under one context, such as the program's own, and those that come
// one after another share a watch. Only the executor's goroutine uses it.
type watch struct {
	done   <-chan struct{}
	stacks list.List[*stack]
	stop   func() bool
}

// watch has the routine woken when the context of its wait ends. It stays in the watch for the next wait, which most often
// has the same context.
func (r *routine) watch() {
	e, s := r.e, r.stack
	ctx := s.waitCtx
	s.waitCtx = nil
	if ctx == r.ctx {
		if s.upstream.Done() == nil {
			s.upstream = nil
			return
		}
		ctx = r.own.Upstream()
	}
	done := ctx.Done()
	if done == nil || s.watch != nil && s.watch.done == done {
		return
	}
	e.unwatch(s)
	w := e.routines.lastWatch
	if w == nil || w.done != done {
		w = e.newWatch(ctx, r)
	}
	s.watch, s.watching.Value = w, s
	w.stacks.Push(&s.watching)
}

func (e *Executor) newWatch(ctx context.Context, first *routine) *watch {
	w := &watch{done: ctx.Done()}
	if e.seams.Tracer != nil { // saved tapes have a step for each routine
		w.stop = e.seams.Host.AfterDone(ctx, first.Wake)
		return w
	}
	w.stop, e.routines.lastWatch = e.seams.Host.AfterDone(ctx, func() { e.dispatch(&watchEnd{e, w}) }), w
	return w
}

func (e *Executor) unwatch(s *stack) {
	w := s.watch
	if w == nil {
		return
	}
	s.watch = nil
	w.stacks.Remove(&s.watching)
	if w.stacks.Front() == nil {
		w.stop()
		e.forgetWatch(w)
	}
}

func (e *Executor) forgetWatch(w *watch) {
	if e.routines.lastWatch == w {
		e.routines.lastWatch = nil
	}
}

// A watchEnd is the task that wakes the routines of a watch.
type watchEnd struct {
	e *Executor
	w *watch
}

func (*watchEnd) Counted() bool { return false }
func (*watchEnd) Fail(error)    {}

func (t *watchEnd) Run() {
	if t.w.stacks.Front() == nil { // as it is after termination
		return
	}
	t.e.forgetWatch(t.w)
	for s := range t.w.stacks.All() {
		s.routine.Wake()
	}
}
