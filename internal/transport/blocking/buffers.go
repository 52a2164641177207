//go:build unix || windows

package blocking

import (
	"cmp"
	"errors"
	"os"
	"syscall"

	"github.com/eddy/eddy/netpoll"
)

func sizeBuffers(fd uintptr, o netpoll.Options) error {
	return cmp.Or(
		setSize(syscall.SetsockoptInt, fd, syscall.SO_RCVBUF, o.ReadBuffer),
		setSize(syscall.SetsockoptInt, fd, syscall.SO_SNDBUF, o.WriteBuffer),
	)
}

// setSize is generic because a socket is an int on Unix and a Handle on Windows.
func setSize[S ~int | ~uintptr](set func(socket S, level, option, value int) error, fd uintptr, option, size int) error {
	if size == 0 {
		return nil
	}
	err := set(S(fd), syscall.SOL_SOCKET, option, min(size, 1<<30))
	if errors.Is(err, syscall.EINVAL) { // On macOS the connection has ended, which its next read will say.
		return nil
	}
	return os.NewSyscallError("setsockopt", err)
}
