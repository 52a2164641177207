//go:build !eddy_portable

package netpoll

import (
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/eddy/eddy/internal/transport/fault"
)

// Calls that cannot block are made raw. That spares telling the scheduler, and keeps it from taking the P away
// during a long send on loopback.

const (
	tcpKeepIdle = unix.TCP_KEEPIDLE
	soReusePort = unix.SO_REUSEPORT

	maxBuffers = 64 // in one Send
)

func result(n, _ uintptr, errno unix.Errno) (int, error) {
	if errno != 0 {
		return -1, errno
	}
	return int(n), nil
}

func newSocket(family, kind int) (FD, error) {
	fd, err := call(fault.Socket, "socket", func() (int, error) {
		return unix.Socket(family, kind|unix.SOCK_NONBLOCK|unix.SOCK_CLOEXEC, 0)
	})
	return FD(fd), err
}

func (fd FD) accept() (FD, unix.Sockaddr, error) {
	var sa unix.Sockaddr
	conn, err := call(fault.Accept, "accept4", func() (conn int, err error) {
		conn, sa, err = unix.Accept4(int(fd), unix.SOCK_NONBLOCK|unix.SOCK_CLOEXEC)
		return conn, err
	})
	return FD(conn), sa, err
}

// Receive is [FD.Read] for a stream socket, and faster.
func (fd FD) Receive(p []byte) (int, error) {
	if len(p) == 0 {
		return 0, nil
	}
	return endOfInput(call(fault.Read, "read", func() (int, error) {
		return result(unix.RawSyscall6(unix.SYS_RECVFROM, uintptr(fd), uintptr(unsafe.Pointer(&p[0])), uintptr(len(p)), unix.MSG_DONTWAIT, 0, 0))
	}))
}

// Send sends as much of the buffers, in order, as a stream socket takes now. It raises no SIGPIPE.
func (fd FD) Send(buffers ...[]byte) (int, error) {
	const flags = unix.MSG_DONTWAIT | unix.MSG_NOSIGNAL
	if len(buffers) == 0 {
		return 0, nil
	}
	if p := buffers[0][:fault.Shorten(len(buffers[0]))]; len(buffers) == 1 || len(p) < len(buffers[0]) {
		return transferred(call(fault.Write, "write", func() (int, error) {
			return result(unix.RawSyscall6(unix.SYS_SENDTO, uintptr(fd), uintptr(unsafe.Pointer(unsafe.SliceData(p))), uintptr(len(p)), flags, 0, 0))
		}))
	}
	var vectors [maxBuffers]unix.Iovec
	buffers = buffers[:min(len(buffers), maxBuffers)]
	for i, p := range buffers {
		vectors[i].Base = unsafe.SliceData(p)
		vectors[i].SetLen(len(p))
	}
	message := unix.Msghdr{Iov: &vectors[0]}
	message.SetIovlen(len(buffers))
	return transferred(call(fault.Write, "writev", func() (int, error) {
		return result(unix.RawSyscall(unix.SYS_SENDMSG, uintptr(fd), uintptr(unsafe.Pointer(&message)), flags))
	}))
}

// Undelivered returns how much of what a stream socket took has not been confirmed by its peer.
func (fd FD) Undelivered() (int, error) {
	return call(fault.Option, "ioctl", func() (int, error) {
		n, err := unix.IoctlGetUint32(int(fd), unix.SIOCOUTQ)
		return int(n), err
	})
}
