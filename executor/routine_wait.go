package executor

import (
	"context"
	"fmt"
	"runtime"
	"sync/atomic"

	"github.com/eddy/eddy/internal/core/cause"
	"github.com/eddy/eddy/internal/core/goroutine"
	"github.com/eddy/eddy/internal/core/list"
	"github.com/eddy/eddy/internal/core/seam"
	"github.com/eddy/eddy/internal/core/site"
	"github.com/eddy/eddy/promise"
)

var errCalledFromC = fmt.Errorf("executor: a routine cannot wait inside a callback from C: %w", promise.ErrWouldBlock)

// Context implements [goroutine.Routine].
func (r *routine) Context() context.Context { return r.ctx }

// Node implements [goroutine.Routine].
func (r *routine) Node() *list.Node[goroutine.Waker] { return &r.stack.waiter }

// Wake implements [goroutine.Routine].
func (r *routine) Wake() {
	if !r.queued.Swap(true) {
		if t := r.trace.Load(); t != nil {
			t.waking.Store(new(r.e.seams.Tracer.Trace(seam.Wake, nil)))
		}
		r.e.dispatch(r)
	}
}

// Suspend implements [goroutine.Routine].
func (r *routine) Suspend(ctx context.Context) error {
	if r.e.routines.aborting.Load() {
		r.NoteFailure()
		return ErrShutdown
	}
	if err := cause.Of(ctx); err != nil {
		return err
	}
	if r.awaiting.doomed.Load() {
		return promise.ErrDeadlock
	}
	if !r.beforeSuspend(ctx) { // suspend, without its frame; see runOrPrepare
		return errCalledFromC
	}
	r.stack.Suspend()
	r.afterSuspend()
	return nil
}

// suspend is Suspend for a wait that must not fail.
func (r *routine) suspend(ctx context.Context) error {
	if !r.beforeSuspend(ctx) {
		return errCalledFromC
	}
	r.stack.Suspend()
	r.afterSuspend()
	return nil
}

func (r *routine) beforeSuspend(ctx context.Context) (possible bool) {
	if goroutine.CalledFromC() { // the runtime has locked the thread once more, and would end the process at the switch
		return false
	}
	if r.stack.upstream != nil || ctx != r.ctx {
		r.stack.waitCtx = ctx
	}
	if tracer := r.e.seams.Tracer; tracer != nil {
		r.trace.Store(traceWait(tracer))
	}
	return true
}

func (r *routine) afterSuspend() {
	if r.e.routines.probe != nil {
		r.answerProbes()
	}
	if r.e.routines.aborting.Load() {
		if r.e.routines.halted { // only its deferred calls may run
			r.unwinding = true
			runtime.Goexit()
		}
		r.abandonInWait()
	}
}

// maxFailures is how many waits may fail after a shutdown has given up on a routine, before it is ended by force.
// Deferred calls then get as many again, and each is ended in turn if it keeps waiting.
const maxFailures = 1000

// NoteFailure implements [goroutine.Routine].
func (r *routine) NoteFailure() {
	if !r.e.routines.aborting.Load() {
		return
	}
	r.abandonInWait()
	if r.failures++; r.failures > maxFailures {
		if r.spared {
			r.abandon("routine waiting at " + site.Caller())
		}
		r.failures, r.unwinding = 0, true
		runtime.Goexit() // unlike a panic, it cannot be recovered
	}
}

// abandonInWait runs in the routine, whose stack says where it was waiting.
func (r *routine) abandonInWait() {
	switch {
	case r.abandoned:
	case r.account.idle: // what it waits for is counted, if anything
		r.abandon("")
	default:
		r.abandon("routine waiting at " + site.Caller())
	}
}

func (r *routine) abandon(what string) {
	r.own.Cancel(ErrShutdown)
	r.e.mu.Lock()
	defer r.e.mu.Unlock()
	r.abandoned, r.spared = true, what == ""
	r.e.noteCutLocked(&r.account, what)
}

// SetIdle implements [goroutine.Routine].
func (r *routine) SetIdle(idle bool) {
	r.e.mu.Lock()
	r.e.account.setIdle(&r.account, idle)
	r.e.mu.Unlock()
}

// Rests implements [goroutine.Routine].
func (r *routine) Rests() bool { return r.rests(0) }

// maxNesting ends the walk for a routine that waits for its own scope.
const maxNesting = 100

func (r *routine) rests(depth int) bool {
	r.e.mu.Lock()
	idle, scope := r.account.idle, r.restsOn
	r.e.mu.Unlock()
	return idle && !r.queued.Load() && (scope == nil || depth < maxNesting && scope.rests(depth+1))
}

// restOn is SetIdle for a wait for the members of a scope, which hold the shutdown themselves. nil undoes it.
func (r *routine) restOn(scope *Scope) {
	r.e.mu.Lock()
	defer r.e.mu.Unlock()
	r.restsOn = scope
	r.e.account.setIdle(&r.account, scope != nil)
}

// A waitTrace tells a simulation at which line a routine waits, and for how long that holds.
type waitTrace struct {
	over    atomic.Bool
	running func()
	waking  atomic.Pointer[func()] // tells which step ended the wait
}

func traceWait(tracer seam.Tracer) *waitTrace {
	t := new(waitTrace)
	t.running = tracer.Trace(seam.Routine, func() bool { return !t.over.Load() })
	return t
}

func (t *waitTrace) resumed() {
	t.over.Store(true)
	t.running()
	if waking := t.waking.Load(); waking != nil {
		(*waking)()
	}
}
