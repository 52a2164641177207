package promise

import "github.com/eddy/eddy/internal/core/waits"

// This file keeps a value that has to be closed, as a dial's has, from being lost on its way: see [waits.Opener].
//
// A stage is owed its input's value if it began to wait while the input was pending, and the value has reached none
// of the user's functions. To cancel that stage a moment sooner would have canceled the input, so it closes the value
// now. A stage that was added to a complete future is owed nothing: that value may long have been in use.

// opener returns the source of f, if f is pending and that is an Opener.
func (f *Future[T]) opener() waits.Opener {
	f.mu.Lock()
	defer f.mu.Unlock()
	o, _ := (*waits.SourceOf(&f.origin)).(waits.Opener)
	return o
}

func (f *Future[T]) closer() waits.Closer {
	if f.state.Load() != done {
		return nil
	}
	return waits.CloserOf(&f.origin)
}

// nextCloserLocked returns the Closer that f is to have if it succeeds now. It may be nil.
func (f *Future[T]) nextCloserLocked() waits.Closer {
	if o, opens := (*waits.SourceOf(&f.origin)).(waits.Opener); opens {
		return o.Closer()
	}
	if f.extras != nil && (f.extras.owed || f.inputLocked() != nil) {
		return f.extras.upstream.closer()
	}
	return nil
}

func (f *Future[T]) discard() {
	if f.opener() != nil {
		var zero T
		f.complete(zero, ErrCanceled)
	}
	if closer := f.closer(); closer != nil {
		closer()
	}
}

// settle is for an Await whose context has ended. If f is a dial under that context, or wraps one, it is complete
// afterwards, so that the caller gets either the connection or an error that has closed it.
func (f *Future[T]) settle() {
	inner, wrappers := f.unwrap(nil)
	if o := inner.opener(); o != nil {
		o.Settle()
	}
	if inner.IsDone() {
		catchUp(wrappers)
	}
}
