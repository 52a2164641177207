//go:build (linux || darwin || freebsd) && !eddy_portable

package system

import (
	"errors"
	"net"
	"os"

	"github.com/eddy/eddy/internal/transport"
	"github.com/eddy/eddy/internal/transport/blocking"
	"github.com/eddy/eddy/internal/transport/kernel"
	"github.com/eddy/eddy/internal/transport/sock"
	"github.com/eddy/eddy/netpoll"
)

// NewPoller returns a loop's poller.
func NewPoller(backend netpoll.Backend) (*transport.Poller, error) {
	return netpoll.New[transport.Sink](backend)
}

// Adopt takes over nc, unless it fails.
func Adopt(nc net.Conn, o netpoll.Options) (transport.Stream, error) {
	s, err := kernel.Adopt(nc, o)
	if errors.Is(err, kernel.ErrNoDescriptor) {
		return blocking.Adopt(nc, o)
	}
	return s, err
}

// AdoptListener takes over nl, unless it fails.
func AdoptListener(nl net.Listener, o netpoll.Options) (transport.Acceptor, error) {
	a, err := kernel.AdoptListener(nl, o)
	if errors.Is(err, kernel.ErrNoDescriptor) {
		return blocking.AdoptListener(nl, o), nil
	}
	return a, err
}

// AdoptFile takes over f, unless it fails.
func AdoptFile(f *os.File) (transport.Stream, error) { return kernel.AdoptFile(f) }

// WatchFile is AdoptFile for a caller that relies on the poller's own events.
func WatchFile(f *os.File) (transport.Stream, error) { return kernel.AdoptFile(f) }

// Send writes to the descriptor that [transport.Stream.Socket] gave. Unlike a call through that interface, it lets p
// stay on its owner's stack.
func Send(fd netpoll.FD, p []byte) (int, error) { return fd.Send(p) }

// SendFile is [netpoll.FD.SendFile].
func SendFile(fd netpoll.FD, f *os.File, offset int64, n int) (int, error) {
	return sock.SendFile(fd, f, offset, n)
}

// AdoptPackets takes over pc, unless it fails.
func AdoptPackets(pc net.PacketConn, o netpoll.Options) (transport.Packets, error) {
	p, err := kernel.AdoptPackets(pc, o)
	if errors.Is(err, kernel.ErrNoDescriptor) {
		return blocking.AdoptPackets(pc, o)
	}
	return p, err
}
