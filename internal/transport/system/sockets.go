//go:build (linux || darwin || freebsd) && !eddy_portable

package system

import (
	"runtime"

	"github.com/eddy/eddy/internal/transport"
	"github.com/eddy/eddy/internal/transport/kernel"
	"github.com/eddy/eddy/internal/transport/sock"
	"github.com/eddy/eddy/netpoll"
)

type sockets struct{ kernel.Network }

func (s sockets) Listen(network, address string, o transport.ListenOptions) (transport.Acceptor, error) {
	if runtime.GOOS == "linux" {
		return s.Network.Listen(network, address, o)
	}
	return s.listenUninherited(network, address, o)
}

// listenUninherited sets TCP's options on each connection, and keep-alive never on the listener. On macOS a
// connection does not inherit the keep-alive times, and a listener that has them is itself timed out.
func (s sockets) listenUninherited(network, address string, o transport.ListenOptions) (transport.Acceptor, error) {
	each := netpoll.Options{Nagle: o.Nagle, KeepAlive: o.KeepAlive}
	o.KeepAlive = -1
	a, err := s.Network.Listen(network, address, o)
	if err != nil {
		return nil, err
	}
	return configuring{a, each}, nil
}

type configuring struct {
	transport.Acceptor
	options netpoll.Options
}

func (c configuring) Accept() (transport.Stream, error) {
	s, err := c.Acceptor.Accept()
	if err != nil {
		return nil, err
	}
	if fd, ok := s.Socket(); ok {
		_ = sock.Configure(fd, c.LocalAddr().Network(), c.options) // refused if it is reset already, as its first read will say
	}
	return s, nil
}
