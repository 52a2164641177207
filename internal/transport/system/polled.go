//go:build linux && !eddy_portable

package system

import (
	"net"
	"os"

	"github.com/eddy/eddy/internal/transport"
	"github.com/eddy/eddy/internal/transport/kernel"
	"github.com/eddy/eddy/netpoll"
)

// NewPoller returns a loop's poller.
func NewPoller(backend netpoll.Backend) (*transport.Poller, error) {
	return netpoll.New[transport.Sink](backend)
}

// Network returns a loop's network.
func Network() transport.Network { return kernel.Network{} }

// Adopt takes over nc, unless it fails.
func Adopt(nc net.Conn, o netpoll.Options) (transport.Stream, error) { return kernel.Adopt(nc, o) }

// AdoptListener takes over nl, unless it fails.
func AdoptListener(nl net.Listener, o netpoll.Options) (transport.Acceptor, error) {
	return kernel.AdoptListener(nl, o)
}

// AdoptFile takes over f, unless it fails.
func AdoptFile(f *os.File) (transport.Stream, error) { return kernel.AdoptFile(f) }

// WatchFile is AdoptFile for a caller that relies on the poller's own events.
func WatchFile(f *os.File) (transport.Stream, error) { return kernel.AdoptFile(f) }
