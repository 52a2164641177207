package promise

import "github.com/eddy/eddy/internal/core/waits"

// An input is a link of any type.
type input interface {
	// detach keeps the link from running, and returns the future that it was waiting for. It returns nil if the link
	// has begun to run.
	detach() stage
}

// A link is one stage of a chain, in one allocation: a listener on a future, and the promise that it completes.
type link[T, U any] struct {
	listener[T]
	step    step[T, U]
	promise Promise[U]
}

// chain derives a future from f, which s completes or redirects once f has its result.
func chain[T, U any](f *Future[T], nilFn bool, s step[T, U]) *Future[U] {
	switch {
	case f == nil:
		return Rejected[U](nil, errNilFuture)
	case nilFn:
		return Rejected[U](f.Executor(), errNilFn)
	}
	l := &link[T, U]{step: s}
	derived := l.promise.Future()
	derived.executor, *waits.SourceOf(&derived.origin) = f.executor, l
	l.listen(f, l)
	return derived
}

func (l *link[T, U]) Wake() { l.queue(l) }

func (l *link[T, U]) Run() {
	if f := l.take(); f != nil {
		s := l.step
		l.step = nil
		l.promise.attempt(func() { s.next(&l.promise, f.value, f.err) })
	}
}

func (l *link[T, U]) detach() stage {
	f := l.take()
	if f == nil {
		return nil
	}
	l.step = nil
	return f
}

// A step is what a link does with its input's result. A user's function becomes one without an allocation.
type step[T, U any] interface {
	next(p *Promise[U], v T, err error)
}

// The steps of Map, Then, Recover and Catch.
type (
	mapping[T, U any]   func(T) (U, error)
	following[T, U any] func(T) *Future[U]
	recovering[T any]   func(error) (T, error)
	catching[T any]     func(error) *Future[T]
)

func (fn mapping[T, U]) next(p *Promise[U], v T, err error) {
	if err != nil {
		p.Reject(err)
		return
	}
	p.Complete(fn(v))
}

func (fn following[T, U]) next(p *Promise[U], v T, err error) {
	if err != nil {
		p.Reject(err)
		return
	}
	p.follow(fn(v))
}

func (fn recovering[T]) next(p *Promise[T], v T, err error) {
	if err != nil {
		v, err = fn(err)
	}
	p.Complete(v, err)
}

func (fn catching[T]) next(p *Promise[T], v T, err error) {
	if err != nil {
		p.follow(fn(err))
		return
	}
	p.Resolve(v)
}
