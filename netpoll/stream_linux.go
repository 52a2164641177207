//go:build !eddy_portable

package netpoll

import (
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/eddy/eddy/internal/transport/fault"
	"github.com/eddy/eddy/internal/transport/sys"
)

// Calls that cannot block are made raw. That spares telling the scheduler, and keeps it from taking the P away
// during a long send on loopback.

const maxBuffers = 64 // in one Send

// Receive is [FD.Read] for a stream socket, and faster.
func (fd FD) Receive(p []byte) (int, error) {
	if len(p) == 0 {
		return 0, nil
	}
	return sys.EndOfInput(sys.Call(fault.Read, "read", func() (int, error) {
		return sys.Result(unix.RawSyscall6(unix.SYS_RECVFROM, uintptr(fd), uintptr(unsafe.Pointer(&p[0])), uintptr(len(p)), unix.MSG_DONTWAIT, 0, 0))
	}))
}

// Send sends as much of the buffers, in order, as a stream socket takes now. It raises no SIGPIPE.
func (fd FD) Send(buffers ...[]byte) (int, error) {
	const flags = unix.MSG_DONTWAIT | unix.MSG_NOSIGNAL
	if len(buffers) == 0 {
		return 0, nil
	}
	if p := buffers[0][:fault.Shorten(len(buffers[0]))]; len(buffers) == 1 || len(p) < len(buffers[0]) {
		return sys.Transferred(sys.Call(fault.Write, "write", func() (int, error) {
			return sys.Result(unix.RawSyscall6(unix.SYS_SENDTO, uintptr(fd), uintptr(unsafe.Pointer(unsafe.SliceData(p))), uintptr(len(p)), flags, 0, 0))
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
	return sys.Transferred(sys.Call(fault.Write, "writev", func() (int, error) {
		return sys.Result(unix.RawSyscall(unix.SYS_SENDMSG, uintptr(fd), uintptr(unsafe.Pointer(&message)), flags))
	}))
}
