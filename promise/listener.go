package promise

import (
	"log/slog"
	"sync/atomic"

	"github.com/eddy/eddy/internal/core/goroutine"
	"github.com/eddy/eddy/internal/core/list"
	"github.com/eddy/eddy/internal/core/seam"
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
	c := &callback[T]{fn: fn}
	c.listen(f, c)
	return Listener{c}
}

// dispatch queues a listener as a task of its own. It is called with f locked, which is what keeps listeners in order.
func (f *Future[T]) dispatch(l seam.Job) {
	if s := seam.ShortcutTo(f.executor); s != nil {
		s.Dispatch(l)
		return
	}
	if f.executor != nil {
		f.executor.Dispatch(l.Run)
		return
	}
	x := f.extra()
	if x.orphans == nil {
		x.orphans = &serial.Queue{Call: callAndLog}
	}
	x.orphans.Dispatch(l.Run)
}

// forget takes node out of f's listeners. Those of a complete future are all out.
func (f *Future[T]) forget(node *list.Node[goroutine.Waker]) {
	if f.state.Load() != done {
		f.mu.Lock()
		defer f.mu.Unlock()
		f.listeners.Remove(node)
		f.tellSourceLocked()
	}
}

func callAndLog(listener func()) {
	trap.Run(listener, func(err *PanicError) {
		slog.Error("eddy: a listener did not return", "error", err, "stack", string(err.Stack))
	})
}

// A listener is the part of a callback or a link that waits for a future. It belongs to the first that takes it, to
// run it or to remove it. That one clears the function too, so a handle that is kept afterwards holds on to nothing.
type listener[T any] struct {
	future atomic.Pointer[Future[T]]
	node   list.Node[goroutine.Waker] // guarded by the future's mu
}

// listen has whole, of which l is a part, woken once f is complete.
func (l *listener[T]) listen(f *Future[T], whole goroutine.Waker) {
	l.future.Store(f)
	l.node.Value = whole
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.state.Load() == done {
		whole.Wake()
	} else {
		f.listeners.Push(&l.node)
		f.tellSourceLocked()
	}
}

// queue is how whole wakes.
func (l *listener[T]) queue(whole seam.Job) {
	if f := l.future.Load(); f != nil {
		f.dispatch(whole)
	}
}

// take returns the future to its first caller, and nil to the others.
func (l *listener[T]) take() *Future[T] {
	f := l.future.Swap(nil)
	if f != nil {
		f.forget(&l.node) // which also keeps a listener from starting until those after it are queued
	}
	return f
}

func (*listener[T]) Counted() bool { return false }
func (*listener[T]) Fail(error)    {}

// A callback is a function that was given to OnComplete.
type callback[T any] struct {
	listener[T]
	fn    func(T, error)
	blind bool // it does not get the result
}

func (c *callback[T]) Wake() { c.queue(c) }

func (c *callback[T]) Run() {
	if f := c.take(); f != nil {
		fn := c.fn
		c.fn = nil
		if f.err != nil && !c.blind {
			f.failure().See()
		}
		fn(f.value, f.err)
	}
}

func (c *callback[T]) remove() bool {
	if c.take() == nil {
		return false
	}
	c.fn = nil
	return true
}
