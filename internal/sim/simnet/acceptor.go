package simnet

import (
	"net"
	"os"

	"github.com/eddy/eddy/internal/transport"
	"github.com/eddy/eddy/netpoll"
)

// defaultBacklog is how many connections may wait to be accepted. More are refused.
const defaultBacklog = 4096

type acceptor struct {
	endpoint
	options transport.ListenOptions
	backlog []*stream
	limit   int // of backlog
}

// Listen implements [transport.Network].
func (h *Host) Listen(network, address string, o transport.ListenOptions) (transport.Acceptor, error) {
	h.net.mu.Lock()
	defer h.net.mu.Unlock()
	a := &acceptor{endpoint: endpoint{net: h.net, host: h, private: h.net.isLoopback(network, address)}, options: o, limit: defaultBacklog}
	var err error
	if a.local, err = h.net.listeners.bind(h, network, address, a); err != nil {
		return nil, err
	}
	return a, nil
}

func (a *acceptor) shares() bool { return a.options.ReusePort }

func (*acceptor) File() (*os.File, error) { return nil, transport.ErrNoSocket }

func (a *acceptor) SetBacklog(n int) error {
	a.net.mu.Lock()
	defer a.net.mu.Unlock()
	a.limit = n
	return nil
}

// admit gives the listening end of a new connection to a listener, and reports whether one took it.
func (n *Network) admit(s *stream) bool {
	listeners := n.listeners[placeOf(s.local)]
	if len(listeners) == 0 || !listeners[0].hears(s.peer.host) || n.env.Chance(n.conditions.Refuse) {
		return false
	}
	a := listeners[n.env.Choose(len(listeners))]
	if len(a.backlog) >= a.limit {
		return false
	}
	s.size(a.options.Options)
	a.backlog = append(a.backlog, s)
	a.notify(netpoll.Readable)
	return true
}

func (a *acceptor) Accept() (transport.Stream, error) {
	a.net.mu.Lock()
	defer a.net.mu.Unlock()
	switch {
	case a.closed:
		return nil, net.ErrClosed
	case len(a.backlog) == 0:
		return nil, netpoll.ErrAgain
	}
	s := a.backlog[0]
	a.backlog[0], a.backlog = nil, a.backlog[1:]
	return s, nil
}

func (a *acceptor) Close() error {
	a.net.mu.Lock()
	defer a.net.mu.Unlock()
	a.release()
	a.net.listeners.remove(a.local, a)
	for _, s := range a.backlog {
		s.abort()
	}
	a.backlog = nil
	return nil
}
