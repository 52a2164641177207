package promise

import (
	"context"

	"github.com/eddy/eddy/internal/core/cause"
	"github.com/eddy/eddy/internal/core/seam"
	"github.com/eddy/eddy/internal/core/trap"
	"github.com/eddy/eddy/internal/core/waits"
)

// Derive returns a promise on f's executor. Canceling its future also tries to cancel f. It is the start of
// a combinator of your own, which completes the promise from a listener on f.
func Derive[U, T any](f *Future[T]) *Promise[U] {
	if f == nil {
		p := untraced[U](nil)
		p.Reject(errNilFuture)
		return p
	}
	p := untraced[U](f.Executor())
	p.future.extra().upstream = f
	return p
}

// Map returns a future for fn applied to f's value. If f fails, so does the result, and fn is not called.
// Like the functions of [Then], [Recover] and [Catch], fn runs on f's executor, and its panic fails the result.
func Map[T, U any](f *Future[T], fn func(T) (U, error)) *Future[U] {
	return chain(f, fn == nil, mapping[T, U](fn))
}

// Then is like [Map] for a fn that starts more asynchronous work: the result follows the future fn returns.
func Then[T, U any](f *Future[T], fn func(T) *Future[U]) *Future[U] {
	return chain(f, fn == nil, following[T, U](fn))
}

// Recover returns a future for f's value or, if f fails, for fn applied to its error.
func Recover[T any](f *Future[T], fn func(error) (T, error)) *Future[T] {
	return chain(f, fn == nil, recovering[T](fn))
}

// Catch is like [Recover] for a fn that starts more asynchronous work.
func Catch[T any](f *Future[T], fn func(error) *Future[T]) *Future[T] {
	return chain(f, fn == nil, catching[T](fn))
}

// Finally returns a future with f's result, which completes after fn has run. fn runs once, on f's executor, when f
// ends in any way. It does so even if the result was canceled, so use it to release what f's work was given.
// Canceling the result tries to cancel f. A panic in fn fails the result.
func Finally[T any](f *Future[T], fn func()) *Future[T] {
	if f == nil || fn == nil {
		return chain[T, T](f, true, nil)
	}
	p := Derive[T](f)
	p.future.extras.owed = !f.IsDone()
	p.dependOn((*vertex[T])(f))
	f.peek(func(T, error) {
		trap.Pass(fn, func(fault *PanicError) { p.Reject(fault) })
		f.forward(&p.future)
	})
	return p.Future()
}

// On returns a future with f's result, whose listeners run on ex. Once f is complete, it is too late to cancel that.
func (f *Future[T]) On(ex Executor) *Future[T] {
	p := untraced[T](ex)
	p.follow(f)
	p.dependOn((*moved[T])(f))
	return p.Future()
}

// Shield returns a future with f's result, which can be canceled without touching f.
// Use it to hand one future to several users.
func (f *Future[T]) Shield() *Future[T] {
	p := untraced[T](f.Executor())
	p.dependOn((*vertex[T])(f))
	p.listenTo(f)
	return p.Future()
}

// WithContext returns a future with f's result, unless ctx ends first. Then it tries to cancel f, and
// fails with ctx's error, which also matches [context.Cause] and, if f is a retry, its last error. Once f is complete, it
// is too late for that, and for a Cancel.
func WithContext[T any](ctx context.Context, f *Future[T]) *Future[T] {
	switch {
	case f == nil:
		return Rejected[T](nil, errNilFuture)
	case ctx == nil:
		return Rejected[T](f.Executor(), errNilContext)
	case f.IsDone():
		return f
	}
	p := Derive[T](f)
	p.dependOn(waits.Limit{})
	waiting := p.listenTo(f)
	giveUp := func() {
		if !f.IsDone() && waiting.Remove() {
			input := f.On(nil) // unlike f's, its Cancel is false only if f has a result
			defer func() {     // last, so that whoever sees the failure finds f canceled
				_, canceled := input.Result()
				p.Reject(cause.Restate(canceled, cause.Of(ctx)))
			}()
			if !input.Cancel() {
				f.forward(&p.future)
			}
		}
	}
	if ctx.Err() != nil {
		giveUp()
	} else {
		heard := seam.ExpectEnd(ctx)
		stop := seam.AfterDone(ctx, f.Executor(), func() {
			defer heard()
			trap.Run(giveUp, func(err *PanicError) { // from an OnCancel function, which has no caller here to go to
				Resolved(f.Executor(), err).OnComplete(func(err *PanicError, _ error) { panic(err) })
			})
		})
		p.future.peek(func(T, error) {
			stop()
			heard()
		})
	}
	return p.Future()
}

// Repeat calls step on ex, and again each time the future it returned succeeds with true. The result succeeds
// at the first false and fails at the first error. Canceling it ends the loop, and tries to cancel the current
// step. Unlike a recursion through [Then], it runs in constant memory.
func Repeat(ex Executor, step func() *Future[bool]) *Future[struct{}] {
	if step == nil {
		return Rejected[struct{}](ex, errNilStep)
	}
	p := untraced[struct{}](ex)
	var again func(bool, error)
	again = func(more bool, err error) {
		if err != nil || !more {
			p.Complete(struct{}{}, err)
			return
		}
		p.attempt(func() {
			current := step()
			if current == nil {
				p.Reject(errNilStepResult)
				return
			}
			current = current.On(ex)
			p.waitOn(current, false)
			current.peek(func(more bool, err error) {
				if err != nil {
					defer passFailure(current, &p.future)()
				}
				again(more, err)
			})
		})
	}
	Resolved(ex, true).OnComplete(again)
	return p.Future()
}

// attempt runs a user's function on p's behalf, unless p was canceled. A panic fails p and goes on to the executor.
func (p *Promise[T]) attempt(fn func()) (ran bool) {
	if p.future.IsDone() {
		return false
	}
	trap.Pass(fn, func(err *PanicError) { p.Reject(err) })
	return true
}

// follow gives p the result of f.
func (p *Promise[T]) follow(f *Future[T]) {
	switch {
	case f == nil:
		p.Reject(errNilResult)
	case f == &p.future:
		p.Reject(errCycle)
	case f.IsDone():
		f.forward(&p.future)
	default:
		if p.waitOn(f, true) {
			p.listenTo(f)
			p.dependOn((*vertex[T])(f)) // last: until a Cancel can find f upstream, it looks for a link here
		}
	}
}

// waitOn records what p now waits on. If p was canceled meanwhile, it cancels that now and returns false.
func (p *Promise[T]) waitOn(upstream stage, owed bool) bool {
	waiting := p.whilePending(func(c *cancellation) { c.upstream, c.owed = upstream, owed })
	if !waiting {
		cancellation{upstream: upstream, owed: owed}.finish()
	}
	return waiting
}

// listenTo has a listener on f complete p, unless p is canceled first.
func (p *Promise[T]) listenTo(f *Future[T]) Listener {
	waiting := f.peek(func(T, error) { f.forward(&p.future) })
	if !p.whilePending(func(c *cancellation) { c.waiting = waiting }) {
		waiting.Remove()
	}
	return waiting
}
