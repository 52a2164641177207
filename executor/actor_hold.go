package executor

import (
	"context"
	"fmt"
	"time"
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
	tasks   tray
	since   time.Duration
	busy    business
	next    letter // was passed back, and has yet to start; or nil
	release func() // of the executor, while the actor is busy with no routine; or nil
}

// A business is what an actor is busy with.
type business uint8

const (
	withNothing business = iota
	withMessage
	withInit
	withHook
	withPause // no routine
)

func (a *Actor[S]) busy() bool { return a.held != nil && a.held.busy != withNothing }

// engaged reports whether something of the actor's is running or about to, and so is going to call advance.
func (a *Actor[S]) engaged() bool {
	return a.held != nil && (a.held.busy != withNothing || a.held.next != nil)
}

func (a *Actor[S]) hold() *held {
	if a.held == nil {
		a.held = &held{since: a.core().roughNow()}
	}
	return a.held
}

func (a *Actor[S]) backlog() (messages int, since time.Duration) {
	return a.mailbox.len(), a.held.since
}

// occupy makes the actor busy. w is nil for a pause.
func (a *Actor[S]) occupy(w *errand, with business) {
	h := a.hold()
	h.busy = with
	if w != nil {
		w.serve(a)
		a.holder.Store(w)
	} else {
		h.release = a.core().hold()
	}
	a.keeper.occupied()
}

// vacate undoes occupy. A call of advance must follow.
func (a *Actor[S]) vacate() {
	h := a.held
	h.busy = withNothing
	a.holder.Store(nil)
	if release := h.release; release != nil {
		h.release = nil
		release()
	}
}

// needsLoad reports whether no message can run until a routine has made the state.
func (a *Actor[S]) needsLoad() bool { return !a.ready && a.init == nil && a.stage == actorAlive }

// admits reports whether t may start now.
func (a *Actor[S]) admits(t letter) bool {
	return (a.held == nil || a.held.next == t) && !a.needsLoad()
}

// enter is the first step of a message. If it returns false, t has been set aside.
func (a *Actor[S]) enter(t letter) bool {
	if a.admits(t) {
		a.arrived(t)
		return true
	}
	a.hold().tasks.push(t)
	a.advance()
	return false
}

// arrived notes that t is starting, or was dropped.
func (a *Actor[S]) arrived(t letter) {
	if a.held != nil && a.held.next == t {
		a.held.next = nil
	}
}

// advance does whatever the actor is due for. It is called on the executor after anything that may have changed that,
// and to call it again is harmless.
func (a *Actor[S]) advance() {
	if a.watched && !a.engaged() {
		a.keeper.between()
	}
	switch h := a.held; {
	case h == nil:
	case a.engaged():
		if h.busy == withInit && a.unwanted() {
			a.holder.Load().interrupt(errUnwanted)
		}
		return
	case h.tasks.len() == 0, a.needsLoad() && a.unwanted(): // no message is among them then
		a.held = nil
	case a.needsLoad():
		a.load()
		return
	default:
		h.next = h.tasks.pop()
		a.core().runNext(h.next)
		return
	}
	if a.mailbox.drained() {
		a.endIfDone()
	}
}

var errUnwanted = fmt.Errorf("%w, and no message waits for its state", ErrActorStopped)

// unwanted reports whether the actor is stopping, and has no message left.
func (a *Actor[S]) unwanted() bool {
	if !a.mailbox.drained() {
		return false
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.posted == 0
}

// work makes the actor busy with fn, as a routine, and then calls done.
func (a *Actor[S]) work(with business, why StopReason, fn func(context.Context) error, done func(error)) {
	w, queue := a.core().newErrand(reasonContexts[why], a.name, fn, func(err error) {
		a.vacate()
		done(err)
		a.advance()
	})
	a.occupy(w, with)
	queue()
}

// An interlude is a task that has its turn among the messages, but is none, and needs no state.
type interlude[S any] struct {
	actor *Actor[S]
	fn    func()
}

func (*interlude[S]) Counted() bool { return false }
func (*interlude[S]) Fail(error)    {}

func (i *interlude[S]) Run() {
	a := i.actor
	if a.held != nil && a.held.next != letter(i) {
		a.held.tasks.push(i)
		return
	}
	a.arrived(i)
	defer a.advance()
	i.fn()
}
