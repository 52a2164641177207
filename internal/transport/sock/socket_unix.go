//go:build (linux || darwin || freebsd) && !eddy_portable

package sock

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
	"github.com/eddy/eddy/internal/transport/sys"
	"github.com/eddy/eddy/netpoll"
)

// Connect begins to connect a new socket to a [*net.TCPAddr], a [*net.UDPAddr] or a [*net.UnixAddr]. When the
// socket is writable, [Connected] has the outcome.
func Connect(to net.Addr, o netpoll.Options) (netpoll.FD, error) {
	family, kind, sa, err := destination(to)
	if err != nil {
		return -1, err
	}
	fd, err := newSocket(family, kind)
	if err != nil {
		return -1, err
	}
	if err = Configure(fd, to.Network(), o); err == nil && family != unix.AF_UNIX && o.LocalAddr.IsValid() {
		err = bind(fd, o.LocalAddr)
	}
	if err == nil {
		if o.Control != nil {
			descriptor.ConnectAtOnce(uintptr(fd))
		}
		err = sys.Do(fault.Connect, "connect", func() error { return unix.Connect(int(fd), sa) })
	}
	// A connect that a signal interrupts goes on, and so the next finds it under way or done.
	if err != nil && !errors.Is(err, unix.EINPROGRESS) && !errors.Is(err, unix.EALREADY) && !errors.Is(err, unix.EISCONN) {
		_ = fd.Close() // err says more
		return -1, err
	}
	return fd, nil
}

func bind(fd netpoll.FD, local netip.AddrPort) error {
	_, _, sa, err := destination(net.TCPAddrFromAddrPort(local))
	if err != nil {
		return err
	}
	return sys.Do(fault.Connect, "bind", func() error { return unix.Bind(int(fd), sa) })
}

// Connected returns nil if the socket is connected, ErrAgain while it is connecting, or else why it failed.
func Connected(fd netpoll.FD) error {
	errno, err := sys.Call(fault.Option, "getsockopt", func() (int, error) {
		return unix.GetsockoptInt(int(fd), unix.SOL_SOCKET, unix.SO_ERROR)
	})
	if err != nil {
		return err
	}
	if errno != 0 {
		return os.NewSyscallError("connect", unix.Errno(errno))
	}
	if _, err = RemoteAddr(fd, "tcp"); !errors.Is(err, unix.ENOTCONN) && !errors.Is(err, unix.EINVAL) {
		return err
	}
	// A Unix socket connects at once or not at all, but macOS and FreeBSD forget a peer that has closed since.
	if local, _ := LocalAddr(fd, "tcp"); local != nil && local.Network() == "unix" {
		return nil
	}
	return netpoll.ErrAgain
}

// Accept returns a listener's next connection, and its peer's address.
func Accept(fd netpoll.FD) (netpoll.FD, net.Addr, error) {
	for {
		conn, sa, err := accept(fd)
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
func Configure(fd netpoll.FD, network string, o netpoll.Options) error {
	var errs []error
	set := func(level, option, value int) {
		if err := setOption(fd, level, option, value); !inapplicable(err) {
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
		errs = append(errs, keepErrors(fd))
	}
	if o.ReadBuffer > 0 {
		set(unix.SOL_SOCKET, unix.SO_RCVBUF, min(o.ReadBuffer, sys.MaxTransfer))
	}
	if o.WriteBuffer > 0 {
		set(unix.SOL_SOCKET, unix.SO_SNDBUF, min(o.WriteBuffer, sys.MaxTransfer))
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
func ReusePort(fd netpoll.FD) error { return setOption(fd, unix.SOL_SOCKET, soReusePort, 1) }

func setOption(fd netpoll.FD, level, option, value int) error {
	return sys.Do(fault.Option, "setsockopt", func() error { return unix.SetsockoptInt(int(fd), level, option, value) })
}

func onOff(on bool) int {
	if on {
		return 1
	}
	return 0
}

// CloseWrite tells a socket's peer, after what was sent, that no more will follow.
func CloseWrite(fd netpoll.FD) error {
	return sys.Do(fault.Shutdown, "shutdown", func() error { return unix.Shutdown(int(fd), unix.SHUT_WR) })
}

// Reset closes a socket as Close does, but drops what is unsent, and a TCP peer gets an error.
func Reset(fd netpoll.FD) error {
	_ = sys.Do(fault.Option, "setsockopt", func() error { // some kernels refuse once the connection is dead anyway
		return unix.SetsockoptLinger(int(fd), unix.SOL_SOCKET, unix.SO_LINGER, &unix.Linger{Onoff: 1})
	})
	return fd.Close()
}

// WriteOnly reports whether fd cannot be read, as the writing end of a pipe cannot.
func WriteOnly(fd netpoll.FD) (bool, error) {
	flags, err := sys.Call(fault.Option, "fcntl", func() (int, error) { return unix.FcntlInt(uintptr(fd), unix.F_GETFL, 0) })
	return err == nil && flags&unix.O_ACCMODE == unix.O_WRONLY, err
}
