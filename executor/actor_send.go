package executor

import (
	"errors"
	"fmt"

	"github.com/eddy/eddy/internal/core/seam"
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
	return a.send(&message[S]{actor: a, fn: msg})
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
	err := a.send(&message[S]{actor: a, reply: p, fn: func(state *S) {
		if p.SetUncancelable() {
			p.Complete(msg(state))
		}
	}})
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
	a.queued++
	a.e.Dispatch(func() { a.runPosted(msg) })
	return true
}

func (a *Actor[S]) runPosted(msg func(*S)) {
	held := false
	defer func() {
		if held {
			a.holdPosted(msg)
		} else {
			a.finished()
		}
	}()
	if !a.ended { // only this executor sets it
		trap.Pass(func() { held = !a.withState(msg) }, func(err *promise.PanicError) { a.crash(err) })
	}
}

func (a *Actor[S]) holdPosted(msg func(*S)) { a.held.add(dispatched(func() { a.runPosted(msg) })) }

// send counts m before it queues it, and holds no lock meanwhile: the executor's policy may make it wait.
func (a *Actor[S]) send(m *message[S]) error {
	if err := a.admit(); err != nil {
		return err
	}
	return a.e.submit(a.e.trace(seam.Task, m), a.withdraw)
}

func (a *Actor[S]) admit() error {
	a.mu.Lock()
	defer a.mu.Unlock()
	switch {
	case a.refusal != nil:
		return a.refusal
	case a.maxMailbox > 0 && a.mailbox >= a.maxMailbox:
		return fmt.Errorf("%w: the actor has ActorConfig.MaxMailbox (%d) messages waiting", ErrQueueFull, a.mailbox)
	}
	a.mailbox++
	a.queued++
	return nil
}

// withdraw undoes admit.
func (a *Actor[S]) withdraw() {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.mailbox--
	if a.queued == 1 && a.refusal != nil && !a.ended {
		a.e.Dispatch(a.finished) // a Stop was waiting for this message alone, and only the executor may end the actor
		return
	}
	a.queued--
}

// open takes a message from the mailbox, unless it was taken before, and returns why it cannot run, if it cannot.
func (a *Actor[S]) open(taken bool) error {
	a.mu.Lock()
	defer a.mu.Unlock()
	if !taken {
		a.mailbox--
	}
	if a.ended {
		return a.refusal
	}
	return nil
}

// finished is called on the executor after each message.
func (a *Actor[S]) finished() {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.queued--; a.queued == 0 && a.refusal != nil && !a.ended {
		a.endLocked(nil)
	}
}

// A message is the task of a Tell or an Ask.
type message[S any] struct {
	actor   *Actor[S]
	fn      func(*S)
	reply   interface{ Reject(error) bool } // nil for Tell
	started bool
}

// Counted is false for a message that is about to be held, which therefore keeps its place within MaxPending.
func (m *message[S]) Counted() bool { return !m.started && m.actor.held == nil }

func (m *message[S]) Run() {
	a := m.actor
	if a.held != nil {
		a.held.add(m)
		return
	}
	err := a.open(m.started)
	m.started = true
	switch {
	case err != nil:
		m.reject(err)
	case !a.withState(m.fn):
		a.held.add(m)
		return
	}
	a.finished()
}

func (m *message[S]) Fail(err error) {
	if m.started {
		m.actor.crash(err) // first, so that whoever sees the failure finds the actor restarted or stopped
	} else {
		_ = m.actor.open(false) // dropped, whatever the actor's state
	}
	m.reject(err)
	m.actor.finished()
}

func (m *message[S]) reject(err error) {
	if m.reply != nil {
		m.reply.Reject(err)
	}
}
