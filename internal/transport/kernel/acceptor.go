//go:build (linux || darwin || freebsd) && !eddy_portable

package kernel

import (
	"errors"
	"net"
	"os"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/eddy/eddy/internal/transport"
	"github.com/eddy/eddy/internal/transport/descriptor"
	"github.com/eddy/eddy/internal/transport/sock"
	"github.com/eddy/eddy/netpoll"
)

type acceptor struct {
	endpoint
	unix      *net.UnixListener // is kept open, since to close it removes the socket's file; or nil
	closePath func() error      // closes that
	options   *netpoll.Options  // for each connection; nil if it inherits them
	reached   *net.TCPAddr      // see reachedAt
	inherit   inheritance       // empty unless Listen made a TCP listener
	shared    bool              // another holder may clear O_NONBLOCK
}

// newAcceptor takes over nl, unless it fails.
func newAcceptor(nl net.Listener, raw syscall.Conn) (*acceptor, error) {
	fd, err := netpoll.Dup(raw)
	if err != nil {
		return nil, err
	}
	a := &acceptor{endpoint: endpoint{fd: fd, local: nl.Addr()}}
	if a.unix, _ = nl.(*net.UnixListener); a.unix != nil {
		a.closePath = transport.ListenerCloser(nl)
	} else {
		_ = nl.Close() // the duplicate keeps the socket open
	}
	return a, nil
}

func (a *acceptor) Accept() (transport.Stream, error) {
	if a.shared && !a.prepareShared() {
		return nil, netpoll.ErrAgain
	}
	fd, remote, err := sock.Accept(a.fd)
	if err != nil {
		return nil, err
	}
	a.inherit.pass(a.fd, fd)
	s := socket{endpoint{fd: fd, local: a.local}}
	if tcp, ok := a.local.(*net.TCPAddr); ok && tcp.IP.IsUnspecified() {
		s.local, err = a.reachedAt(fd)
	}
	if err == nil && a.options != nil {
		err = sock.Configure(fd, a.local.Network(), *a.options)
	}
	if err != nil {
		return nil, errors.Join(err, sock.Reset(fd))
	}
	if tcp, ok := remote.(*net.TCPAddr); ok && tcp.Zone == "" {
		return &accepted{socket: s, ip: tcp.AddrPort().Addr().As16(), port: tcp.AddrPort().Port()}, nil
	}
	return &connection{socket: s, remote: remote}, nil
}

// prepareShared reports whether there may be a connection to accept. accept has no flag of its own against blocking,
// so this looks at the backlog and also restores O_NONBLOCK. The call could then block only if, in between, another
// holder both cleared the flag and took the connection.
func (a *acceptor) prepareShared() bool {
	if n, err := unix.Poll([]unix.PollFd{{Fd: int32(a.fd), Events: unix.POLLIN}}, 0); err == nil && n == 0 {
		return false
	}
	descriptor.KeepNonblocking(uintptr(a.fd))
	return true
}

// reachedAt returns which of the machine's addresses a connection came to. Most come to the same, and share it.
func (a *acceptor) reachedAt(fd netpoll.FD) (net.Addr, error) {
	local, err := sock.LocalAddr(fd, "tcp")
	if errors.Is(err, syscall.ECONNRESET) || errors.Is(err, syscall.EINVAL) {
		return a.local, nil // A BSD may forget the address of a connection that was reset, which is no fault of the listener.
	}
	if tcp, ok := local.(*net.TCPAddr); ok {
		if tcp.AddrPort() != a.reached.AddrPort() {
			a.reached = tcp
		}
		return a.reached, err
	}
	return local, err
}

func (a *acceptor) SetBacklog(n int) error { return descriptor.SetBacklog(uintptr(a.fd), n) }

func (a *acceptor) File() (*os.File, error) {
	f, err := a.duplicate()
	if err == nil {
		if a.shared = true; a.unix != nil {
			a.unix.SetUnlinkOnClose(false)
		}
	}
	return f, err
}

func (a *acceptor) Close() error {
	err := a.endpoint.Close()
	if a.closePath != nil {
		_ = a.closePath() // whoever gave it to Adopt may have closed it
	}
	return err
}
