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
	reply     replySlot // nil for Tell
	aside     func()    // is called when it is first set aside; or nil
	stamp     stamp
	started   bool
	inRoutine bool // a routine has taken it over, with its panics
}

// A replySlot is a request, whatever its types.
type replySlot interface {
	// refuse fails it, since its function will not run or has not returned.
	refuse(core actorSeam, err error)
}

// A request is a message whose function, msg, gives a reply.
type request[S, T, F any] struct {
	message[S]
	msg    F
	result *promise.Promise[T]
}

func (r *request[S, T, F]) refuse(core actorSeam, err error) {
	noteNoReply(core, r.result.Future(), r.msg, err)
	r.result.Reject(err)
}

// Counted is false for a message that is about to be set aside, which therefore keeps its place within MaxPending.
func (m *message[S]) Counted() bool { return !m.started && m.actor.admits(m) && m.stamp.toRun() }

func (m *message[S]) Run() {
	a := m.actor
	if m.stamp.withdrawn() {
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
		a.leaveMailbox(plainTicket)
	}
	switch {
	case a.guarded && a.overdue():
		a.noteDropped(errOverdue)
		if m.reply != nil {
			m.reject(errOverdue)
		}
	case a.hasState():
		a.used, a.touched = true, true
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
	default: // dropped, which the executor has counted
		a.arrived(m)
		a.leaveMailbox(plainTicket)
		if m.reply == nil {
			a.logDropped(err)
		}
	}
	if m.reply != nil {
		m.reject(err)
	}
	m.actor.advance()
}

// withdraw gives back the place of a message, and reports true, unless it has started.
func (m *message[S]) withdraw() bool {
	ok := m.stamp.toWithdraw()
	if ok {
		m.actor.core().uncount()
		m.actor.withdraw(plainTicket)
	}
	return ok
}

// reject is for a message that will never run.
func (m *message[S]) reject(err error) {
	if m.reply != nil {
		m.reply.refuse(m.actor.core(), err)
	} else {
		m.actor.noteDropped(err)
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
	fn := s.slot
	s.slot = nil
	if a.rationed { // leaveMailbox, without the cost of a call
		a.keeper.dismiss()
	}
	a.mailbox.leave(slotTicket)
	a.inSlot = true
	switch {
	case a.guarded && a.overdue():
		a.noteDropped(errOverdue)
	case a.ready || a.hasState():
		a.used, a.touched = true, true
		fn(a.state)
	case a.stage == actorAlive:
		a.held.tasks.pushFront(&message[S]{actor: a, fn: fn, started: true})
	default:
		a.noteDropped(a.refused())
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
		s.discard()
		a.logDropped(err)
	}
	a.advance()
}

// take frees the slot for the next sender.
func (s *slotted[S]) discard() {
	s.slot = nil
	(*Actor[S])(s).leaveMailbox(slotTicket)
}

func (s *slotted[S]) blame(fault *promise.PanicError) { (*Actor[S])(s).blame(fault) }

// A posted is the task of a Post. It may run after the executor has terminated, when nobody would call Fail.
type posted[S any] struct {
	actor *Actor[S]
	fn    func(*S) // nil for the one that only has the state made
}

func (*posted[S]) Counted() bool { return false }
func (*posted[S]) Fail(error)    {}

func (p *posted[S]) Run() {
	a := p.actor
	if p.fn == nil && a.init == nil { // it is not to count as waiting for the state
		a.arrived(p)
		if a.needsLoad() && !a.engaged() {
			a.load()
		}
		a.unpost()
		return
	}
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
		switch ready := a.hasState(); {
		case ready && p.fn != nil:
			a.used, a.touched = true, true
			p.fn(a.state)
		case !ready && a.stage == actorAlive:
			postponed = true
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
