//go:build (linux || darwin || freebsd) && !eddy_portable

package kernel

import (
	"errors"
	"fmt"
	"io"
	"net"
	"runtime"
	"syscall"

	"github.com/eddy/eddy/internal/transport"
	"github.com/eddy/eddy/internal/transport/descriptor"
	"github.com/eddy/eddy/internal/transport/sock"
	"github.com/eddy/eddy/netpoll"
)

// descriptorOf returns nil unless v is one of package net's own sockets. A wrapper may offer its descriptor too, but
// to go around it would lose whatever it adds.
func descriptorOf(v io.Closer) syscall.Conn {
	switch v := v.(type) {
	case *net.TCPConn:
		return v
	case *net.TCPListener:
		return v
	case *net.UDPConn:
		return v
	case *net.UnixConn:
		return v
	case *net.UnixListener:
		return v
	}
	return nil
}

// ErrNoDescriptor is the error for something that only another transport can adopt.
var ErrNoDescriptor = fmt.Errorf("no stream socket to take over: %w", errors.ErrUnsupported)

func isStream(addr net.Addr) bool {
	return addr != nil && (addr.Network() == "tcp" || addr.Network() == "unix")
}

// Adopt takes over nc's socket. It closes nc unless it fails.
func Adopt(nc net.Conn, o netpoll.Options) (transport.Stream, error) {
	raw := descriptorOf(nc)
	if raw == nil || !isStream(nc.LocalAddr()) {
		return nil, ErrNoDescriptor
	}
	fd, err := netpoll.Dup(raw)
	if err != nil {
		return nil, err
	}
	if err := sock.Configure(fd, nc.LocalAddr().Network(), o); err != nil {
		return nil, errors.Join(err, fd.Close())
	}
	_ = nc.Close() // the duplicate keeps the socket open
	c := &connection{socket: socket{endpoint{fd: fd, local: nc.LocalAddr()}}, remote: nc.RemoteAddr()}
	if runtime.GOOS == "linux" { // Each call there has MSG_DONTWAIT.
		return c, nil
	}
	return sharedConnection{c}, nil
}

// A sharedConnection has a socket on which another holder may clear O_NONBLOCK. MSG_DONTWAIT would not help: on
// macOS a send that has it still waits for room.
type sharedConnection struct{ *connection }

func (s sharedConnection) Read(p []byte) (int, error) {
	descriptor.KeepNonblocking(uintptr(s.fd))
	return s.connection.Read(p)
}

func (s sharedConnection) Write(buffers [][]byte) (int, error) {
	descriptor.KeepNonblocking(uintptr(s.fd))
	return s.connection.Write(buffers)
}

// AdoptListener takes over nl's socket, unless it fails.
func AdoptListener(nl net.Listener, o netpoll.Options) (transport.Acceptor, error) {
	raw := descriptorOf(nl)
	if raw == nil || !isStream(nl.Addr()) {
		return nil, ErrNoDescriptor
	}
	a, err := newAcceptor(nl, raw)
	if err != nil {
		return nil, err
	}
	a.shared = true
	a.options = &o // connections in its backlog have had their chance to inherit
	return a, nil
}

// AdoptPackets takes over pc's socket. It closes pc unless it fails.
func AdoptPackets(pc net.PacketConn, o netpoll.Options) (transport.Packets, error) {
	udp, ok := pc.(*net.UDPConn)
	if !ok {
		return nil, ErrNoDescriptor
	}
	fd, err := netpoll.Dup(udp)
	if err != nil {
		return nil, err
	}
	if err := sock.Configure(fd, "udp", o); err != nil {
		return nil, errors.Join(err, fd.Close())
	}
	_ = udp.Close() // the duplicate keeps the socket open
	return newPackets(fd, udp.LocalAddr(), udp.RemoteAddr()), nil
}
