//go:build !(linux || darwin || freebsd) || eddy_portable

package system

import (
	"errors"
	"fmt"
	"net"
	"os"
	"strings"

	"github.com/eddy/eddy/internal/transport"
	"github.com/eddy/eddy/internal/transport/blocking"
	"github.com/eddy/eddy/netpoll"
)

type sockets = blocking.Network

var errNoPoller = fmt.Errorf("this build has neither epoll nor kqueue: %w", errors.ErrUnsupported)

// NewPoller returns nil, since there is none to be had, or an error if one is asked for by name.
func NewPoller(backend netpoll.Backend) (*transport.Poller, error) {
	if strings.TrimSpace(string(backend)) != "" {
		return nil, fmt.Errorf("back end %q: %w", backend, errNoPoller)
	}
	return nil, nil
}

// Adopt takes over nc, unless it fails.
func Adopt(nc net.Conn, o netpoll.Options) (transport.Stream, error) { return blocking.Adopt(nc, o) }

// AdoptListener takes over nl.
func AdoptListener(nl net.Listener, o netpoll.Options) (transport.Acceptor, error) {
	return blocking.AdoptListener(nl, o), nil
}

// AdoptFile takes over f, unless it fails.
func AdoptFile(f *os.File) (transport.Stream, error) { return blocking.AdoptFile(f) }

// WatchFile fails, since only a poller can say that a file is ready.
func WatchFile(*os.File) (transport.Stream, error) { return nil, errNoPoller }

// Send fails, since no stream has a socket to offer here.
func Send(netpoll.FD, []byte) (int, error) { return 0, errNoPoller }

// SendFile fails for the same reason.
func SendFile(netpoll.FD, *os.File, int64, int) (int, error) { return 0, errNoPoller }

// AdoptPackets takes over pc, unless it fails.
func AdoptPackets(pc net.PacketConn, o netpoll.Options) (transport.Packets, error) {
	return blocking.AdoptPackets(pc, o)
}
