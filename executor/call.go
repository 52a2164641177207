package executor

import (
	"log/slog"

	"github.com/eddy/eddy/internal/core/goroutine"
	"github.com/eddy/eddy/internal/core/trap"
	"github.com/eddy/eddy/promise"
)

// call runs a user's callback on the executor's goroutine. If the callback does not return, that is reported and
// passed to failed. After a Goexit, call does not return either, and serve starts another goroutine.
func (e *Executor) call(fn func(), failed func(error)) {
	e.noteActivity()
	if observer := e.seams.Observer; observer != nil {
		observer.Begin()
		defer observer.End()
	}
	if e.current == nil && !e.calling { // nested callbacks stall as one
		e.showLife()
		e.calling = true
		defer func() { e.calling = false }()
	}
	e.protect(fn, failed)
}

// callAside is call for a callback that is no activity.
func (e *Executor) callAside(fn func(), failed func(error)) {
	active := e.active
	e.aside.Store(!active)
	defer e.aside.Store(false)
	e.call(fn, failed)
	e.active = active || e.leftover()
}

// run is call for a task, but leaves a panic to guard, since a deferred call for each would cost as much as a short
// task. It leaves it to the next run, or to guard, to count t as ended.
func (e *Executor) run(t task) {
	fn, plain := t.(executed) // the most common kind, which is worth sparing two indirect calls
	switch {
	case !plain && !t.Counted():
		e.meters.tasks.end()
	case e.dropping.Load():
		e.meters.dropped.Add(1)
		t.Fail(ErrShutdown)
		return
	default:
		e.meters.tasks.begin()
	}
	e.noteActivity()
	e.showLife()
	observer := e.seams.Observer
	if observer != nil {
		observer.Begin()
	}
	e.current = t
	if plain {
		fn()
	} else if r := runOrPrepare(t); r != nil {
		number := r.enter()
		r.leave(r.stack.Resume(), number)
	}
	e.current = nil
	if observer != nil {
		observer.End()
	}
}

// runOrPrepare runs t, or returns the routine that it is to resume. After a switch of stacks the processor mispredicts every
// return, so the switch is made from as few frames as can be.
func runOrPrepare(t task) *routine {
	switch t := t.(type) {
	case *routine:
		if t.due() {
			return t
		}
	case *routineStart:
		if r := (*routine)(t); r.open() {
			return r
		}
	default:
		t.Run()
	}
	return nil
}

// guard calls a phase that runs tasks, and again after each of them that panics.
func (e *Executor) guard(phase func()) {
	for again := true; again; {
		again = false
		trap.Run(phase, func(err *promise.PanicError) {
			again = true
			e.failCurrent(err)
		})
	}
	e.meters.tasks.end()
}

func (e *Executor) failCurrent(err *promise.PanicError) {
	t := e.current
	if e.current = nil; t == nil {
		if err.Value != nil {
			panic(err) // the library's own
		}
		return // a simulation is ending the goroutine between two tasks
	}
	if observer := e.seams.Observer; observer != nil {
		defer observer.End()
	}
	defer func() { // even if OnPanic ends the goroutine
		e.meters.tasks.end()
		t.Fail(err)
	}()
	if traced, ok := t.(tracedTask); ok {
		t = traced.task
	}
	if c, ok := t.(culprit); ok {
		c.blame(err)
	}
	e.report(err)
}

// A culprit is a task, or the body of a routine, that belongs to an actor.
type culprit interface {
	// blame puts the actor's name in a fault that is about to be reported.
	blame(fault *promise.PanicError)
}

// callOrphan lets a listener block no more than it could have on the executor: what it waits for may be queued behind it.
func (e *Executor) callOrphan(listener func()) {
	goroutine.Enter(new(goroutine.Local))
	defer goroutine.Leave()
	e.protect(listener, func(error) {})
}

func (e *Executor) protect(fn func(), failed func(error)) {
	trap.Run(fn, func(err *promise.PanicError) {
		defer failed(err) // even if OnPanic ends the goroutine
		e.report(err)
	})
}

func (e *Executor) report(err *promise.PanicError) {
	if e.routines.halted {
		return
	}
	if e.meters.panics.Add(1); e.exiting != "" {
		err.Actor, e.exiting = e.exiting, ""
	}
	if e.cfg.OnPanic == nil {
		e.logPanic("eddy: a callback did not return", err)
		return
	}
	trap.Run(func() { e.cfg.OnPanic(err) }, func(second *promise.PanicError) {
		e.logPanic("eddy: a callback did not return", err)
		e.logPanic("eddy: OnPanic did not return either", second)
	})
}

func (e *Executor) logPanic(message string, err *promise.PanicError) {
	e.logLimited(slog.LevelError, message, message, "error", err, "stack", string(err.Stack))
}
