package executor

import (
	"context"

	"github.com/eddy/eddy/internal/core/seam"
)

// This file is how an actor makes its messages wait while the executor's other work goes on.
//
//	        occupy          vacate              none is left
//	open ----------> busy ---------> passing ------------------> open
//	                   ^----------------'
//	                        occupy
//
// An open actor runs each message that the executor brings it. A busy one, which has a routine or a back-off, sets them
// aside. Afterwards it passes them back to the front of the executor's queue, one at a time, since each may make it busy
// again. Until the last has gone it sets new ones aside too, which keeps the order. A message that is set aside has not
// started: it still counts toward the bounds, and ShutdownNow drops it.

// held is the state of an actor that is not open.
type held struct {
	tasks   fifo
	busy    bool
	next    task       // was passed back, and has yet to start; or nil
	waiting *workEntry // while it is busy with no routine; or nil
}

func (a *Actor[S]) busy() bool { return a.held != nil && a.held.busy }

func (a *Actor[S]) hold() *held {
	if a.held == nil {
		a.held = new(held)
	}
	return a.held
}

// occupy makes the actor busy with r, which may be nil.
func (a *Actor[S]) occupy(r *routine) {
	h := a.hold()
	h.busy = true
	if r != nil {
		r.markAwaited()
		a.holder.Store(r)
	} else {
		h.waiting = &workEntry{work: unnamed}
		a.e.open(h.waiting, seam.Terminated)
	}
	if a.entry != nil {
		a.entry.occupied()
	}
}

// vacate undoes occupy. A call of advance must follow.
func (a *Actor[S]) vacate() {
	a.held.busy = false
	a.holder.Store(nil)
	if w := a.held.waiting; w != nil {
		a.held.waiting = nil
		a.e.settle(w)
	}
}

// needsLoad reports whether no message can run until a routine has made the state.
func (a *Actor[S]) needsLoad() bool { return !a.ready && a.init == nil && a.stage == actorAlive }

// admits reports whether t may start now.
func (a *Actor[S]) admits(t task) bool { return (a.held == nil || a.held.next == t) && !a.needsLoad() }

// enter is the first step of a message. If it returns false, t has been set aside.
func (a *Actor[S]) enter(t task) bool {
	if a.admits(t) {
		a.arrived(t)
		return true
	}
	a.hold().tasks.push(t)
	a.advance()
	return false
}

// arrived notes that t is starting, or was dropped.
func (a *Actor[S]) arrived(t task) {
	if a.held != nil && a.held.next == t {
		a.held.next = nil
	}
}

// advance does whatever the actor is due for. It is called on the executor after anything that may have changed that,
// and to call it again is harmless.
func (a *Actor[S]) advance() {
	switch h := a.held; {
	case h == nil:
	case h.busy || h.next != nil:
		return
	case h.tasks.len == 0:
		a.held = nil
	case a.needsLoad():
		a.load()
		return
	default:
		h.next = h.tasks.pop()
		a.e.runNext(h.next)
	}
	if a.held == nil && a.mailbox.drained() {
		a.endIfDone()
		return
	}
	if a.entry != nil {
		a.entry.rested()
	}
}

// work makes the actor busy with fn, as a routine, and then calls done.
func (a *Actor[S]) work(fn func(context.Context) error, done func(error)) {
	c := a.e.newChore(context.Background(), a.name, fn, func(err error) {
		a.vacate()
		done(err)
		a.advance()
	})
	a.occupy(&c.routine)
	c.queue()
}
