package simnet

import "slices"

// Name returns the name of the host that has a name or an address, and reports whether there is one.
func (n *Network) Name(host string) (string, bool) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if h := n.hosts[tidy(host)]; h != nil {
		return h.name, true
	}
	return tidy(host), false
}

// Crash takes a host's sockets away, if there is such a host. What it has put on the wire still arrives. If it is silent,
// its peers hear nothing until it has booted and they send to it. Otherwise they get a reset, as when a process is killed.
func (n *Network) Crash(name string, silent bool) {
	n.mu.Lock()
	defer n.mu.Unlock()
	h := n.hosts[name]
	if h == nil {
		return
	}
	h.life++
	h.down, h.silent = true, silent
	for _, a := range n.listeners.removeAll(h) {
		a.release()
		a.backlog = nil
	}
	for _, s := range n.sockets.removeAll(h) {
		s.release()
	}
	clear(h.bound)
	for _, l := range h.links {
		for _, s := range l.streams {
			if s.host == h {
				s.crash(silent)
			}
		}
	}
}

func (s *stream) crash(silent bool) {
	if !silent {
		if !s.closed { // the kernel still delivers what a closed one has
			s.abort()
		}
		return
	}
	if s.way().Cut {
		s.out = nil
	}
	s.release()
	s.forgotten = true
	s.in, s.errno = nil, 0 // a reset that it has sent may be lost, and its next life sends another
	s.dropUnsent()
	switch p := s.peer; { // TCP sends again what has had no answer, and so finds out once the host is back
	case p.closed || len(p.out) > 0:
	case !p.established && len(s.out) == 0:
		p.send(dial, nil)
	case p.unconfirmed > 0:
		p.send(payload, nil)
	}
}

// Boot undoes Crash, for what is sent from now on.
func (n *Network) Boot(name string) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if h := n.hosts[name]; h != nil && h.down {
		h.life++
		h.down, h.silent = false, false
		for _, l := range h.links {
			l.pump()
		}
	}
}

// removeAll returns the endpoints that it has removed, in no order.
func (b bindings[E]) removeAll(h *Host) (removed []E) {
	for at := range h.bound {
		if b[at] = slices.DeleteFunc(b[at], func(e E) bool {
			if e.on() == h {
				removed = append(removed, e)
			}
			return e.on() == h
		}); len(b[at]) == 0 {
			delete(b, at)
		}
	}
	return removed
}

func (e *endpoint) on() *Host { return e.host }
