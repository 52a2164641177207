package promise

import (
	"context"

	"github.com/eddy/eddy/internal/core/cause"
	"github.com/eddy/eddy/internal/core/goroutine"
	"github.com/eddy/eddy/internal/core/list"
	"github.com/eddy/eddy/internal/core/seam"
	"github.com/eddy/eddy/internal/core/spin"
)

// awaiters is shared by every Await in the process.
var awaiters spin.Spinner

// Await waits until f completes, and returns its result. If ctx ends first, it returns ctx's error, which matches
// [context.Cause] too, and leaves f as it is. The exception is a dial whose own context has ended too: Await fails that, so
// no connection is left open.
//
// In a routine, which executor.Async starts, it suspends the routine, and the executor does other work meanwhile. In
// any other callback of any executor it does not wait: if f is pending, it returns [ErrWouldBlock]. Elsewhere it blocks.
// An actor that would wait for itself gets [ErrDeadlock].
func (f *Future[T]) Await(ctx context.Context) (T, error) {
	if f.IsDone() {
		if f.err != nil {
			goroutine.NoteFailure() // a closed executor refuses at once, and a routine may try again for ever
		}
		return f.outcome()
	}
	p, inLoop, err := f.parker(ctx)
	if p != nil {
		// It is woken in its place among the listeners, but not by way of f's executor, which may be stuck. This is no
		// function of its own because, after a switch of stacks, the processor mispredicts every return.
		if _, blocks := p.(*goroutine.Sleeper); blocks {
			defer seam.ExpectEnd(ctx)()
		}
		node := p.Node()
		f.addWaiter(node, inLoop)
		defer f.forget(node)
		if !p.BeginAwait(ctx, (*vertex[T])(f)) {
			err = ErrDeadlock
		}
		for err == nil && !f.IsDone() {
			err = p.Suspend(ctx)
		}
		p.EndAwait()
	}
	if err != nil {
		return f.giveUp(ctx, err)
	}
	return f.outcome()
}

// giveUp returns f's result if it has one after all, and otherwise err, which has ended the wait.
func (f *Future[T]) giveUp(ctx context.Context, err error) (T, error) {
	if ctx != nil && ctx.Err() != nil {
		f.settle()
		if err == ctx.Err() { //nolint:errorlint // any other error is a reason of its own
			err = cause.Of(ctx)
		}
	}
	if f.IsDone() {
		return f.outcome()
	}
	var zero T
	return zero, err
}

// parker is [goroutine.Park], but a goroutine first spins, and gets nil if that was enough. It also reports whether the
// caller is on f's executor.
func (f *Future[T]) parker(ctx context.Context) (p goroutine.Parker, inLoop bool, err error) {
	if ctx == nil {
		return nil, false, errNilContext
	}
	local, inLoop := f.caller()
	switch {
	case local != nil:
		p, err = local.Park()
	case inLoop:
		err = ErrWouldBlock
	case goroutine.Stepped() == nil && awaiters.Wait(spin.DefaultLimit, f.IsDone, func() bool { return ctx.Err() != nil }):
		err = ctx.Err()
	default:
		p, err = goroutine.Park(nil)
	}
	return p, inLoop, err
}

// caller returns the Local of the executor on which the caller runs, if it is one of eddy's, and whether it is f's.
func (f *Future[T]) caller() (local *goroutine.Local, inLoop bool) {
	inLoop = f.executor != nil && f.executor.InLoop()
	if inLoop {
		if s := seam.ShortcutTo(f.executor); s != nil {
			return s.Local, true
		}
	}
	return goroutine.Mine(), inLoop
}

func (f *Future[T]) addWaiter(node *list.Node[goroutine.Waker], inLoop bool) {
	f.mu.Lock()
	if f.state.Load() != done {
		f.listeners.Push(node)
		if !inLoop { // a routine holds its own executor's shutdown as it is
			f.tellSourceLocked()
		}
	}
	f.mu.Unlock()
}
