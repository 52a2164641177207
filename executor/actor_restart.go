package executor

import (
	"github.com/eddy/eddy/internal/core/trap"
	"github.com/eddy/eddy/promise"
)

// This file is how an actor gets its state, at first and after a panic.
//
// The message that finds no state calls init, and again after a panic, so that it keeps its place among the executor's
// tasks. If that does not help, the actor holds each message that the executor brings it, and a task of its own calls
// init once a turn. When init returns or the actor ends, the held messages go back to the front of the executor's
// queue, ahead of all later ones.

// maxTriesInPlace is how many calls of init may fail in a row before the actor gives way to other work.
const maxTriesInPlace = 8

// heldMessages wait for init to return. A Stop waits for them.
type heldMessages struct{ tasks []task }

func (h *heldMessages) add(t task) { h.tasks = append(h.tasks, t) }

// withState runs fn on the state, making that first if need be. A panic in init costs fn nothing unless it
// stops the actor. If withState returns false, fn has not run, and the caller must add its message to a.held.
func (a *Actor[S]) withState(fn func(*S)) bool {
	for !a.ready {
		switch {
		case a.held != nil:
			return false
		case a.restarts == 0 || a.tries >= maxTriesInPlace && a.stopping():
			a.makeState() // the last try, whose panic is the caller's
		case a.tries >= maxTriesInPlace:
			a.held = new(heldMessages)
			a.e.Dispatch(a.retryInit)
		default:
			var fault *promise.PanicError
			trap.Run(a.makeState, func(err *promise.PanicError) { fault = err })
			if fault != nil { // a panic: after a Goexit, the caller does this
				a.e.report(fault)
				a.crash(fault)
			}
		}
	}
	fn(a.state)
	return true
}

// retryInit is the task that calls init while messages are held. It is queued again only before a shutdown has
// begun, so its last run is on the executor, and so are the messages.
func (a *Actor[S]) retryInit() {
	defer func() {
		if !a.ready && !a.ended {
			a.e.Dispatch(a.retryInit)
			return
		}
		a.e.runNext(a.held.tasks)
		a.held = nil
	}()
	trap.Pass(a.makeState, func(err *promise.PanicError) { a.crash(err) })
}

func (a *Actor[S]) makeState() {
	a.tries = min(a.tries, maxTriesInPlace) + 1
	a.state = a.init(a)
	a.ready, a.tries = true, 0
}

// stopping reports whether Stop was called or a shutdown has begun. Once it is true, it stays so.
func (a *Actor[S]) stopping() bool { return a.refused() != nil || a.e.State() >= ShuttingDown }

// crash restarts or stops the actor after a panic.
func (a *Actor[S]) crash(fault error) {
	a.state, a.ready = nil, false
	last := a.restarts == 0 || a.tries > maxTriesInPlace && a.stopping()
	a.mu.Lock()
	a.cancelTimersLocked()
	if last {
		a.endLocked(fault)
	} else {
		a.restarts--
	}
	a.mu.Unlock()
	if a.held == nil {
		a.Post(func(*S) {}) // any message runs init first
	}
}
