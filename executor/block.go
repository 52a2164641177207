package executor

import (
	"context"
	"runtime"
	"sync/atomic"

	"github.com/eddy/eddy/internal/core/goroutine"
	"github.com/eddy/eddy/internal/core/seam"
	"github.com/eddy/eddy/internal/core/trap"
	"github.com/eddy/eddy/promise"
)

// Block calls fn where it may block, and returns only when fn has. It is the way to call a database, a file or an HTTP
// client. In a routine fn runs on a goroutine of its own while the routine is suspended, so it may use the routine's
// variables, but not the executor's state; a panic is reported and returned, as for [Go]. On a goroutine fn is simply called.
// In any other callback Block returns [promise.ErrWouldBlock], and if ctx has ended, its error; fn is then not called.
//
// The end of ctx is for fn to hear. Block does not end it, so what fn has opened stays good.
//
// At a shutdown's timeout the routine's context ends, and so does fn's if it comes from that one, or could not otherwise end.
// If fn has not returned a second later, the routine is ended with [runtime.Goexit].
func Block[T any](ctx context.Context, fn func(context.Context) (T, error)) (v T, err error) {
	if err := refuse(ctx); err != nil {
		return v, err
	}
	if fn == nil {
		return v, errNilFn
	}
	p, err := goroutine.Park(nil)
	r, inRoutine := p.(*routine)
	switch {
	case err != nil:
		return v, err
	case !inRoutine:
		return fn(ctx)
	}
	return blockRoutine(ctx, r, fn)
}

func blockRoutine[T any](ctx context.Context, r *routine, fn func(context.Context) (T, error)) (v T, err error) {
	e := r.e
	switch {
	case e.routines.aborting.Load():
		r.NoteFailure()
		return v, ErrShutdown
	case goroutine.CalledFromC():
		return v, errCalledFromC
	}
	giveUp := func(error) {}
	if !canEnd(ctx) { // so no parent keeps the child
		ctx, giveUp = context.WithCancelCause(ctx)
	}
	var result struct {
		value    T
		err      error
		returned atomic.Bool
	}
	e.seams.Host.Go(ctx, func(rejoin func()) {
		defer func() {
			rejoin()
			result.returned.Store(true)
			r.Wake()
		}()
		trap.Run(func() { result.value, result.err = fn(ctx) }, func(fault *promise.PanicError) {
			e.Dispatch(func() { e.report(fault) })
			result.err = fault
		})
	})
	r.awaitReturn(&result.returned, giveUp)
	r.metEnd = r.metEnd && result.err == nil // an io.EOF would be fn's from now on
	return result.value, result.err
}

// canEnd spares ctx the making of a channel, where it can.
func canEnd(ctx context.Context) bool {
	_, own := ctx.(seam.Cancelable)
	_, timed := ctx.Deadline()
	return own || timed || ctx.Done() != nil
}

// awaitReturn does not return until returned is set.
func (r *routine) awaitReturn(returned *atomic.Bool, giveUp func(error)) {
	defer func() {
		if !returned.Load() {
			giveUp(ErrShutdown)
		}
	}()
	for !returned.Load() && !r.e.routines.aborting.Load() {
		_ = r.suspend(context.Background()) // it fails only in a callback from C
	}
	if returned.Load() {
		return
	}
	r.abandonInWait()
	giveUp(ErrShutdown)
	var late atomic.Bool
	defer r.e.seams.Host.AfterFunc(stuckAfter, func() {
		late.Store(true)
		r.Wake()
	})()
	for !returned.Load() {
		if late.Load() {
			r.unwinding = true
			runtime.Goexit()
		}
		_ = r.suspend(context.Background()) // likewise
	}
}
