package promise

import (
	"context"

	"github.com/eddy/eddy/internal/core/goroutine"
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
	local := goroutine.Mine()
	if local == nil {
		if f.executor != nil && f.executor.InLoop() {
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

// suspend has r woken in its place among the listeners, but not by way of f's executor, which may be stuck.
func (f *Future[T]) suspend(ctx context.Context, r goroutine.Routine) error {
	l := f.addWaiter(r)
	defer f.removeWaiter(l)
	for !f.IsDone() {
		if err := r.Suspend(ctx); err != nil {
			return err
		}
	}
	return nil
}

func (f *Future[T]) addWaiter(r goroutine.Routine) *listener[T] {
	l := &listener[T]{routine: r}
	l.node.Value = l
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.state.Load() != done {
		f.listeners.Push(&l.node)
	}
	return l
}

func (f *Future[T]) removeWaiter(l *listener[T]) {
	if f.state.Load() != done {
		f.mu.Lock()
		defer f.mu.Unlock()
		f.listeners.Remove(&l.node)
	}
}
