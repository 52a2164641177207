package promise

import (
	"slices"

	"github.com/eddy/eddy/internal/core/waits"
)

// This file is how On, WithContext and Timeout share the fate of the future that they wrap: see [waits.Wrapper].

// moved is a future as the source of its On.
type moved[T any] Future[T]

func (m *moved[T]) WaitsFor(*waits.Search) waits.Node { return (*vertex[T])(m) }
func (*moved[T]) Wraps()                              {}

// A wrapper is a pending future around another.
type wrapper[T any] struct {
	future, input *Future[T]
	waiting       Listener // its listener on input, if canceling has to remove that
}

// inputLocked returns the future that f wraps, or nil if f is complete or no wrapper.
func (f *Future[T]) inputLocked() (input *Future[T]) {
	if f.extras != nil {
		if _, wraps := (*waits.SourceOf(&f.origin)).(waits.Wrapper); wraps {
			input, _ = f.extras.upstream.(*Future[T])
		}
	}
	return input
}

// unwrap returns the future whose result f is to have, which may be f, and the wrappers on the way, outermost first.
func (f *Future[T]) unwrap(wrappers []wrapper[T]) (*Future[T], []wrapper[T]) {
	for {
		f.mu.Lock()
		input := f.inputLocked()
		if input == nil {
			f.mu.Unlock()
			return f, wrappers
		}
		wrappers = append(wrappers, wrapper[T]{f, input, f.extras.waiting})
		f.mu.Unlock()
		f = input
	}
}

// catchUp passes the innermost future's result outwards, ahead of the listeners that would.
func catchUp[T any](wrappers []wrapper[T]) {
	for _, w := range slices.Backward(wrappers) {
		w.future.complete(w.input.Result())
	}
}

// cancelWrapped is cancelOne for the outermost of wrappers. It holds inner's lock throughout, so inner cannot
// succeed between the decision and the last cancellation. That is the only place where futures' locks nest, and since
// a wrapper is younger than its input, they form no cycle.
func cancelWrapped[T any](inner *Future[T], wrappers []wrapper[T]) (rest cancellation, canceled bool) {
	for _, w := range wrappers {
		w.waiting.Remove()
	}
	inner.mu.Lock()
	if inner.state.Load() == done {
		inner.mu.Unlock()
		catchUp(wrappers)
		return rest, false
	}
	err := inner.cancelErrorLocked()
	for i, w := range wrappers {
		w.future.mu.Lock()
		_, did := w.future.cancelLocked(err)
		w.future.mu.Unlock()
		canceled = canceled || did && i == 0
	}
	rest, stopped := inner.cancelLocked(err)
	inner.mu.Unlock()
	if !stopped {
		inner.discard()
	}
	return rest, canceled
}
