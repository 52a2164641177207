package plain

import (
	"net"
	"strings"
	"time"

	"github.com/eddy/eddy/internal/transport"
)

type listener struct {
	socket
	acceptor transport.Acceptor

	// Guarded by mu.
	waiting  int // calls of Accept
	accepted []*conn
}

// streamNetwork returns the name as a transport wants it.
func streamNetwork(op, name string) (string, error) {
	switch network := strings.ToLower(strings.TrimSpace(name)); network {
	case "tcp", "tcp4", "tcp6", "unix", "local":
		return network, nil
	}
	return "", &net.OpError{Op: op, Net: name, Err: net.UnknownNetworkError(name + ": a simulated Host has only tcp and unix")}
}

// Listen is [net.Listen].
func (h *Host) Listen(network, address string) (net.Listener, error) {
	network, err := streamNetwork("listen", network)
	if err != nil {
		return nil, err
	}
	ln := new(listener)
	ln.init(h, network, address, ln.step)
	if err := ln.checkLocked(time.Time{}); err != nil {
		return nil, &net.OpError{Op: "listen", Net: network, Err: err}
	}
	if ln.acceptor, err = h.Network.Listen(network, strings.TrimSpace(address), transport.ListenOptions{}); err != nil {
		return nil, err
	}
	return ln, ln.acceptor.Attach(nil, ln)
}

func (ln *listener) Addr() net.Addr { return ln.acceptor.LocalAddr() }

func (ln *listener) Accept() (net.Conn, error) {
	ln.mu.Lock()
	defer ln.mu.Unlock()
	ln.waiting++
	defer func() { ln.waiting-- }()
	for {
		if err := ln.checkLocked(time.Time{}); err != nil {
			return nil, &net.OpError{Op: "accept", Net: ln.network, Addr: ln.Addr(), Err: err}
		}
		if len(ln.accepted) > 0 {
			c := ln.accepted[0]
			ln.accepted = ln.accepted[1:]
			return c, nil
		}
		ln.want(readable)
		ln.waitLocked(time.Time{}, nil)
	}
}

func (ln *listener) step() {
	ln.mu.Lock()
	defer ln.mu.Unlock()
	if !ln.closed && ln.waiting > len(ln.accepted) {
		var stream transport.Stream
		done, err := ln.try(readable, func() (err error) {
			stream, err = ln.acceptor.Accept()
			return err
		})
		if !done || err != nil {
			return
		}
		c := &conn{stream: stream, open: true}
		c.init(ln.host, ln.network, stream.RemoteAddr().String(), c.step)
		_ = stream.Attach(nil, c) // a simulated one cannot fail
		ln.accepted = append(ln.accepted, c)
		ln.tellLocked()
	}
	ln.want(0)
}

// Close frees the address at once.
func (ln *listener) Close() error {
	ln.mu.Lock()
	defer ln.mu.Unlock()
	if err := ln.checkLocked(time.Time{}); err != nil {
		return &net.OpError{Op: "close", Net: ln.network, Addr: ln.Addr(), Err: err}
	}
	ln.closed = true
	ln.tellLocked()
	for _, c := range ln.accepted {
		_ = c.Close() // nobody has had it
	}
	return ln.acceptor.Close()
}
