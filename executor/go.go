package executor

import (
	"context"
	"errors"
	"fmt"

	"github.com/eddy/eddy/internal/core/seam"
	"github.com/eddy/eddy/internal/core/trap"
	"github.com/eddy/eddy/internal/core/waits"
	"github.com/eddy/eddy/promise"
)

// Go runs blocking work on a goroutine of its own, and returns a future whose listeners run on s. It does so even if ctx
// has ended. A routine that would only await the future calls [Block] instead.
//
// Canceling the future cancels fn's context and returns false: the future completes when fn returns, with fn's
// own result. The context also ends when fn returns, so finish inside fn with whatever depends on it.
//
// A shutdown waits for fn as for any activity, so fn must not wait for the shutdown. At its timeout the context is
// canceled, the future fails with [ErrShutdown], and [Report.Abandoned] counts it.
func Go[T any](ctx context.Context, s Service, fn func(context.Context) (T, error)) *promise.Future[T] {
	b, f := newBlocking(ctx, s, fn, nil)
	if b != nil {
		b.start(func() {})
	}
	return f
}

type blocking[T any] struct {
	e       *Executor
	entry   workEntry
	promise *promise.Promise[T]
	ctx     seam.Cancelable
	fn      func(context.Context) (T, error)
	member  func(context.Context) error // what fn calls, if it is a scope's
	ends    uint64                      // queueEnds as fn began
}

// newBlocking registers fn with an executor. If it is refused, there is only a failed future.
func newBlocking[T any](ctx context.Context, s Service, fn func(context.Context) (T, error), member func(context.Context) error) (*blocking[T], *promise.Future[T]) {
	e, err := checkCall(ctx, s, fn == nil)
	if err != nil {
		return nil, rejected[T](e, err)
	}
	b := &blocking[T]{e: e, promise: promise.New[T](e), fn: fn, member: member}
	b.entry, *waits.SourceOf(b.promise.Future()) = workEntry{work: b, kind: blockingWork}, b
	b.ctx = e.seams.Host.WithCancel(ctx)
	if !e.open(&b.entry, seam.Closed) {
		b.fail(ErrShutdown)
		return nil, b.promise.Future()
	}
	return b, b.promise.Future()
}

// start runs fn on a new goroutine, and calls returned just before the future completes. It does neither, and
// returns false, if the future is complete already.
func (b *blocking[T]) start(returned func()) bool {
	if !b.promise.SetUncancelable() {
		return false
	}
	b.ends = queueEnds.Load()
	b.e.seams.Host.Go(b.ctx, func(rejoin func()) {
		var v T
		var err error
		defer func() {
			rejoin()
			returned()
			b.finish(v, err)
		}()
		trap.Run(func() { v, err = b.fn(b.ctx) }, func(fault *promise.PanicError) {
			b.e.Dispatch(func() { b.e.report(fault) })
			err = fault
		})
	})
	return true
}

func (b *blocking[T]) finish(v T, err error) {
	noteResult(b.e, b.promise.Future(), b.fn, failureOf(b.ctx, err, queueEnds.Load() != b.ends))
	b.publish(v, err)
}

func (b *blocking[T]) publish(v T, err error) {
	b.promise.Complete(v, explainCancel(b.ctx, err)) // first, so that its listeners are queued before the executor can seem quiet
	b.ctx.Cancel(nil)
	b.e.settle(&b.entry)
}

// explainCancel makes a function's error match [promise.ErrCanceled] if it comes of canceling its future.
func explainCancel(ctx context.Context, err error) error {
	if err != nil && errors.Is(err, context.Canceled) && !errors.Is(err, promise.ErrCanceled) && errors.Is(context.Cause(ctx), promise.ErrCanceled) {
		return fmt.Errorf("%w: %w", promise.ErrCanceled, err)
	}
	return err
}

func (b *blocking[T]) fail(err error) {
	var zero T
	noteRefusal(b.e, b.promise.Future(), b.fn, err)
	b.publish(zero, err)
}

func (b *blocking[T]) giveUp() bool {
	defer b.ctx.Cancel(ErrShutdown)
	return b.promise.Reject(ErrShutdown)
}

func (b *blocking[T]) describe() string {
	if b.member != nil {
		return "function " + nameOf(b.member)
	}
	return "function " + nameOf(b.fn)
}

func (*blocking[T]) WaitsFor(*waits.Search) waits.Node { return nil }

func (b *blocking[T]) Interruption() func() {
	ctx := b.ctx
	return func() { ctx.Cancel(promise.ErrCanceled) }
}

// abandonFunctions gives up on those that a closed executor still has.
func (e *Executor) abandonFunctions() {
	e.mu.Lock()
	functions := e.account.take(blockingWork)
	if len(functions) == 0 {
		e.mu.Unlock()
		return
	}
	cutting := e.shutdown.cut.clone()
	for _, w := range functions {
		cutting.add(w.work.describe(), w.since)
	}
	e.shutdown.cutting = &cutting
	e.mu.Unlock()
	e.giveUpOn(functions)
	e.mu.Lock()
	defer e.mu.Unlock()
	e.shutdown.cutting = nil
}
