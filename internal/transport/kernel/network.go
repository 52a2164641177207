//go:build (linux || darwin || freebsd) && !eddy_portable

package kernel

import (
	"context"
	"errors"
	"net"
	"syscall"

	"github.com/eddy/eddy/internal/transport"
	"github.com/eddy/eddy/internal/transport/sock"
	"github.com/eddy/eddy/netpoll"
)

// Network makes kernel sockets. It leaves binding to package net, which knows about dual stacks and backlogs.
type Network struct{ transport.Resolver }

// Connect implements [transport.Network].
func (Network) Connect(to net.Addr, o netpoll.Options) (transport.Stream, error) {
	e, err := connect(to, o)
	if err != nil {
		return nil, err
	}
	return &connection{socket: socket{e}, remote: to, connecting: true}, nil
}

// ConnectPackets implements [transport.Network].
func (Network) ConnectPackets(to net.Addr, o netpoll.Options) (transport.Packets, error) {
	e, err := connect(to, o)
	if err != nil {
		return nil, err
	}
	return newPackets(e.fd, e.local, to), nil
}

func connect(to net.Addr, o netpoll.Options) (endpoint, error) {
	fd, err := sock.Connect(to, o)
	if err != nil {
		return endpoint{}, err
	}
	local, err := sock.LocalAddr(fd, to.Network())
	if err != nil {
		return endpoint{}, errors.Join(err, fd.Close())
	}
	return endpoint{fd: fd, local: local}, nil
}

// Listen implements [transport.Network].
func (Network) Listen(network, address string, o transport.ListenOptions) (transport.Acceptor, error) {
	nl, err := binder(network, o).Listen(context.Background(), network, address)
	if err != nil {
		return nil, err
	}
	a, err := newAcceptor(nl, descriptorOf(nl))
	if err != nil {
		return nil, errors.Join(&net.OpError{Op: "listen", Net: network, Addr: nl.Addr(), Err: err}, nl.Close())
	}
	a.shared = o.Control != nil // It has seen the descriptor, and may have kept a duplicate.
	if network == "unix" {      // whose connections inherit no buffer sizes on Linux
		a.options = &netpoll.Options{ReadBuffer: o.ReadBuffer, WriteBuffer: o.WriteBuffer}
	} else {
		a.inherit = newInheritance(a.fd, o.Options)
	}
	return a, nil
}

// ListenPackets implements [transport.Network].
func (Network) ListenPackets(network, address string, o transport.ListenOptions) (transport.Packets, error) {
	pc, err := binder(network, o).ListenPacket(context.Background(), network, address)
	if err != nil {
		return nil, err
	}
	defer pc.Close()
	fd, err := netpoll.Dup(descriptorOf(pc))
	if err != nil {
		return nil, &net.OpError{Op: "listen", Net: network, Addr: pc.LocalAddr(), Err: err}
	}
	return newPackets(fd, pc.LocalAddr(), nil), nil
}

func binder(network string, o transport.ListenOptions) *net.ListenConfig {
	lc := &net.ListenConfig{Control: func(_, _ string, raw syscall.RawConn) (err error) {
		closed := raw.Control(func(fd uintptr) {
			if err = sock.Configure(netpoll.FD(fd), network, o.Options); err == nil && o.ReusePort {
				err = sock.ReusePort(netpoll.FD(fd))
			}
		})
		return errors.Join(closed, err)
	}}
	lc.SetMultipathTCP(false) // it lacks some socket options, and Dial has none
	return lc
}
