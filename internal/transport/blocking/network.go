package blocking

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"syscall"
	"time"

	"github.com/eddy/eddy/internal/transport"
	"github.com/eddy/eddy/internal/transport/descriptor"
	"github.com/eddy/eddy/netpoll"
)

// Network makes sockets with package net.
type Network struct{ transport.Resolver }

var errReusePort = fmt.Errorf("ReusePort needs epoll or kqueue: %w", errors.ErrUnsupported)

// Connect implements [transport.Network]. The dial begins when the stream is attached, and until it has succeeded
// the stream has no local address.
func (Network) Connect(to net.Addr, o netpoll.Options) (transport.Stream, error) {
	s := &stream{facts: facts{remote: to}}
	s.start = func() { s.connect(to, o) }
	return s, nil
}

// ConnectPackets implements [transport.Network].
func (Network) ConnectPackets(to net.Addr, o netpoll.Options) (transport.Packets, error) {
	nc, err := dial(context.Background(), to, o) // it sends nothing, and so cannot block
	if err != nil {
		return nil, bare(err)
	}
	udp, ok := nc.(*net.UDPConn)
	if !ok {
		return nil, errors.Join(net.UnknownNetworkError(to.Network()), nc.Close())
	}
	return newPackets(udp), nil
}

func dial(ctx context.Context, to net.Addr, o netpoll.Options) (net.Conn, error) {
	dialer := net.Dialer{KeepAlive: -1, Control: func(network, address string, raw syscall.RawConn) error {
		if err := beforeUse(o)(network, address, raw); err != nil || o.Control == nil {
			return err
		}
		return raw.Control(descriptor.ConnectAtOnce)
	}}
	switch network := to.Network(); {
	case !o.LocalAddr.IsValid():
	case network == "tcp":
		dialer.LocalAddr = net.TCPAddrFromAddrPort(o.LocalAddr)
	case network == "udp":
		dialer.LocalAddr = net.UDPAddrFromAddrPort(o.LocalAddr)
	}
	nc, err := dialer.DialContext(ctx, to.Network(), to.String())
	if err == nil {
		tune(nc, o)
	}
	return nc, err
}

// Listen implements [transport.Network].
func (Network) Listen(network, address string, o transport.ListenOptions) (transport.Acceptor, error) {
	nl, err := binder(o).Listen(context.Background(), network, address)
	if err != nil {
		return nil, err
	}
	return AdoptListener(nl, netpoll.Options{Nagle: o.Nagle, KeepAlive: o.KeepAlive}), nil // the rest is inherited
}

// ListenPackets implements [transport.Network].
func (Network) ListenPackets(network, address string, o transport.ListenOptions) (transport.Packets, error) {
	pc, err := binder(o).ListenPacket(context.Background(), network, address)
	if err != nil {
		return nil, err
	}
	return newPackets(pc), nil
}

func binder(o transport.ListenOptions) *net.ListenConfig {
	lc := &net.ListenConfig{KeepAlive: -1, Control: beforeUse(o.Options)}
	if o.ReusePort {
		lc.Control = func(string, string, syscall.RawConn) error { return errReusePort }
	}
	lc.SetMultipathTCP(false) // it lacks some socket options
	return lc
}

// configure applies o to c, if that is one of package net's sockets.
func configure(c io.Closer, o netpoll.Options) error {
	socket, ok := c.(syscall.Conn)
	if !ok {
		return nil
	}
	raw, err := socket.SyscallConn()
	if err != nil {
		return err
	}
	tune(c, o)
	return beforeUse(o)("", "", raw)
}

// beforeUse sets the options that belong before a bind or a connect: TCP settles its window's scale at the start.
func beforeUse(o netpoll.Options) func(network, address string, raw syscall.RawConn) error {
	return func(_, _ string, raw syscall.RawConn) (err error) {
		closed := raw.Control(func(fd uintptr) {
			if err = sizeBuffers(fd, o); err == nil && o.Control != nil {
				err = o.Control(fd)
			}
		})
		return cmp.Or(closed, err)
	}
}

// tune sets the options that package net sets itself on a new connection. Like package net it ignores failures,
// which come of a connection that is dead already or a kernel with fixed keep-alive times.
func tune(c io.Closer, o netpoll.Options) {
	if tcp, ok := c.(*net.TCPConn); ok {
		period := cmp.Or(o.KeepAlive, 15*time.Second)
		_ = tcp.SetNoDelay(!o.Nagle)
		_ = tcp.SetKeepAliveConfig(net.KeepAliveConfig{Enable: period > 0, Idle: period, Interval: period, Count: -1})
	}
}
