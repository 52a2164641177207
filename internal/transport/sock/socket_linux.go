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
	soReusePort = unix.SO_REUSEPORT
)

func newSocket(family, kind int) (netpoll.FD, error) {
	fd, err := sys.Call(fault.Socket, "socket", func() (int, error) {
		return unix.Socket(family, kind|unix.SOCK_NONBLOCK|unix.SOCK_CLOEXEC, 0)
	})
	return netpoll.FD(fd), err
}

func accept(fd netpoll.FD) (netpoll.FD, unix.Sockaddr, error) {
	var sa unix.Sockaddr
	conn, err := sys.Call(fault.Accept, "accept4", func() (conn int, err error) {
		conn, sa, err = unix.Accept4(int(fd), unix.SOCK_NONBLOCK|unix.SOCK_CLOEXEC)
		return conn, err
	})
	return netpoll.FD(conn), sa, err
}

// Undelivered returns how much of what a stream socket took has not been confirmed by its peer.
func Undelivered(fd netpoll.FD) (int, error) {
	return sys.Call(fault.Option, "ioctl", func() (int, error) {
		n, err := unix.IoctlGetUint32(int(fd), unix.SIOCOUTQ)
		return int(n), err
	})
}
