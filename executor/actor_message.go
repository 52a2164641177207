package executor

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
	if !m.started {
		m.started = true
		a.mailbox.leave(plainTicket)
	}
	switch {
	case a.ended: // only this executor sets it
		m.reject(a.refused())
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
		m.actor.mailbox.leave(plainTicket) // dropped
	}
	m.reject(err)
	m.actor.finished()
}

func (m *message[S]) reject(err error) {
	if m.reply != nil {
		m.reply.Reject(err)
	}
}

// A slotted is an actor as the task of the Tell in its slot. So an actor that keeps up needs no allocation.
type slotted[S any] Actor[S]

func (s *slotted[S]) Counted() bool { return s.held == nil }

func (s *slotted[S]) Run() {
	a := (*Actor[S])(s)
	if a.held != nil {
		a.held.add(s)
		return
	}
	fn := s.take()
	a.inSlot = true
	over := a.ended || a.withState(fn)
	if a.inSlot = false; over {
		a.finished()
	} else {
		a.held.add(&message[S]{actor: a, fn: fn, started: true})
	}
}

func (s *slotted[S]) Fail(err error) {
	a := (*Actor[S])(s)
	if a.inSlot {
		a.inSlot = false
		a.crash(err)
	} else {
		s.take() // dropped
	}
	a.finished()
}

// take frees the slot for the next sender.
func (s *slotted[S]) take() (fn func(*S)) {
	fn, s.slot = s.slot, nil
	s.mailbox.leave(slotTicket)
	return fn
}
