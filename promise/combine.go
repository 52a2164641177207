package promise

import (
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
)

// An Outcome is the result of one future.
type Outcome[T any] struct {
	// Value is the future's value.
	Value T

	// Err is its error, or nil if it succeeded.
	Err error
}

// All returns a future for the values of fs, in the order given. It fails as soon as one of them does.
func All[T any](ex Executor, fs ...*Future[T]) *Future[[]T] {
	return combine(ex, fs, true,
		func(p *Promise[[]T], _ T, err error) {
			if err != nil {
				p.Reject(err)
			}
		},
		func(p *Promise[[]T], fs []*Future[T]) {
			p.Resolve(collect(fs, func(v T, _ error) T { return v }))
		})
}

// Any returns a future for the first of fs to succeed. If all fail, it fails with their errors joined.
func Any[T any](ex Executor, fs ...*Future[T]) *Future[T] {
	return combine(ex, fs, false,
		func(p *Promise[T], v T, err error) {
			if err == nil {
				p.Resolve(v)
			}
		},
		noWinner)
}

// Race returns a future for the first of fs to complete, whether it succeeds or fails.
func Race[T any](ex Executor, fs ...*Future[T]) *Future[T] {
	return combine(ex, fs, false, func(p *Promise[T], v T, err error) { p.Complete(v, err) }, noWinner)
}

// Settled returns a future for the outcomes of fs, in the order given, once all of them are complete.
func Settled[T any](ex Executor, fs ...*Future[T]) *Future[[]Outcome[T]] {
	return combine(ex, fs, true,
		func(*Promise[[]Outcome[T]], T, error) {},
		func(p *Promise[[]Outcome[T]], fs []*Future[T]) {
			p.Resolve(collect(fs, func(v T, err error) Outcome[T] { return Outcome[T]{v, err} }))
		})
}

func noWinner[T any](p *Promise[T], fs []*Future[T]) {
	if len(fs) == 0 {
		p.Reject(errNoFutures)
		return
	}
	p.Reject(errors.Join(collect(fs, func(_ T, err error) error { return err })...))
}

func collect[T, U any](fs []*Future[T], pick func(T, error) U) []U {
	picked := make([]U, len(fs))
	for i, f := range fs {
		picked[i] = pick(f.Result())
	}
	return picked
}

// combine shows the result of every one of fs to each, which may complete the promise early.
// Otherwise last completes it when all are in.
func combine[T, U any](
	ex Executor, fs []*Future[T], needsAll bool,
	each func(*Promise[U], T, error), last func(*Promise[U], []*Future[T]),
) *Future[U] {
	if i := slices.Index(fs, nil); i >= 0 {
		return Rejected[U](ex, fmt.Errorf("promise: fs[%d] is nil", i))
	}
	p := untraced[U](ex)
	if len(fs) == 0 {
		last(p, fs)
		return p.Future()
	}

	if fs = slices.Clone(fs); needsAll {
		p.dependOn(&every[T]{fs})
	}
	var left atomic.Int64
	left.Store(int64(len(fs)))
	arrived := func(v T, err error) {
		each(p, v, err)
		if left.Add(-1) == 0 && !p.future.IsDone() {
			last(p, fs)
		}
	}
	var listeners []Listener
	for _, f := range fs {
		if f.IsDone() {
			arrived(f.Result())
		} else {
			listeners = append(listeners, f.OnComplete(arrived))
		}
	}
	if len(listeners) > 0 {
		// An input that lives on must not collect a listener from every combination it was ever in.
		p.future.OnComplete(func(U, error) {
			for _, l := range listeners {
				l.Remove()
			}
		})
	}
	return p.Future()
}
