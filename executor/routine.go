package executor

import (
	"context"
	"sync/atomic"

	"github.com/eddy/eddy/internal/core/seam"
	"github.com/eddy/eddy/promise"
)

// A routine is a coroutine that the executor's goroutine resumes, each time as one task. Only that goroutine and the
// coroutine use it, except as noted.
//
// The coroutine has a small stack, which only grows. So what needs a deep one, such as watching a context, is left
// to the executor's goroutine.
type routine struct {
	e       *Executor
	body    body
	account workEntry // is open until its end
	restsOn *Scope    // or nil; guarded by the executor's mu

	ctx context.Context // the parent until it starts
	own seam.Cancelable // is ctx from then on

	stack  *stack      // from its start to its end
	queued atomic.Bool // a resumption is in the queue; any goroutine may set it

	trace    atomic.Pointer[waitTrace] // of the current wait, in a simulation
	awaiting awaiting                  // any goroutine may use it

	// For a dump.
	serves backlogged // or nil

	abandoned   bool  // a shutdown has given up on it; written under the executor's mu
	spared      bool  // but has not counted it, since it was idle
	failures    int32 // waits that have failed since
	interrupted bool  // its future has been canceled; guarded by that's lock
	metEnd      bool  // a queue has given it io.EOF
	unwinding   bool  // it is being ended with Goexit
	fault       *promise.PanicError
}

// A body is what a routine runs.
type body interface {
	// begin reports whether the body is still wanted.
	begin() bool
	call()
	// function names what it calls. Any goroutine may ask, until complete is called.
	function() string
	// complete is the last call. fault is nil if call returned.
	complete(fault error)
}

func (r *routine) init(e *Executor, parent context.Context, b body) { //nolint:revive // the receiver's context
	r.e, r.ctx, r.body, r.account.work = e, parent, b, r
}

// dispatch starts r by way of a task that no bound counts, unless the shutdown has reached the given stage.
func (r *routine) dispatch(tooLate seam.Stage) bool {
	if !r.e.open(&r.account, tooLate) {
		return false
	}
	r.e.Dispatch(r.run)
	return true
}

func (r *routine) describe() string {
	if r.abandoned { // it has been counted
		return ""
	}
	return "routine " + r.body.function()
}

// giveUp has the routine find out for itself, since only its own stack says where it was waiting.
func (r *routine) giveUp() bool {
	if !r.e.routines.halted {
		r.Wake()
	}
	for r.e.routines.halted && r.stack != nil {
		r.resume()
	}
	return false
}

// A routineStart is a routine as the task that starts it.
type routineStart routine

func (*routineStart) Counted() bool { return true }
func (s *routineStart) Run()        { (*routine)(s).start() }

func (s *routineStart) Fail(err error) {
	if s.own == nil { // otherwise it has started, and it is OnPanic that did not return
		s.body.complete(err)
	}
}

// As a task, a routine is its own resumption.
func (*routine) Counted() bool { return false }
func (*routine) Fail(error)    {}

// start is for one of the executor's own tasks.
func (r *routine) start() {
	if r.open() {
		r.resume()
	}
}

func (r *routine) open() bool {
	r.e.openSince(&r.account, seam.Terminated, r.e.roughNow())
	return r.prepare()
}

func (r *routine) run() {
	if r.prepare() {
		r.resume()
	}
}

// prepare gives r a context and a stack, unless it is no longer wanted.
func (r *routine) prepare() bool {
	e := r.e
	parent := r.ctx
	r.own = e.seams.Host.WithCancel(r.ctx)
	r.ctx = r.own
	if !r.body.begin() {
		r.awaiting.end()
		r.endContext()
		e.settle(&r.account)
		r.body.complete(promise.ErrCanceled)
		return false
	}
	if e.routines.aborting.Load() {
		r.own.Cancel(ErrShutdown)
	}
	e.addRoutine()
	r.stack = e.takeStack()
	r.stack.routine, r.stack.waiter.Value, r.stack.upstream, r.stack.labels = r, r, parent, e.labelsFor(parent)
	return true
}

// Run resumes the routine, unless it has ended. So one that comes late, even after termination, does nothing.
func (r *routine) Run() {
	if r.due() {
		r.resume()
	}
}

// due comes before a resumption that was queued, and reports whether there is anything to resume.
func (r *routine) due() bool {
	r.queued.Store(false)
	if r.stack == nil {
		return false
	}
	if t := r.trace.Load(); t != nil {
		r.trace.Store(nil)
		t.resumed()
	}
	return true
}

func (r *routine) resume() {
	number := r.enter()
	r.leave(r.stack.Resume(), number)
}

// enter comes before the switch to r's stack, and returns the executor's number for leave.
func (r *routine) enter() (number uint64) {
	e, s := r.e, r.stack
	if e.guest.Load() != uint64(s.id) {
		e.guest.Store(uint64(s.id))
	}
	if number = e.number.Load(); number != s.creator {
		e.number.Store(s.creator)
	}
	e.local.Routine, s.streak = r, 0
	return number
}

func (r *routine) leave(alive bool, number uint64) {
	e, s := r.e, r.stack
	e.local.Routine = nil
	if number != s.creator {
		e.number.Store(number)
	}
	if alive && s.routine != nil {
		s.waitingSince = e.roughNow()
		if s.waitCtx != nil {
			r.watch()
		}
		return
	}
	e.unwatch(s)
	s.waiter.Value, s.upstream = nil, nil
	if alive {
		e.keepStack(s)
	}
	r.finish()
}

func (r *routine) finish() {
	r.stack, r.serves = nil, nil
	if r.unwinding {
		r.EndAwait()
	}
	r.awaiting.end()
	r.e.routines.count.Add(-1)
	r.e.settle(&r.account)
	var fault error
	defer func() { // even if OnPanic ends the goroutine
		r.body.complete(fault)
		r.endContext()
	}()
	switch {
	case r.fault == nil:
	case r.unwinding && r.fault.Value == nil:
		fault = ErrShutdown
	default:
		fault = r.fault
		if c, ok := r.body.(culprit); ok {
			c.blame(r.fault)
		}
		r.e.report(r.fault)
	}
}

// endContext lets go of the context too. The future is in the same allocation, and must not keep the parent alive.
func (r *routine) endContext() {
	r.own.Cancel(nil)
	r.ctx, r.own = context.Background(), noContext
}

// noContext is that of a routine that has ended.
var noContext = &spent{context.Background()}

type spent struct{ context.Context }

func (*spent) Cancel(error)                {}
func (s *spent) Upstream() context.Context { return s }
