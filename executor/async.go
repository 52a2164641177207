package executor

import (
	"cmp"
	"context"

	"github.com/eddy/eddy/internal/core/seam"
	"github.com/eddy/eddy/internal/core/waits"
	"github.com/eddy/eddy/promise"
)

// Async runs fn as a routine on s, and returns a future for its result. A routine is straight-line code that runs on
// the executor's own thread, so it shares the executor's state with no lock. It is suspended while it waits in
// [promise.Future.Await], [Block], [Select], another of this package's waits or a view of a connection, and the executor
// does other work meanwhile. Anything else that blocks holds up the executor, as it would in a task.
//
// A routine must not wait while it holds a [sync.Mutex] that other code on the executor takes; a [Mutex] is for that.
// And once a program has routines, none of its callbacks may change how often the thread is locked with [runtime.LockOSThread], other than
// between two waits: the runtime ends the process.
//
// The routine starts as a task of [Submit] does, even if ctx has ended, and can be refused or canceled like one. Once it has started,
// canceling the future cancels fn's context and returns false. The future completes when fn returns, after its
// deferred calls. A panic or a [runtime.Goexit] fails this routine only.
//
// A graceful shutdown waits for the routine. At the timeout its context ends, its waits fail at once with
// [ErrShutdown], and [Report.Abandoned] counts it. If it keeps waiting, it is ended with runtime.Goexit.
func Async[T any](ctx context.Context, s Service, fn func(context.Context) (T, error)) *promise.Future[T] {
	e, err := checkCall(ctx, s, fn == nil)
	if err != nil {
		return rejected[T](e, err)
	}
	a := newAsync(ctx, e, fn)
	_ = a.submit() // the future has the error too
	return a.promise.Future()
}

// Spawn is [Async] for the program's own background work. It has no result, [Config.MaxPending] does not count it, and
// [Executor.ShutdownNow] does not drop it. Only a [Closed] executor refuses it.
func Spawn(ctx context.Context, s Service, fn func(context.Context) error) *promise.Future[struct{}] {
	e, err := checkCall(ctx, s, fn == nil)
	if err != nil {
		return rejected[struct{}](e, err)
	}
	sp := &spawned{async[struct{}]{promise: *promise.New[struct{}](e)}, fn}
	sp.init(e, ctx, sp)
	*waits.SourceOf(sp.promise.Future()) = &sp.routine
	if !sp.dispatch(seam.Closed) {
		sp.complete(ErrShutdown)
	}
	return sp.promise.Future()
}

type spawned struct {
	async[struct{}]
	fn func(context.Context) error
}

func (s *spawned) function() string { return nameOf(s.fn) }

func (s *spawned) call() {
	if s.e.routines.aborting.Load() { // it may see that its context has ended, and never wait
		s.abandon(s.describe())
	}
	s.err = s.fn(s.ctx)
}

func (s *spawned) complete(fault error) {
	if fault != nil || s.err != nil {
		noteResult(s.e, s.promise.Future(), s.fn, cmp.Or(fault, failureOf(s.ctx, s.err, s.metEnd)))
	}
	s.fn = nil
	s.publish(fault)
}

func newAsync[T any](ctx context.Context, e *Executor, fn func(context.Context) (T, error)) *async[T] {
	a := &async[T]{promise: *promise.New[T](e), fn: fn}
	a.init(e, ctx, a)
	*waits.SourceOf(a.promise.Future()) = &a.routine
	return a
}

func (a *async[T]) submit() error {
	var start task = (*routineStart)(&a.routine)
	if a.e.cfg.MaxPending > 0 {
		b := &bounded{task: start, e: a.e}
		a.promise.OnCancel(b.Withdraw)
		start = b
	}
	err := a.e.submit(start, func() {})
	if err != nil {
		a.complete(err)
	}
	return err
}

// checkCall returns the executor for a function that takes a context, and why it cannot be run, if it cannot.
func checkCall(ctx context.Context, s Service, nilFn bool) (*Executor, error) {
	switch {
	case s == nil:
		return nil, errNilService
	case ctx == nil:
		return s.NextExecutor(), errNilContext
	case nilFn:
		return s.NextExecutor(), errNilFn
	}
	return s.NextExecutor(), nil
}

func rejected[T any](e *Executor, err error) *promise.Future[T] {
	if e == nil {
		return promise.Rejected[T](nil, err)
	}
	return promise.Rejected[T](e, err)
}

// async is a routine, its promise and its result in one allocation.
type async[T any] struct {
	promise promise.Promise[T]
	routine
	fn    func(context.Context) (T, error)
	value T
	err   error
}

func (a *async[T]) begin() bool { return a.promise.SetUncancelable() }

// Interruption implements [waits.Interrupter].
func (r *routine) Interruption() func() {
	if r.interrupted {
		return nil
	}
	r.interrupted = true
	return r.interrupter()
}

func (r *routine) interrupter() func() {
	own := r.own // the field belongs to the executor's goroutine
	return func() {
		own.Cancel(promise.ErrCanceled)
		r.Wake()
	}
}

func (a *async[T]) function() string { return nameOf(a.fn) }

func (a *async[T]) call() { a.value, a.err = a.fn(a.ctx) }

func (a *async[T]) complete(fault error) {
	if fault != nil || a.err != nil {
		noteResult(a.e, a.promise.Future(), a.fn, cmp.Or(fault, failureOf(a.ctx, a.err, a.metEnd)))
	}
	a.fn = nil
	a.publish(fault)
}

func (a *async[T]) publish(fault error) {
	if fault == nil {
		fault = explainCancel(a.ctx, a.err)
	}
	a.promise.Complete(a.value, fault)
}
