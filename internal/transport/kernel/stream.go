//go:build (linux || darwin || freebsd) && !eddy_portable

package kernel

import (
	"cmp"
	"errors"
	"net"
	"os"
	"syscall"

	"github.com/eddy/eddy/netpoll"
)

// A socket is a TCP or Unix connection.
type socket struct {
	endpoint
	remote     net.Addr
	connecting bool
}

func (s *socket) RemoteAddr() net.Addr                { return s.remote }
func (s *socket) Socket() (netpoll.FD, bool)          { return s.fd, true }
func (s *socket) Read(p []byte) (int, error)          { return s.fd.Receive(p) }
func (s *socket) Write(buffers [][]byte) (int, error) { return s.fd.Send(buffers...) }

func (s *socket) Establish() error {
	if !s.connecting {
		return nil
	}
	err := s.fd.Connected()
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
	err := s.fd.CloseWrite()
	if errors.Is(err, syscall.ENOTCONN) { // it was reset, and the socket may still know why
		if cause := s.fd.Connected(); cause != nil && !errors.Is(cause, netpoll.ErrAgain) {
			return os.NewSyscallError("shutdown", errors.Unwrap(cause))
		}
	}
	return err
}

func (s *socket) Delivered() bool {
	n, err := s.fd.Undelivered()
	return n == 0 && err == nil
}

func (s *socket) Reset() error {
	s.Detach()
	return s.fd.Reset()
}
