package promise

import (
	"context"

	"github.com/eddy/eddy/internal/core/goroutine"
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
func (f *Future[T]) Await(ctx context.Context) (T, error) {
	if !f.IsDone() {
		if err := f.wait(ctx); err != nil && !f.IsDone() {
			var zero T
			return zero, err
		}
	} else if f.err != nil {
		if r := goroutine.Mine().Running(); r != nil {
			r.NoteFailure() // a closed executor refuses at once, and a routine may try again for ever
		}
	}
	return f.value, f.err
}

func (f *Future[T]) wait(ctx context.Context) error {
	if ctx == nil {
		return errNilContext
	}
	local, inLoop := f.caller()
	if local == nil {
		if inLoop {
			return ErrWouldBlock
		}
		if awaiters.Wait(spin.DefaultLimit, f.IsDone, func() bool { return ctx.Err() != nil }) {
			return ctx.Err()
		}
		local = goroutine.Find()
	}
	switch {
	case local == nil:
		select {
		case <-f.Done():
		case <-ctx.Done():
		}
		return ctx.Err()
	case local.Routine == nil:
		return ErrWouldBlock
	}
	return f.suspend(ctx, local.Routine)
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

// suspend has r woken in its place among the listeners, but not by way of f's executor, which may be stuck.
func (f *Future[T]) suspend(ctx context.Context, r goroutine.Routine) error {
	node := r.Node()
	f.mu.Lock()
	if f.state.Load() != done {
		f.listeners.Push(node)
	}
	f.mu.Unlock()
	defer f.forget(node)
	for !f.IsDone() {
		if err := r.Suspend(ctx); err != nil {
			return err
		}
	}
	return nil
}
