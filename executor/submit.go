package executor

import (
	"errors"
	"fmt"
	"time"

	"github.com/eddy/eddy/internal/core/timers"
	"github.com/eddy/eddy/internal/core/trap"
	"github.com/eddy/eddy/internal/core/waits"
	"github.com/eddy/eddy/promise"
	"github.com/eddy/eddy/scheduled"
)

// Submit queues fn on s, as Execute does, and returns a future for its result. A refusal or a panic fails the
// future. Canceling the future skips fn if it has not started, and otherwise returns false.
func Submit[T any](s Service, fn func() (T, error)) *promise.Future[T] {
	if s == nil {
		return promise.Rejected[T](nil, errNilService)
	}
	e := s.NextExecutor()
	if fn == nil {
		return promise.Rejected[T](e, errNilFn)
	}
	var t *submitted[T]
	var queued task
	if e.cfg.MaxPending == 0 {
		t = &submitted[T]{promise: *promise.New[T](e), fn: fn} // a promise that nobody has seen can still be moved
		queued = t
	} else {
		both := &struct {
			submitted submitted[T]
			bounded   bounded
		}{submitted[T]{promise: *promise.New[T](e), fn: fn}, bounded{e: e}}
		t, queued = &both.submitted, &both.bounded
		both.bounded.task, *waits.SourceOf(t.promise.Future()) = t, &both.bounded
	}
	if err := e.submit(queued, func() {}); err != nil {
		t.Fail(err)
	}
	return t.promise.Future()
}

// submitted is a task and its promise in one allocation.
type submitted[T any] struct {
	promise promise.Promise[T]
	fn      func() (T, error)
}

func (*submitted[T]) Counted() bool { return true }

func (t *submitted[T]) Run() {
	fn := t.fn
	t.fn = nil
	if t.promise.SetUncancelable() {
		v, err := fn()
		if err != nil {
			noteResult(t.executor(), t.promise.Future(), fn, err)
		}
		t.promise.Complete(v, err)
	}
}

func (t *submitted[T]) executor() *Executor {
	e, _ := t.promise.Future().Executor().(*Executor)
	return e
}

func (t *submitted[T]) Fail(err error) {
	noteRefusal(t.executor(), t.promise.Future(), t.fn, err)
	t.fn = nil
	t.promise.Reject(err)
}

// SubmitAfter is like [Submit], but runs fn from a timer, after delay. A shutdown treats the wait as it does a
// [scheduled.Sleep].
func SubmitAfter[T any](s Service, delay time.Duration, fn func() (T, error)) *promise.Future[T] {
	if s == nil {
		return promise.Rejected[T](nil, errNilService)
	}
	e := s.NextExecutor()
	if fn == nil {
		return promise.Rejected[T](e, errNilFn)
	}
	p := promise.New[T](e)
	var timer *scheduled.Timer
	timers.Watch(e.timers, p, submitAfter, delay, func() bool { return timer.Cancel() })
	timer, err := e.Schedule(delay, func() {
		if p.SetUncancelable() {
			trap.Pass(func() {
				v, err := fn()
				noteResult(e, p.Future(), fn, err)
				p.Complete(v, err)
			}, func(err *promise.PanicError) { p.Reject(err) })
		}
	})
	if err != nil {
		p.Reject(err)
		return p.Future()
	}
	p.OnCancel(func() { timer.Cancel() })
	timer.Future().OnComplete(func(_ struct{}, err error) {
		if errors.Is(err, ErrShutdown) {
			p.Reject(err)
		}
	})
	return p.Future()
}

// InvokeAll submits each of fns to s, and returns a future for all their outcomes, in the order given. Canceling it
// skips those that have not started, so for a time limit wrap it in [scheduled.Timeout].
func InvokeAll[T any](s Service, fns ...func() (T, error)) *promise.Future[[]promise.Outcome[T]] {
	return invoke(s, fns, promise.Settled[T], func(*promise.Promise[[]promise.Outcome[T]], T) {})
}

// InvokeAny submits each of fns to s, and returns a future for the first success, or else for all the errors
// joined. That success, or canceling the future, skips those that have not started.
func InvokeAny[T any](s Service, fns ...func() (T, error)) *promise.Future[T] {
	return invoke(s, fns, promise.Any[T], func(p *promise.Promise[T], v T) { p.Resolve(v) })
}

// invoke shows each success to succeeded, which may complete the result early. That happens inside the task: a
// listener would queue behind the very functions that it is to skip, or behind a slow one that lost.
func invoke[T, U any](
	s Service, fns []func() (T, error),
	combine func(promise.Executor, ...*promise.Future[T]) *promise.Future[U],
	succeeded func(*promise.Promise[U], T),
) *promise.Future[U] {
	if s == nil {
		return promise.Rejected[U](nil, errNilService)
	}
	home := s.NextExecutor()
	for i, fn := range fns {
		if fn == nil {
			return promise.Rejected[U](home, fmt.Errorf("executor: fns[%d] is nil", i))
		}
	}
	if len(fns) == 0 {
		return combine(home)
	}
	p := promise.New[U](home)
	fs := make([]*promise.Future[T], len(fns))
	next := Service(home) // it was a group's choice, so the first function is its to run
	for i, fn := range fns {
		fs[i] = Submit(next, func() (v T, err error) {
			if p.Future().IsDone() {
				return v, promise.ErrCanceled
			}
			if v, err = fn(); err == nil {
				succeeded(p, v)
			}
			return v, err
		})
		next = s
	}
	combine(home, fs...).OnComplete(func(v U, err error) { p.Complete(v, err) })
	return p.Future()
}
