//go:build (linux || darwin || freebsd) && !eddy_portable

package netpoll

import (
	"cmp"
	"errors"
	"net"
	"net/netip"
	"os"
	"time"

	"golang.org/x/sys/unix"

	"github.com/eddy/eddy/internal/transport/descriptor"
	"github.com/eddy/eddy/internal/transport/fault"
)

// Connect begins to connect a new socket to a [*net.TCPAddr], a [*net.UDPAddr] or a [*net.UnixAddr]. When the
// socket is writable, [FD.Connected] has the outcome.
func Connect(to net.Addr, o Options) (FD, error) {
	family, kind, sa, err := destination(to)
	if err != nil {
		return -1, err
	}
	fd, err := newSocket(family, kind)
	if err != nil {
		return -1, err
	}
	if err = fd.Configure(to.Network(), o); err == nil && family != unix.AF_UNIX && o.LocalAddr.IsValid() {
		err = fd.bind(o.LocalAddr)
	}
	if err == nil {
		if o.Control != nil {
			descriptor.ConnectAtOnce(uintptr(fd))
		}
		err = do(fault.Connect, "connect", func() error { return unix.Connect(int(fd), sa) })
	}
	// A connect that a signal interrupts goes on, and so the next finds it under way or done.
	if err != nil && !errors.Is(err, unix.EINPROGRESS) && !errors.Is(err, unix.EALREADY) && !errors.Is(err, unix.EISCONN) {
		_ = fd.Close() // err says more
		return -1, err
	}
	return fd, nil
}

func (fd FD) bind(local netip.AddrPort) error {
	_, _, sa, err := destination(net.TCPAddrFromAddrPort(local))
	if err != nil {
		return err
	}
	return do(fault.Connect, "bind", func() error { return unix.Bind(int(fd), sa) })
}

// Connected returns nil if the socket is connected, [ErrAgain] while it is connecting, or else why it failed.
func (fd FD) Connected() error {
	errno, err := call(fault.Option, "getsockopt", func() (int, error) {
		return unix.GetsockoptInt(int(fd), unix.SOL_SOCKET, unix.SO_ERROR)
	})
	if err != nil {
		return err
	}
	if errno != 0 {
		return os.NewSyscallError("connect", unix.Errno(errno))
	}
	if _, err = fd.RemoteAddr("tcp"); !errors.Is(err, unix.ENOTCONN) && !errors.Is(err, unix.EINVAL) {
		return err
	}
	// A Unix socket connects at once or not at all, but macOS and FreeBSD forget a peer that has closed since.
	if local, _ := fd.LocalAddr("tcp"); local != nil && local.Network() == "unix" {
		return nil
	}
	return ErrAgain
}

// Accept returns a listener's next connection, and its peer's address.
func (fd FD) Accept() (FD, net.Addr, error) {
	for {
		conn, sa, err := fd.accept()
		if err == nil {
			return conn, address("tcp", sa), nil
		}
		if !errors.Is(err, unix.ECONNABORTED) && !errors.Is(err, unix.ECONNRESET) { // it died in the backlog
			return -1, nil, err
		}
	}
}

// Configure applies o to a socket of the given network, as package net names it. It skips an option that the
// protocol lacks, or that is refused because the connection has ended, which its next read will say.
func (fd FD) Configure(network string, o Options) error {
	var errs []error
	set := func(level, option, value int) {
		if err := fd.setOption(level, option, value); !inapplicable(err) {
			errs = append(errs, err)
		}
	}
	switch kindOf(network) {
	case "tcp":
		set(unix.IPPROTO_TCP, unix.TCP_NODELAY, onOff(!o.Nagle))
		set(unix.SOL_SOCKET, unix.SO_KEEPALIVE, onOff(o.KeepAlive >= 0))
		if o.KeepAlive >= 0 {
			const most = 32767 // Linux's limit
			seconds := int(min((cmp.Or(o.KeepAlive, 15*time.Second)-1)/time.Second+1, most))
			set(unix.IPPROTO_TCP, tcpKeepIdle, seconds)
			set(unix.IPPROTO_TCP, unix.TCP_KEEPINTVL, seconds)
		}
	case "udp":
		set(unix.SOL_SOCKET, unix.SO_BROADCAST, 1)
		errs = append(errs, fd.keepErrors())
	}
	if o.ReadBuffer > 0 {
		set(unix.SOL_SOCKET, unix.SO_RCVBUF, min(o.ReadBuffer, maxTransfer))
	}
	if o.WriteBuffer > 0 {
		set(unix.SOL_SOCKET, unix.SO_SNDBUF, min(o.WriteBuffer, maxTransfer))
	}
	if err := cmp.Or(errs...); err != nil || o.Control == nil {
		return err
	}
	return o.Control(uintptr(fd))
}

// inapplicable reports whether setsockopt failed for no fault of the option's value. Multipath TCP lacks the
// keep-alive times on older kernels. Once a connection has ended, macOS gives EINVAL and FreeBSD ECONNRESET.
func inapplicable(err error) bool {
	errno, _ := errors.AsType[unix.Errno](err)
	return errno == unix.EOPNOTSUPP || errno == unix.ENOPROTOOPT || errno == unix.EINVAL || errno == unix.ECONNRESET
}

// ReusePort lets other sockets that ask for it bind the same port. Linux and FreeBSD share the traffic among them.
func (fd FD) ReusePort() error { return fd.setOption(unix.SOL_SOCKET, soReusePort, 1) }

func (fd FD) setOption(level, option, value int) error {
	return do(fault.Option, "setsockopt", func() error { return unix.SetsockoptInt(int(fd), level, option, value) })
}

func onOff(on bool) int {
	if on {
		return 1
	}
	return 0
}

// CloseWrite tells a socket's peer, after what was sent, that no more will follow.
func (fd FD) CloseWrite() error {
	return do(fault.Shutdown, "shutdown", func() error { return unix.Shutdown(int(fd), unix.SHUT_WR) })
}

// Reset closes a socket as [FD.Close] does, but drops what is unsent, and a TCP peer gets an error.
func (fd FD) Reset() error {
	_ = do(fault.Option, "setsockopt", func() error { // some kernels refuse once the connection is dead anyway
		return unix.SetsockoptLinger(int(fd), unix.SOL_SOCKET, unix.SO_LINGER, &unix.Linger{Onoff: 1})
	})
	return fd.Close()
}
