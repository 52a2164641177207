package promise

import (
	"errors"

	"github.com/eddy/eddy/internal/core/cause"
	"github.com/eddy/eddy/internal/core/waits"
)

// A stage is a future of any type, as one link in a chain of cancellation.
type stage interface {
	// cancelOne tries to cancel this stage, with what it only wraps, and returns what remains to be done about it.
	cancelOne() (rest cancellation, canceled bool)
	// closer returns what closes the stage's value, or nil.
	closer() waits.Closer
	// discard closes the stage's value, or keeps it from coming, if it is one that has to be closed.
	discard()
}

// cancellation is what canceling a pending future involves.
type cancellation struct {
	onCancel    func()   // or nil
	onInterrupt func()   // or nil
	upstream    stage    // what the future waits on, to be canceled too
	waiting     Listener // its listener there, to be removed
	owed        bool     // upstream's value is on its way to the future, and is discarded if that is canceled
	input       input    // stands for those three until it has run; or nil
}

// Cancel fails f with [ErrCanceled] and reports whether it did. It cannot once f is complete, or once the task
// behind f has started. A derived future can be canceled for as long as it is pending. That also tries to cancel
// the stage it waits on, and so on up the chain. But [Future.On], [WithContext] and a timeout take the result of an
// input that has one, and so it is too late for them too.
//
// The error of a canceled retry, and of those three around one, also matches that of its last failed attempt.
func (f *Future[T]) Cancel() bool {
	rest, canceled := f.cancelOne()
	rest.finish()
	return canceled
}

// finish is a loop, not a recursion, so that a chain of any length fits on the stack.
func (c cancellation) finish() {
	for {
		c.waiting.Remove()
		if c.upstream == nil && c.input != nil {
			c.upstream, c.owed = c.input.detach()
		}
		if c.onCancel != nil {
			c.onCancel()
		}
		if c.onInterrupt != nil {
			c.onInterrupt()
		}
		if c.upstream == nil {
			return
		}
		next, canceled := c.upstream.cancelOne()
		if c.owed && !canceled {
			c.upstream.discard()
		}
		c = next
	}
}

func (f *Future[T]) cancelOne() (rest cancellation, canceled bool) {
	f.mu.Lock()
	if f.inputLocked() == nil {
		defer f.mu.Unlock()
		return f.cancelLocked(f.cancelErrorLocked())
	}
	f.mu.Unlock()
	return cancelWrapped(f.unwrap(make([]wrapper[T], 0, 4)))
}

// cancelErrorLocked returns what f, and any wrapper around it, fails with if it is canceled now.
func (f *Future[T]) cancelErrorLocked() error {
	if r, retries := (*waits.SourceOf(&f.origin)).(cause.Retrier); retries {
		return cause.Interrupted(ErrCanceled, r.LastError())
	}
	return ErrCanceled
}

// cancelLocked tries to cancel f alone.
func (f *Future[T]) cancelLocked(err error) (rest cancellation, canceled bool) {
	if f.state.Load() != pending {
		if f.extras != nil {
			rest.onInterrupt, f.extras.onInterrupt = f.extras.onInterrupt, nil
		}
		if work, ok := (*waits.SourceOf(&f.origin)).(waits.Interrupter); ok {
			rest.onInterrupt = work.Interruption()
		}
		return rest, false
	}
	if f.extras != nil {
		rest = f.extras.cancellation
		rest.onInterrupt = nil
	}
	rest.input, _ = (*waits.SourceOf(&f.origin)).(input)
	if w, ok := (*waits.SourceOf(&f.origin)).(waits.Withdrawer); ok {
		w.Withdraw()
	}
	var zero T
	f.publishLocked(zero, err)
	return rest, true
}

// canceled reports whether f is complete and was canceled.
func (f *Future[T]) canceled() bool { return f.IsDone() && errors.Is(f.err, ErrCanceled) }

// SetUncancelable makes every later Cancel fail. Call it before starting the work, and skip the work if it
// returns false, which means that the future is complete already.
func (p *Promise[T]) SetUncancelable() bool {
	f := &p.future
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.state.Load() == done {
		return false
	}
	f.state.Store(uncancelable)
	return true
}

// OnCancel arranges for fn to run inside the Cancel call that cancels the future, on that caller's goroutine.
// If the future has been canceled already, fn runs now. A nil fn is ignored.
func (p *Promise[T]) OnCancel(fn func()) {
	if fn == nil {
		return
	}
	if !p.whilePending(func(c *cancellation) { c.onCancel = both(c.onCancel, fn) }) && p.future.canceled() {
		fn()
	}
}

// OnInterrupt arranges for fn to run inside the next Cancel call that fails because of
// [Promise.SetUncancelable]. It lets running work stop early and still give its own result. A nil fn is ignored.
func (p *Promise[T]) OnInterrupt(fn func()) {
	if fn != nil {
		p.whilePending(func(c *cancellation) { c.onInterrupt = both(c.onInterrupt, fn) })
	}
}

// both returns a function that calls first, unless that is nil, and then second. Most futures have only one.
func both(first, second func()) func() {
	if first == nil {
		return second
	}
	return func() {
		first()
		second()
	}
}

// whilePending edits what canceling involves, unless it is too late for that.
func (p *Promise[T]) whilePending(edit func(*cancellation)) bool {
	f := &p.future
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.state.Load() == done {
		return false
	}
	edit(&f.extra().cancellation)
	return true
}
