// Package system picks the transports of a real loop, by platform and by what there is to carry.
package system

import (
	"net"

	"github.com/eddy/eddy/internal/transport"
	"github.com/eddy/eddy/internal/transport/local"
	"github.com/eddy/eddy/netpoll"
)

// Network returns a loop's network.
func Network() transport.Network { return router{} }

// A router is the platform's sockets, and the local transport beside them.
type router struct{ sockets }

func (r router) Resolve(network, address string) ([]net.Addr, error) {
	if network == local.Network {
		return []net.Addr{local.Addr(address)}, nil
	}
	return r.sockets.Resolve(network, address)
}

func (r router) Connect(to net.Addr, o netpoll.Options) (transport.Stream, error) {
	if to.Network() == local.Network {
		return local.Connect(to, o)
	}
	return r.sockets.Connect(to, o)
}

func (r router) Listen(network, address string, o transport.ListenOptions) (transport.Acceptor, error) {
	if network == local.Network {
		return local.Listen(address, o.Options)
	}
	listen := func() (transport.Acceptor, error) { return r.sockets.Listen(network, address, o) }
	if o.ReplaceStale {
		return transport.ReplaceStale(address, listen)
	}
	return listen()
}
