package executor

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"reflect"
	"slices"
	"sync/atomic"

	"github.com/eddy/eddy/internal/core/goroutine"
	"github.com/eddy/eddy/internal/core/site"
	"github.com/eddy/eddy/internal/core/unseen"
	"github.com/eddy/eddy/promise"
)

// This file logs the failures that nobody looks at.

// RejectOrLog fails p with err, and has that logged if nobody looks at it, as the failures of [Async] are. what names the work. It
// should not vary from call to call, since the log is limited for each.
func RejectOrLog[T any](e *Executor, p *promise.Promise[T], what string, err error) bool {
	if e != nil && err != nil {
		e.watchFailure(p.Future(), func() string { return what }, err)
	}
	return p.Reject(err)
}

// noteResult comes before f completes with what fn has returned.
func noteResult[F any](e *Executor, f unseen.Future, fn F, err error) {
	if err != nil && !e.isMereEnd(err) {
		noteRefusal(e, f, fn, err)
	}
}

// noteRefusal comes before f fails because fn will not run, or has not returned.
func noteRefusal[F any](e *Executor, f unseen.Future, fn F, err error) {
	pc := reflect.ValueOf(fn).Pointer()
	e.watchFailure(f, func() string { return site.OfFunction(pc) }, err)
}

// isMereEnd reports whether err only passes on that a function was told to stop.
func (e *Executor) isMereEnd(err error) bool {
	return isOnly(err, context.Canceled) || errors.Is(err, ErrQueueClosed) || errors.Is(err, goroutine.ErrQuiet) ||
		errors.Is(err, ErrShutdown) && e.routines.aborting.Load()
}

// queueEnds counts the io.EOFs that queues have given to callers other than routines.
var queueEnds atomic.Uint64

// noteQueueEnd returns err. If that is io.EOF, its caller may return it in turn; any other is a failure, as when a peer has hung up.
func noteQueueEnd(err error) error {
	switch r, inRoutine := goroutine.Mine().Running().(*routine); {
	case err != io.EOF: //nolint:errorlint // it is the queue's own
	case inRoutine:
		r.metEnd = true
	default:
		queueEnds.Add(1)
	}
	return err
}

// failureOf returns the error of a function, or nil if that only passes on the end of a queue, or the cause that somebody gave
// for canceling ctx.
func failureOf(ctx context.Context, err error, metEnd bool) error {
	if err == nil || metEnd && err == io.EOF || //nolint:errorlint // a wrapped one is not a clean end
		errors.Is(ctx.Err(), context.Canceled) && errors.Is(context.Cause(ctx), err) {
		return nil
	}
	return err
}

var joinType = reflect.TypeOf(errors.Join(io.EOF))

// isOnly reports whether err is a cancellation of the given kind, and no failure has been joined to it.
func isOnly(err, canceled error) bool {
	for part := err; part != nil; part = errors.Unwrap(part) {
		if joined, ok := part.(interface{ Unwrap() []error }); ok && reflect.TypeOf(part) == joinType {
			return errors.Is(err, canceled) && !slices.ContainsFunc(joined.Unwrap(), func(one error) bool { return !isOnly(one, context.Canceled) })
		}
	}
	return errors.Is(err, canceled)
}

func (e *Executor) watchFailure(f unseen.Future, work func() string, err error) {
	_, panicked := err.(*promise.PanicError) //nolint:errorlint // it has been reported; one that is wrapped was another's
	if panicked || isOnly(err, promise.ErrCanceled) || e.dropping.Load() && errors.Is(err, ErrShutdown) {
		return
	}
	e.failures.Add(f, func() {
		name := work()
		e.logLimited(slog.LevelError, name, "eddy: work failed, and nobody has looked at its future", "work", name, "error", err)
	})
}

func (e *Executor) logLimited(level slog.Level, kind, message string, args ...any) {
	if args, ok := e.logLimits.Admit(kind, e.seams.Host.Steady(), args...); ok {
		e.Logger().Log(context.Background(), level, message, args...)
	}
}

// endLog reports what the log has yet to say.
func (e *Executor) endLog() {
	e.failures.Flush()
	if n := e.logLimits.TakeLeftOut(); n > 0 {
		e.Logger().Warn("eddy: lines like earlier ones were left out of the log", "left_out", n)
	}
}
