package promise

import (
	"log/slog"
	"sync/atomic"

	"github.com/eddy/eddy/internal/core/goroutine"
	"github.com/eddy/eddy/internal/core/list"
	"github.com/eddy/eddy/internal/core/serial"
	"github.com/eddy/eddy/internal/core/trap"
)

// A Listener is a handle to a function added with [Future.OnComplete].
type Listener struct {
	entry interface{ remove() bool }
}

// Remove keeps the function from running. It returns false if it has started, or was removed before.
func (l Listener) Remove() bool { return l.entry != nil && l.entry.remove() }

// OnComplete queues fn on f's executor once f is complete, which it may be already. A nil fn is ignored.
func (f *Future[T]) OnComplete(fn func(T, error)) Listener {
	if fn == nil {
		return Listener{}
	}
	l := &listener[T]{fn: fn}
	l.future.Store(f)
	l.node.Value = l

	f.mu.Lock()
	defer f.mu.Unlock()
	if f.state.Load() == done {
		f.dispatch(l)
	} else {
		f.listeners.Push(&l.node)
	}
	return Listener{l}
}

// dispatch queues l as a task of its own. It is called with f locked, which is what keeps listeners in order.
func (f *Future[T]) dispatch(l *listener[T]) {
	if l.routine != nil {
		l.routine.Wake()
		return
	}
	if ex := f.Executor(); ex != nil {
		ex.Dispatch(l.run)
		return
	}
	x := f.extra()
	if x.orphans == nil {
		x.orphans = &serial.Queue{Call: callAndLog}
	}
	x.orphans.Dispatch(l.run)
}

func callAndLog(listener func()) {
	trap.Run(listener, func(err *PanicError) {
		slog.Error("eddy: a listener did not return", "error", err, "stack", string(err.Stack))
	})
}

// A listener belongs to the first of run and remove to swap its future for nil. That one clears fn too, so a handle
// that is kept afterwards holds on to nothing.
type listener[T any] struct {
	future  atomic.Pointer[Future[T]]
	fn      func(T, error)
	routine goroutine.Routine       // is woken in place of a call of fn; or nil
	node    list.Node[*listener[T]] // guarded by the future's mu
}

// take returns nils to all but its first caller.
func (l *listener[T]) take() (f *Future[T], fn func(T, error)) {
	if f = l.future.Swap(nil); f == nil {
		return nil, nil
	}
	f.mu.Lock() // which also keeps a listener from starting until those after it are queued
	defer f.mu.Unlock()
	f.listeners.Remove(&l.node)
	fn, l.fn = l.fn, nil
	return f, fn
}

func (l *listener[T]) remove() bool {
	f, _ := l.take()
	return f != nil
}

func (l *listener[T]) run() {
	if f, fn := l.take(); f != nil {
		fn(f.value, f.err)
	}
}
