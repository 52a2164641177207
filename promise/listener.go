package promise

import (
	"github.com/eddy/eddy/internal/list"
	"github.com/eddy/eddy/internal/serial"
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
	l := &listener[T]{future: f, fn: fn}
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
	if ex := f.Executor(); ex != nil {
		ex.Dispatch(l.run)
		return
	}
	x := f.extra()
	if x.orphans == nil {
		x.orphans = new(serial.Queue)
	}
	x.orphans.Dispatch(l.run)
}

type listener[T any] struct {
	future *Future[T]

	// Guarded by future.mu.
	node list.Node[*listener[T]]
	fn   func(T, error) // nil once taken
}

// take hands fn to the first of run and remove.
func (l *listener[T]) take() func(T, error) {
	l.future.mu.Lock()
	defer l.future.mu.Unlock()
	l.future.listeners.Remove(&l.node)
	fn := l.fn
	l.fn = nil
	return fn
}

func (l *listener[T]) remove() bool { return l.take() != nil }

func (l *listener[T]) run() {
	if fn := l.take(); fn != nil {
		fn(l.future.value, l.future.err)
	}
}
