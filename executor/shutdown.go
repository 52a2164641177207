package executor

import (
	"context"
	"errors"
	"time"

	"github.com/eddy/eddy/internal/core/graceful"
	"github.com/eddy/eddy/internal/core/seam"
	"github.com/eddy/eddy/promise"
)

// shutdown is an executor's way from Running to Closed. The executor's mu guards it.
type shutdown struct {
	hooks      []task
	drains     []*drain // each will close the executor when its terms are met
	stage      seam.Stage
	holds      int       // open channels
	lastActive time.Time // kept only while ShuttingDown
	timedOut   bool
	abandoned  int
	released   bool // Closed, and its timers and functions have been failed
}

// ShutdownGracefully begins to shut down, and returns [Executor.Terminated]. It never blocks.
//
// Hooks are queued and repeating timers end; tasks and one-shot timers go on as usual. The executor closes once it
// has nothing queued and nothing has run for the quiet period, counted from this call or the last activity,
// whichever is later. Failing that, it closes at the timeout, however busy it is. A function started by [Go] is
// activity until it returns; a pending timer is not.
//
// A later call can shorten the wait, but never lengthen it. A negative duration, or a timeout shorter than the
// quiet period, gives a failed future and changes nothing.
func (e *Executor) ShutdownGracefully(quiet, timeout time.Duration) *promise.Future[Report] {
	if err := ShutdownTogether(quiet, timeout, e); err != nil {
		return promise.Rejected[Report](e, err)
	}
	return e.Terminated()
}

// Shutdown shuts down with no quiet period, and blocks until the executor has terminated. If ctx ends first, the
// executor closes as at a timeout, and Shutdown returns ctx's error. On any executor's goroutine it begins the
// shutdown, with ctx's deadline as the timeout, and returns [promise.ErrWouldBlock].
func (e *Executor) Shutdown(ctx context.Context) error {
	return graceful.Shutdown(ctx, e.ShutdownGracefully)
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
	if hook == nil {
		return errors.New("executor: hook is nil")
	}
	t := e.trace(seam.Task, dispatched(hook))
	e.mu.Lock()
	defer e.mu.Unlock()
	switch e.State() {
	case NotStarted, Running:
		e.shutdown.hooks = append(e.shutdown.hooks, t)
	case ShuttingDown:
		e.push(t)
	default:
		return ErrShutdown
	}
	return nil
}

// beginShutdown puts e under d's terms.
func (e *Executor) beginShutdown(d *drain) {
	e.mu.Lock()
	e.shutdown.join(d) // even if closed: d waits for its last tasks, and must hear when they are done
	first := e.State() < ShuttingDown
	if first {
		e.state.Store(int32(ShuttingDown))
		e.advance(seam.Draining)
		for _, hook := range e.shutdown.hooks {
			e.push(hook)
		}
		e.shutdown.hooks = nil
	}
	e.mu.Unlock()
	if first {
		e.timers.Fail(ErrShutdown, true)
	}
}

// advance moves on to stage, unless e is past it. The caller holds mu.
func (e *Executor) advance(stage seam.Stage) {
	if stage > e.shutdown.stage {
		e.shutdown.stage = stage
		if e.started {
			e.signal()
		}
	}
}

// idle reports whether e has nothing queued, running or due. The caller holds mu.
func (e *Executor) idle() bool {
	if e.State() == Terminated {
		return true
	}
	// Timers come before working: a turn sets working, and then takes the due timers from the heap.
	if e.timers.Deadline() <= e.seams.Host.Elapsed() {
		e.signal() // so that a turn follows, and another check, even if the timer is canceled
		return false
	}
	return e.incoming.len == 0 && !e.working.Load() && e.functions.Front() == nil
}

// checkShutdown ends a turn, and returns the phase that follows.
//
// A drain looks at working after it has set the state; this looks at the state after it has cleared working.
// So a drain that found the executor busy is always checked again.
func (e *Executor) checkShutdown() phase {
	if e.active {
		if e.State() >= ShuttingDown {
			e.noteActivity()
		}
		e.active = e.leftover()
		e.working.Store(e.active)
	}
	if e.State() < ShuttingDown {
		return waiting
	}
	e.checkDrains()

	e.mu.Lock()
	stage, released, queued := e.shutdown.stage, e.shutdown.released, e.incoming.len
	e.mu.Unlock()
	if stage > e.stage && e.seams.IO != nil {
		e.stage = stage
		e.seams.IO.Shutdown(stage)
	}
	if released && !e.leftover() && e.closing.over(queued) {
		return finished
	}
	return waiting
}

func (e *Executor) noteActivity() {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.shutdown.lastActive = e.Now()
}

func (e *Executor) checkDrains() {
	e.mu.Lock()
	drains := e.shutdown.drains // only ever appended to
	e.mu.Unlock()
	for _, d := range drains {
		d.check()
	}
}
