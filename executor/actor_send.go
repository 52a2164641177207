package executor

import (
	"errors"
	"fmt"

	"github.com/eddy/eddy/internal/core/trap"
	"github.com/eddy/eddy/promise"
)

var errNilMsg = errors.New("executor: msg is nil")

// Tell queues msg. It is refused as Execute would be, when the mailbox is full, and once the actor is stopped.
// An accepted message runs unless a panic stops the actor first.
func (a *Actor[S]) Tell(msg func(*S)) error {
	if msg == nil {
		return errNilMsg
	}
	switch a.mailbox.enter(slotTicket, a.maxMailbox) {
	case slotTicket:
		a.slot = msg
		return a.send((*slotted[S])(a), slotTicket)
	case plainTicket:
		return a.send(&message[S]{actor: a, fn: msg}, plainTicket)
	default:
		return a.notAdmitted()
	}
}

// Ask is like [Actor.Tell], and returns a future for msg's result. A refusal or a panic fails the future, and so
// does the actor's stopping before msg could run. Canceling the future skips msg if it has not started.
func Ask[S, T any](a *Actor[S], msg func(*S) (T, error)) *promise.Future[T] {
	switch {
	case a == nil:
		return promise.Rejected[T](nil, errors.New("executor: the actor is nil"))
	case msg == nil:
		return promise.Rejected[T](a.listeners(), errNilMsg)
	}
	p := promise.New[T](a.listeners())
	if a.mailbox.enter(plainTicket, a.maxMailbox) == noTicket {
		p.Reject(a.notAdmitted())
		return p.Future()
	}
	err := a.send(&message[S]{actor: a, reply: p, fn: func(state *S) {
		if p.SetUncancelable() {
			p.Complete(msg(state))
		}
	}}, plainTicket)
	if err != nil {
		p.Reject(err)
	}
	return p.Future()
}

// Post queues a message that must not be refused, such as clean-up: no bound and no shutdown stands in its way, as
// with [Executor.Dispatch]. It returns false only if msg is nil, or the actor has finished stopping and so has no
// state left to clean up.
func (a *Actor[S]) Post(msg func(*S)) bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	if msg == nil || a.ended {
		return false
	}
	a.posted++
	a.e.Dispatch(func() { a.runPosted(msg) })
	return true
}

func (a *Actor[S]) runPosted(msg func(*S)) {
	held := false
	defer func() {
		if held {
			a.holdPosted(msg)
			return
		}
		a.mu.Lock()
		a.posted--
		a.mu.Unlock()
		a.finished()
	}()
	if !a.ended { // only this executor sets it
		trap.Pass(func() { held = !a.withState(msg) }, func(err *promise.PanicError) { a.crash(err) })
	}
}

func (a *Actor[S]) holdPosted(msg func(*S)) { a.held.add(dispatched(func() { a.runPosted(msg) })) }

// send queues a message that the mailbox has counted. It holds no lock, since the executor's policy may make it wait.
func (a *Actor[S]) send(m task, t ticket) error {
	return a.e.submit(m, func() { a.withdraw(t) })
}

func (a *Actor[S]) notAdmitted() error {
	if err := a.refused(); err != nil {
		return err
	}
	return fmt.Errorf("%w: the actor has ActorConfig.MaxMailbox (%d) messages waiting", ErrQueueFull, a.maxMailbox)
}

// withdraw takes back a message that the executor refused.
func (a *Actor[S]) withdraw(t ticket) {
	if t == slotTicket {
		a.slot = nil
	}
	if a.mailbox.leave(t); a.mailbox.drained() {
		a.e.Dispatch(a.finished) // a Stop may be waiting for this message alone, and only the executor may end the actor
	}
}
