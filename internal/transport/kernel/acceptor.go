//go:build (linux || darwin || freebsd) && !eddy_portable

package kernel

import (
	"errors"
	"net"
	"syscall"

	"github.com/eddy/eddy/internal/transport"
	"github.com/eddy/eddy/netpoll"
)

type acceptor struct {
	endpoint
	path    *net.UnixListener // kept open, since closing it is what removes the socket's file; or nil
	options *netpoll.Options  // for each connection; nil if it inherits them
}

// newAcceptor takes over nl, unless it fails.
func newAcceptor(nl net.Listener, raw syscall.Conn) (*acceptor, error) {
	fd, err := netpoll.Dup(raw)
	if err != nil {
		return nil, err
	}
	a := &acceptor{endpoint: endpoint{fd: fd, local: nl.Addr()}}
	if a.path, _ = nl.(*net.UnixListener); a.path == nil {
		_ = nl.Close() // the duplicate keeps the socket open
	}
	return a, nil
}

func (a *acceptor) Accept() (transport.Stream, error) {
	fd, remote, err := a.fd.Accept()
	if err != nil {
		return nil, err
	}
	s := &socket{endpoint: endpoint{fd: fd, local: a.local}, remote: remote}
	if tcp, ok := a.local.(*net.TCPAddr); ok && tcp.IP.IsUnspecified() {
		s.local, err = fd.LocalAddr("tcp")
	}
	if err == nil && a.options != nil {
		err = fd.Configure(a.local.Network(), *a.options)
	}
	if err != nil {
		return nil, errors.Join(err, fd.Reset())
	}
	return s, nil
}

func (a *acceptor) Close() error {
	err := a.endpoint.Close()
	if a.path != nil {
		_ = a.path.Close() // whoever gave it to Adopt may have closed it
	}
	return err
}
