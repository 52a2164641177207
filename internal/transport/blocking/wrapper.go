package blocking

import (
	"crypto/tls"
	"io"
	"net"
	"syscall"
	"time"

	"github.com/eddy/eddy/internal/transport"
	"github.com/eddy/eddy/netpoll"
)

// Any method of a wrapper may block: one for the PROXY protocol reads its header in the first call, even RemoteAddr.
// So a stream asks a wrapper all that it needs to know once, on a goroutine of its own, and is established after that.

// unknownAddr is both addresses of a wrapper that has yet to tell them.
var unknownAddr net.Addr = transport.Name{Net: "unknown", Name: "unknown"}

// facts are what a stream knows of its connection without asking again.
type facts struct {
	local, remote net.Addr
	socket        *innerSocket // or nil
}

// An innerSocket is the socket that a connection is, or has inside it.
type innerSocket struct {
	raw     syscall.RawConn
	local   net.Addr
	wrapped bool
}

// isPrompt reports whether learn is known not to block on nc.
func isPrompt(nc net.Conn) bool {
	switch nc := nc.(type) {
	case *net.TCPConn, *net.UnixConn:
		return true
	case *tls.Conn:
		return isPrompt(nc.NetConn())
	}
	return false
}

// prepare applies o to nc, and learns about it.
func prepare(nc net.Conn, o netpoll.Options) (facts, error) {
	if err := configure(innermost(nc), o); err != nil {
		return facts{local: unknownAddr, remote: unknownAddr}, err
	}
	_ = nc.SetDeadline(time.Time{}) // one that has no deadlines has none to clear
	return learn(nc), nil
}

func learn(nc net.Conn) facts {
	return facts{local: nc.LocalAddr(), remote: nc.RemoteAddr(), socket: socketIn(nc)}
}

// socketIn returns nil if c has no socket to be found, or is closed.
func socketIn(c io.Closer) *innerSocket {
	socket, ok := innermost(c).(interface {
		syscall.Conn
		LocalAddr() net.Addr
	})
	if !ok {
		return nil
	}
	raw, err := socket.SyscallConn()
	if err != nil {
		return nil
	}
	_, wrapped := c.(interface{ NetConn() net.Conn })
	return &innerSocket{raw, socket.LocalAddr(), wrapped}
}

// innermost sees through a *tls.Conn, and through other wrappers that have its NetConn method.
func innermost(c io.Closer) io.Closer {
	for {
		wrapper, ok := c.(interface{ NetConn() net.Conn })
		if !ok {
			return c
		}
		c = wrapper.NetConn()
	}
}

// meetWrapper is called with mu held. To close the wrapper ends a call that waits for the peer.
func (s *stream) meetWrapper(nc net.Conn, o netpoll.Options) {
	s.spawnLocked(func() {
		var learned facts
		var err error
		s.unlocked(func() { learned, err = prepare(nc, o) })
		if s.closed {
			return
		}
		s.facts, s.openErr, s.open = learned, bare(err), err == nil
		s.readAhead()
		s.notify(netpoll.Writable)
	})
}
