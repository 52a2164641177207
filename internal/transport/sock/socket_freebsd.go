//go:build !eddy_portable

package sock

import (
	"golang.org/x/sys/unix"

	"github.com/eddy/eddy/internal/transport/fault"
	"github.com/eddy/eddy/internal/transport/sys"
	"github.com/eddy/eddy/netpoll"
)

const (
	tcpKeepIdle = unix.TCP_KEEPIDLE
	soReusePort = unix.SO_REUSEPORT_LB // plain SO_REUSEPORT gives all the traffic to one socket

	fionwrite = 0x40046677 // _IOR('f', 119, int) in sys/filio.h

	socketFlags = unix.SOCK_NONBLOCK | unix.SOCK_CLOEXEC
)

func newSocket(family, kind int) (netpoll.FD, error) {
	fd, err := sys.Call(fault.Socket, "socket", func() (int, error) { return unix.Socket(family, kind|socketFlags, 0) })
	return netpoll.FD(fd), err
}

func accept(fd netpoll.FD) (_ netpoll.FD, sa unix.Sockaddr, err error) {
	conn, err := sys.Call(fault.Accept, "accept4", func() (conn int, err error) {
		conn, sa, err = unix.Accept4(int(fd), socketFlags)
		return conn, err
	})
	return netpoll.FD(conn), sa, err
}

// Undelivered returns how much of what a stream socket took has not been confirmed by its peer.
func Undelivered(fd netpoll.FD) (int, error) {
	return sys.Call(fault.Option, "ioctl", func() (int, error) { return unix.IoctlGetInt(int(fd), fionwrite) })
}
