package executor

import (
	"errors"
	"fmt"

	"github.com/eddy/eddy/internal/core/waits"
	"github.com/eddy/eddy/promise"
)

var errNilMsg = errors.New("executor: msg is nil")

// An address leads to an actor: it is one, or a key in a directory.
type address[S any] interface {
	// listeners returns where the futures of its messages run their listeners.
	listeners() promise.Executor
	// reserve counts a message in the mailbox of the actor that is to get it.
	reserve(wanted ticket) (*Actor[S], ticket, error)
}

func (a *Actor[S]) reserve(wanted ticket) (*Actor[S], ticket, error) {
	if a.rationed {
		if err := a.keeper.admit(); err != nil {
			return nil, noTicket, err
		}
	}
	t := a.mailbox.enter(wanted, a.maxMailbox)
	if t != noTicket {
		return a, t, nil
	}
	if a.rationed {
		a.keeper.dismiss()
	}
	if a.stoppedEarly() {
		a.core().noteLateMessage(a.name())
	}
	return nil, t, a.notAdmitted()
}

// leaveMailbox reports whether it has drained the mailbox.
func (a *Actor[S]) leaveMailbox(t ticket) bool {
	if a.rationed {
		a.keeper.dismiss()
	}
	return a.mailbox.leave(t)
}

// Tell queues msg. It is refused as Execute would be, when the mailbox is full, and once the actor is stopped.
// An accepted message runs unless a panic or a failed init stops the actor first, or a shutdown has no time for it. It is then
// logged, and counted in [Stats.Dropped].
func (a *Actor[S]) Tell(msg func(*S)) error {
	if msg == nil {
		return errNilMsg
	}
	if !a.rationed { // the common case, without the cost of a call
		if t := a.mailbox.enter(slotTicket, a.maxMailbox); t != noTicket {
			return a.tell(msg, t)
		}
	}
	_, t, err := a.reserve(slotTicket)
	if err != nil {
		return err
	}
	return a.tell(msg, t)
}

func (a *Actor[S]) tell(msg func(*S), t ticket) error {
	if t != slotTicket {
		return a.send(&message[S]{actor: a, fn: msg}, t)
	}
	a.slot = msg
	return a.core().submit((*slotted[S])(a), func() { a.withdraw(t) }) // send, without the cost of a call
}

// Ask is like [Actor.Tell], and returns a future for msg's result. A refusal or a panic fails the future, and so
// does the actor's stopping before msg could run. Canceling the future skips msg if it has not started.
func Ask[S, T any](a *Actor[S], msg func(*S) (T, error)) *promise.Future[T] {
	if a == nil {
		return promise.Rejected[T](nil, errNilActor)
	}
	return ask(a, msg)
}

func ask[S, T any](to address[S], msg func(*S) (T, error)) *promise.Future[T] {
	if msg == nil {
		return promise.Rejected[T](to.listeners(), errNilMsg)
	}
	r := &request[S, T, func(*S) (T, error)]{msg: msg, result: promise.New[T](to.listeners())}
	r.fn = func(state *S) {
		if !r.result.SetUncancelable() {
			return
		}
		v, err := r.msg(state)
		if err != nil {
			noteReply(r.actor.core(), r.result.Future(), r.msg, err)
		}
		r.result.Complete(v, err)
	}
	return r.sendTo(to)
}

func (r *request[S, T, F]) sendTo(to address[S]) *promise.Future[T] {
	a, t, err := to.reserve(plainTicket)
	if err == nil {
		r.actor, r.reply, *waits.SourceOf(r.result.Future()) = a, r, (*replier[S])(a)
		err = a.send(&r.message, t)
	}
	if err != nil {
		r.refuse(seamOf(to.listeners()), err)
	} else if a.maxMailbox > 0 || a.rationed || a.core().bounded() {
		r.result.OnCancel(func() { r.withdraw() })
	}
	return r.result.Future()
}

// Post queues a message that must not be refused, such as clean-up: no bound and no shutdown stands in its way, as
// with [Executor.Dispatch]. It returns false only if msg is nil, or the actor has run its last message and so has no
// state left to clean up.
func (a *Actor[S]) Post(msg func(*S)) bool { return msg != nil && a.post(msg) }

func (a *Actor[S]) post(msg func(*S)) bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.stage != actorAlive {
		return false
	}
	a.posted++
	a.core().post(&posted[S]{a, msg})
	return true
}

// send queues a message that the mailbox has counted. It holds no lock, since the executor's policy may make it wait.
func (a *Actor[S]) send(m letter, t ticket) error {
	return a.core().submit(m, func() { a.withdraw(t) })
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
	if a.leaveMailbox(t) {
		a.e.Dispatch(a.advance) // a Stop may be waiting for this message alone, and only the executor may end the actor
	} else {
		a.keeper.refused()
	}
}
