package promise

import (
	"context"

	"github.com/eddy/eddy/internal/core/goroutine"
	"github.com/eddy/eddy/internal/core/list"
	"github.com/eddy/eddy/internal/core/seam"
	"github.com/eddy/eddy/internal/core/spin"
)

// awaiters is shared by every Await in the process.
var awaiters spin.Spinner

// Await waits until f completes, and returns its result. If ctx ends first, it returns ctx's error and leaves f as
// it is.
//
// In a routine, which executor.Async starts, it suspends the routine, and the executor does other work meanwhile. In
// any other callback of any executor it does not wait: if f is pending, it returns [ErrWouldBlock]. Elsewhere it blocks.
// An actor that would wait for itself gets [ErrDeadlock].
func (f *Future[T]) Await(ctx context.Context) (T, error) {
	if f.IsDone() {
		if f.err != nil {
			if r := goroutine.Mine().Running(); r != nil {
				r.NoteFailure() // a closed executor refuses at once, and a routine may try again for ever
			}
		}
		return f.value, f.err
	}
	r, err := f.blockOrFindRoutine(ctx)
	if r != nil {
		// It is woken in its place among the listeners, but not by way of f's executor, which may be stuck. This is no
		// function of its own because, after a switch of stacks, the processor mispredicts every return.
		node := r.Node()
		f.addWaiter(node)
		defer f.forget(node)
		if !r.BeginAwait(ctx, (*vertex[T])(f)) {
			err = ErrDeadlock
		}
		for err == nil && !f.IsDone() {
			err = r.Suspend(ctx)
		}
		r.EndAwait()
	}
	if err != nil && !f.IsDone() {
		var zero T
		return zero, err
	}
	return f.value, f.err
}

// blockOrFindRoutine does the waiting, unless the caller is a routine.
func (f *Future[T]) blockOrFindRoutine(ctx context.Context) (goroutine.Routine, error) {
	if ctx == nil {
		return nil, errNilContext
	}
	local, inLoop := f.caller()
	if local == nil {
		if inLoop {
			return nil, ErrWouldBlock
		}
		if s := goroutine.Stepped(); s != nil && s.Wait(func() bool { return f.IsDone() || ctx.Err() != nil }) {
			return nil, ctx.Err()
		}
		if awaiters.Wait(spin.DefaultLimit, f.IsDone, func() bool { return ctx.Err() != nil }) {
			return nil, ctx.Err()
		}
		local = goroutine.Find()
	}
	switch {
	case local == nil:
		select {
		case <-f.Done():
		case <-ctx.Done():
		}
		return nil, ctx.Err()
	case local.Routine == nil:
		return nil, ErrWouldBlock
	}
	return local.Routine, nil
}

// caller returns the Local of the executor on which the caller runs, if it is one of eddy's, and whether it is f's.
func (f *Future[T]) caller() (local *goroutine.Local, inLoop bool) {
	if inLoop = f.executor != nil && f.executor.InLoop(); inLoop {
		if s := seam.ShortcutTo(f.executor); s != nil {
			return s.Local, true
		}
	}
	return goroutine.Mine(), inLoop
}

func (f *Future[T]) addWaiter(node *list.Node[goroutine.Waker]) {
	f.mu.Lock()
	if f.state.Load() != done {
		f.listeners.Push(node)
	}
	f.mu.Unlock()
}
