package executor

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/eddy/eddy/internal/core/graceful"
	"github.com/eddy/eddy/promise"
)

// ShutdownGracefully begins to shut down, and returns [Executor.Terminated]. It never blocks.
//
// Hooks are queued and repeating timers end; tasks and one-shot timers go on as usual. The executor closes once it
// has nothing queued and nothing has run for the quiet period, counted from this call or the last activity,
// whichever is later. Failing that, it closes at the timeout, however busy it is. A routine and a function started
// by [Go] are activity until they return, a hold until it is released, and a [scheduled.Sleep] or the like while something
// waits for it; any other timer is not. The hooks of [Executor.OnStop] run before it closes.
//
// If anything was cut short, the future fails with [ErrCutShort], and still has the report. With a timeout of zero, what
// is cut is only counted.
//
// A later call can shorten the wait, but never lengthen it. A negative duration, or a timeout shorter than the
// quiet period, gives a failed future and changes nothing.
func (e *Executor) ShutdownGracefully(quiet, timeout time.Duration) *promise.Future[Report] {
	if err := ShutdownTogether(quiet, timeout, e); err != nil {
		return promise.Rejected[Report](e, err)
	}
	return e.Terminated()
}

// ShutdownTogether is [Executor.ShutdownGracefully] for executors that hand work to each other. They close at the
// same instant, when all of them are quiet, so that work which hops between them is not cut off. It is how a
// group shuts down. Watch each executor's [Executor.Terminated] for the outcome.
func ShutdownTogether(quiet, timeout time.Duration, executors ...*Executor) error {
	if err := graceful.Check(quiet, timeout); err != nil {
		return err
	}
	if i := slices.Index(executors, nil); i >= 0 {
		return fmt.Errorf("executor: executors[%d] is nil", i)
	}
	if len(executors) == 0 {
		return nil
	}
	coordinatorOf(executors).begin(quiet, timeout)
	return nil
}

// Shutdown shuts down with no quiet period, and blocks until the executor has terminated. If ctx ends first, the
// executor closes as at a timeout, and Shutdown returns ctx's error, along with [ErrCutShort] if any work is
// unfinished. It suspends a routine of another executor.
// In its own routines, which it would wait for, and in any executor's other callbacks, it begins the
// shutdown, with ctx's deadline as the timeout, and returns [promise.ErrWouldBlock].
func (e *Executor) Shutdown(ctx context.Context) error {
	return graceful.Shutdown(ctx, e.InLoop, e.unfinished, e.ShutdownGracefully)
}

// ShutdownNow closes the executor at once and drops the tasks that have not started: their futures fail with
// [ErrShutdown] when the running callback returns, and [Report.Dropped] counts them. Listeners and hooks still run.
// It never blocks, and returns [Executor.Terminated], which what was cut fails only if a graceful shutdown had begun.
func (e *Executor) ShutdownNow() *promise.Future[Report] {
	e.dropping.Store(true)
	return e.ShutdownGracefully(0, 0)
}

// Terminated returns the future that completes when the executor has terminated. It cannot be canceled.
// Its listeners run on a goroutine started on demand, since the executor's own is gone.
func (e *Executor) Terminated() *promise.Future[Report] { return e.terminated.Future() }
