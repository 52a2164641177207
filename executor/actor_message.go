package executor

import (
	"github.com/eddy/eddy/internal/core/trap"
	"github.com/eddy/eddy/promise"
)

// This file is the three kinds of task that an actor's messages are.

// A message is the task of a Tell, an Ask or an AskAsync.
type message[S any] struct {
	actor     *Actor[S]
	fn        func(*S)
	reply     interface{ Reject(error) bool } // nil for Tell
	aside     func()                          // is called when it is first set aside; or nil
	claim     claim
	started   bool
	inRoutine bool // a routine has taken it over, with its panics
}

// Counted is false for a message that is about to be set aside, which therefore keeps its place within MaxPending.
func (m *message[S]) Counted() bool { return !m.started && m.actor.admits(m) && m.claim.toRun() }

func (m *message[S]) Run() {
	a := m.actor
	if m.claim.withdrawn() {
		a.arrived(m)
		a.advance()
		return
	}
	if !a.enter(m) {
		if aside := m.aside; aside != nil {
			m.aside = nil
			aside()
		}
		return
	}
	if !m.started {
		m.started = true
		a.mailbox.leave(plainTicket)
	}
	switch {
	case a.hasState():
		m.fn(a.state)
	case a.stage == actorAlive:
		a.held.tasks.pushFront(m)
	default:
		m.reject(a.refused())
	}
	a.advance()
}

func (m *message[S]) Fail(err error) {
	switch a := m.actor; {
	case m.inRoutine: // it is OnPanic that did not return
		return
	case m.started:
		a.crash(err) // first, so that whoever sees the failure finds the actor restarted or stopped
	default: // dropped
		a.arrived(m)
		a.mailbox.leave(plainTicket)
	}
	m.reject(err)
	m.actor.advance()
}

// withdraw gives back the place of a message, and reports true, unless it has started.
func (m *message[S]) withdraw() bool {
	ok := m.claim.toWithdraw()
	if ok {
		m.actor.e.uncount()
		m.actor.withdraw(plainTicket)
	}
	return ok
}

func (m *message[S]) reject(err error) {
	if m.reply != nil {
		m.reply.Reject(err)
	}
}

func (m *message[S]) blame(fault *promise.PanicError) { m.actor.blame(fault) }

// A slotted is an actor as the task of the Tell in its slot. So an actor that keeps up needs no allocation.
type slotted[S any] Actor[S]

func (s *slotted[S]) Counted() bool { return s.held == nil && s.ready || (*Actor[S])(s).admits(s) }

func (s *slotted[S]) Run() {
	a := (*Actor[S])(s)
	if (a.held != nil || !a.ready) && !a.enter(s) {
		return
	}
	fn := s.take()
	switch a.inSlot = true; {
	case a.ready || a.hasState():
		fn(a.state)
	case a.stage == actorAlive:
		a.held.tasks.pushFront(&message[S]{actor: a, fn: fn, started: true})
	}
	a.inSlot = false
	a.advance()
}

func (s *slotted[S]) Fail(err error) {
	a := (*Actor[S])(s)
	if a.inSlot {
		a.inSlot = false
		a.crash(err)
	} else { // dropped
		a.arrived(s)
		s.take()
	}
	a.advance()
}

// take frees the slot for the next sender.
func (s *slotted[S]) take() (fn func(*S)) {
	fn, s.slot = s.slot, nil
	s.mailbox.leave(slotTicket)
	return fn
}

func (s *slotted[S]) blame(fault *promise.PanicError) { (*Actor[S])(s).blame(fault) }

// A posted is the task of a Post. It may run after the executor has terminated, when nobody would call Fail.
type posted[S any] struct {
	actor *Actor[S]
	fn    func(*S)
}

func (*posted[S]) Counted() bool { return false }
func (*posted[S]) Fail(error)    {}

func (p *posted[S]) Run() {
	a := p.actor
	if !a.enter(p) {
		return
	}
	postponed := false
	defer func() {
		if !postponed {
			a.unpost()
		}
	}()
	trap.Pass(func() {
		if a.hasState() {
			p.fn(a.state)
		} else if postponed = a.stage == actorAlive; postponed {
			a.held.tasks.pushFront(p)
		}
	}, a.crashed)
}

// unpost follows each task that is counted in a.posted.
func (a *Actor[S]) unpost() {
	a.mu.Lock()
	a.posted--
	a.mu.Unlock()
	a.advance()
}
