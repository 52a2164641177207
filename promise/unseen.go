package promise

import (
	"errors"

	"github.com/eddy/eddy/internal/core/unseen"
)

// This file tells package unseen whether anybody has had a future's error.

func init() {
	type future interface {
		attach(*unseen.Handle) bool
		onDone(func()) Listener
		forwardTo(unseen.Future)
	}
	unseen.Attach = func(f unseen.Future, h *unseen.Handle) bool {
		own, _ := f.(future)
		return own.attach(h)
	}
	unseen.OnDone = func(f unseen.Future, fn func()) func() bool {
		own, _ := f.(future)
		return own.onDone(fn).Remove
	}
	unseen.Forward = func(from, to unseen.Future) {
		own, _ := from.(future)
		own.forwardTo(to)
	}
}

func (f *Future[T]) attach(h *unseen.Handle) bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.state.Load() == done {
		return false
	}
	f.extra().failure = h
	return true
}

func (f *Future[T]) onDone(fn func()) Listener { return f.peek(func(T, error) { fn() }) }

// peek is OnComplete for one of eddy's own listeners, which is no look at a failure.
func (f *Future[T]) peek(fn func(T, error)) Listener {
	c := &callback[T]{fn: fn, blind: true}
	c.listen(f, c)
	return Listener{c}
}

// forward gives its result to another future. f is complete.
func (f *Future[T]) forward(to *Future[T]) {
	if f.err != nil {
		defer passFailure(f, to)()
	}
	to.complete(f.value, f.err)
}

func (f *Future[T]) forwardTo(to unseen.Future) {
	own, _ := to.(*Future[T])
	f.forward(own)
}

// failure returns the handle of a complete future, or nil.
func (f *Future[T]) failure() *unseen.Handle {
	if f.err == nil {
		return nil
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.extras == nil {
		return nil
	}
	return f.extras.failure
}

// outcome returns the result of a complete future, to somebody who will know of its failure.
func (f *Future[T]) outcome() (T, error) {
	if f.err != nil {
		f.failure().See()
	}
	return f.value, f.err
}

// passFailure is for a step that makes derived of f, which has failed. Unless derived is left with the same error, the step has
// dealt with it.
func passFailure[T, U any](f *Future[T], derived *Future[U]) (stepped func()) {
	h := f.failure()
	if h != nil {
		derived.attach(h)
	}
	return func() {
		if !derived.IsDone() || !errors.Is(derived.err, f.err) {
			h.See()
		}
	}
}
