package executor

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/eddy/eddy/internal/core/graceful"
	"github.com/eddy/eddy/internal/core/seam"
	"github.com/eddy/eddy/promise"
)

// ShutdownGracefully begins to shut down, and returns [Executor.Terminated]. It never blocks.
//
// Hooks are queued and repeating timers end; tasks and one-shot timers go on as usual. The executor closes once it
// has nothing queued and nothing has run for the quiet period, counted from this call or the last activity,
// whichever is later. Failing that, it closes at the timeout, however busy it is. A routine and a function started
// by [Go] are activity until they return, and a hold until it is released; a pending timer is not.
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
// executor closes as at a timeout, and Shutdown returns ctx's error. It suspends a routine of another
// executor. In its own routines, which it would wait for, and in any executor's other callbacks, it begins the
// shutdown, with ctx's deadline as the timeout, and returns [promise.ErrWouldBlock].
func (e *Executor) Shutdown(ctx context.Context) error {
	return graceful.Shutdown(ctx, e.InLoop, e.ShutdownGracefully)
}

// ShutdownNow closes the executor at once and drops the tasks that have not started: their futures fail with
// [ErrShutdown] when the running callback returns, and [Report.Dropped] counts them. Listeners and hooks still run.
// It never blocks, and returns [Executor.Terminated].
func (e *Executor) ShutdownNow() *promise.Future[Report] {
	e.dropping.Store(true)
	return e.ShutdownGracefully(0, 0)
}

// Terminated returns the future that completes when the executor has terminated. It cannot be canceled.
// Its listeners run on a goroutine started on demand, since the executor's own is gone.
func (e *Executor) Terminated() *promise.Future[Report] { return e.terminated.Future() }

// OnShutdown adds a hook, to be queued on the executor when its shutdown begins, or now if it has begun.
// Hooks run once each, in the order added. Once the executor is [Closed], OnShutdown returns [ErrShutdown].
func (e *Executor) OnShutdown(hook func()) error {
	return e.addHook(&e.shutdown.hooks, seam.Draining, hook)
}

// OnQuiet adds a hook for the moment at which a shutdown finds all quiet, in the whole group if there is one: the last
// tasks and routines have run, and connections are still open. Use it to flush what they produced. The shutdown waits
// for what the hook starts, and then for another quiet period. If the timeout comes first, the hook runs then, when it
// can start nothing more.
//
// Hooks run once each, in the order added. Once the executor is [Closed], OnQuiet returns [ErrShutdown].
func (e *Executor) OnQuiet(hook func()) error {
	return e.addHook(&e.shutdown.quietHooks, seam.Aborting, hook)
}

// addHook adds hook to a list, or queues it if the shutdown has reached the last stage that empties the list.
func (e *Executor) addHook(hooks *[]task, last seam.Stage, hook func()) error {
	if hook == nil {
		return errors.New("executor: hook is nil")
	}
	t := e.trace(seam.Task, dispatched(hook))
	e.mu.Lock()
	defer e.mu.Unlock()
	switch stage := e.shutdown.stage; {
	case stage >= seam.Closed:
		return ErrShutdown
	case stage >= last:
		e.pushLocked(t)
	default:
		*hooks = append(*hooks, t)
	}
	return nil
}
