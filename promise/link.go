package promise

import "github.com/eddy/eddy/internal/core/waits"

// An input is a link of any type.
type input interface {
	// detach keeps the link from running, and returns the future that it was waiting for and whether it was owed the
	// value. It returns nil if the link has begun to run.
	detach() (upstream stage, owed bool)
}

// A link is one stage of a chain, in one allocation: a listener on a future, and the promise that it completes.
type link[T, U any] struct {
	listener[T]
	step    step[T, U]
	owed    bool // its input's value; fixed at construction
	follows bool // its step may redirect the promise to another future; likewise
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
	l := &link[T, U]{step: s, owed: !f.IsDone(), follows: s.follows()}
	derived := l.promise.Future()
	derived.executor, *waits.SourceOf(&derived.origin) = f.executor, l
	l.listen(f, l)
	return derived
}

func (l *link[T, U]) Wake() { l.queue(l) }

func (l *link[T, U]) Run() {
	f := l.take()
	if f == nil {
		return
	}
	s := l.step
	l.step = nil
	mustClose := l.owed && f.closer() != nil
	if mustClose && !s.takesValue() {
		l.promise.waitOn(f, true)
	}
	if f.err != nil {
		defer passFailure(f, l.promise.Future())()
	}
	ran := l.promise.attempt(func() { s.next(&l.promise, f.value, f.err) })
	if mustClose && !ran {
		f.discard()
	}
}

func (l *link[T, U]) detach() (upstream stage, owed bool) {
	f := l.take()
	if f == nil {
		return nil, false
	}
	l.step = nil
	return f, l.owed
}

// A step is what a link does with its input's result. A user's function becomes one without an allocation.
type step[T, U any] interface {
	next(p *Promise[U], v T, err error)
	// takesValue reports whether a value goes to the user's function. Otherwise it goes straight on to p.
	takesValue() bool
	// follows reports whether the user's function returns a future, which p is to follow.
	follows() bool
}

// The steps of Map, Then, Recover and Catch.
type (
	mapping[T, U any]   func(T) (U, error)
	following[T, U any] func(T) *Future[U]
	recovering[T any]   func(error) (T, error)
	catching[T any]     func(error) *Future[T]
)

func (mapping[T, U]) takesValue() bool   { return true }
func (following[T, U]) takesValue() bool { return true }
func (recovering[T]) takesValue() bool   { return false }
func (catching[T]) takesValue() bool     { return false }

func (mapping[T, U]) follows() bool   { return false }
func (following[T, U]) follows() bool { return true }
func (recovering[T]) follows() bool   { return false }
func (catching[T]) follows() bool     { return true }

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
