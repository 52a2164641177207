//go:build !eddy_portable

package sock

import (
	"errors"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/eddy/eddy/internal/transport/fault"
	"github.com/eddy/eddy/internal/transport/sys"
	"github.com/eddy/eddy/netpoll"
)

const (
	tcpKeepIdle = unix.TCP_KEEPALIVE
	soReusePort = unix.SO_REUSEPORT
)

func newSocket(family, kind int) (netpoll.FD, error) {
	return create(fault.Socket, "socket", func() (int, error) { return unix.Socket(family, kind, 0) })
}

func accept(fd netpoll.FD) (netpoll.FD, unix.Sockaddr, error) {
	var sa unix.Sockaddr
	conn, err := create(fault.Accept, "accept", func() (conn int, err error) {
		conn, sa, err = unix.Accept(int(fd))
		return conn, err
	})
	return conn, sa, err
}

// create does in three calls what other kernels do in one. The lock keeps a fork from coming between the first two.
func create(kind fault.Call, name string, open func() (int, error)) (netpoll.FD, error) {
	syscall.ForkLock.RLock()
	fd, err := sys.Call(kind, name, open)
	if err == nil {
		unix.CloseOnExec(fd)
	}
	syscall.ForkLock.RUnlock()
	if err != nil {
		return -1, err
	}
	if err := sys.Do(fault.Option, "fcntl", func() error { return unix.SetNonblock(fd, true) }); err != nil {
		return -1, errors.Join(err, netpoll.FD(fd).Close())
	}
	return netpoll.FD(fd), nil
}

// Undelivered returns how much of what a stream socket took has not been confirmed by its peer.
func Undelivered(fd netpoll.FD) (int, error) {
	return sys.Call(fault.Option, "getsockopt", func() (int, error) {
		return unix.GetsockoptInt(int(fd), unix.SOL_SOCKET, unix.SO_NWRITE)
	})
}
