//go:build (linux || darwin || freebsd) && !eddy_portable

package kernel

import (
	"cmp"
	"errors"
	"net"
	"net/netip"
	"os"
	"sync/atomic"
	"syscall"

	"github.com/eddy/eddy/internal/transport/sock"
	"github.com/eddy/eddy/netpoll"
)

// A socket is what TCP and Unix connections share.
type socket struct{ endpoint }

// A connection is a socket with any kind of peer.
type connection struct {
	socket
	remote     net.Addr
	connecting bool
}

// An accepted is a socket with a TCP peer, whose address it keeps in less memory: a server may have very many.
type accepted struct {
	socket
	remote atomic.Pointer[net.TCPAddr] // made on first use, and kept: it may be the key of a map
	ip     [16]byte
	port   uint16
}

func (s *connection) RemoteAddr() net.Addr { return s.remote }

func (s *accepted) RemoteAddr() net.Addr {
	if s.remote.Load() == nil {
		s.remote.CompareAndSwap(nil, net.TCPAddrFromAddrPort(netip.AddrPortFrom(netip.AddrFrom16(s.ip).Unmap(), s.port)))
	}
	return s.remote.Load()
}

func (*accepted) Establish() error { return nil }

func (s *socket) Socket() (netpoll.FD, bool)          { return s.fd, true }
func (s *socket) Read(p []byte) (int, error)          { return s.fd.Receive(p) }
func (s *socket) Write(buffers [][]byte) (int, error) { return s.fd.Send(buffers...) }

func (s *connection) Establish() error {
	if !s.connecting {
		return nil
	}
	err := sock.Connected(s.fd)
	switch {
	case errors.Is(err, netpoll.ErrAgain):
		return cmp.Or(s.Want(netpoll.Writable), err)
	case err == nil && s.local.Network() == "tcp" && s.local.String() == s.remote.String():
		// Nobody listens there, the kernel chose that very port for this end, and TCP joined the socket to itself.
		return os.NewSyscallError("connect", syscall.ECONNREFUSED)
	}
	s.connecting = false
	return err
}

func (s *socket) CloseWrite() error {
	err := closeWrite(s.fd)
	s.shut = err == nil
	return err
}

// closeWrite looks into a shutdown that finds no connection.
func closeWrite(fd netpoll.FD) error {
	err := sock.CloseWrite(fd)
	if !errors.Is(err, syscall.ENOTCONN) {
		return err
	}
	switch cause := sock.Connected(fd); {
	case cause == nil: // On macOS and FreeBSD, a Unix socket's peer has closed in the ordinary way.
		return nil
	case errors.Is(cause, netpoll.ErrAgain):
		return err
	default: // It was reset, and the socket still knows why.
		return os.NewSyscallError("shutdown", errors.Unwrap(cause))
	}
}

func (s *socket) Reset() error {
	s.Detach()
	return sock.Reset(s.fd)
}
