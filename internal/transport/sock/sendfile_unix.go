//go:build (linux || darwin || freebsd) && !eddy_portable

package sock

import (
	"errors"
	"os"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/eddy/eddy/internal/transport/descriptor"
	"github.com/eddy/eddy/internal/transport/fault"
	"github.com/eddy/eddy/internal/transport/sys"
	"github.com/eddy/eddy/netpoll"
)

// fileErrors are what sendfile says of the file, or of the pair, rather than of the socket.
var fileErrors = []unix.Errno{
	unix.EINVAL, unix.ENOSYS, unix.EOPNOTSUPP, unix.ENOTSUP, unix.ENOTSOCK, unix.ESPIPE, unix.EBADF, unix.EIO, unix.EISDIR,
	unix.EOVERFLOW, unix.ENOMEM,
}

// SendFile sends as much of n bytes of f, from offset on, as a stream socket takes now. It leaves f's own offset alone,
// and may wait for the disk. If the kernel cannot send that part of f, for whatever reason, the error is
// [errors.ErrUnsupported]: read it instead, which tells why if that fails too.
func SendFile(fd netpoll.FD, f *os.File, offset int64, n int) (sent int, err error) {
	if n <= 0 { // to the BSDs that would mean all
		return 0, nil
	}
	descriptor.KeepNonblocking(uintptr(fd)) // sendfile has no flag for it
	descriptor.With(f, func(file uintptr) {
		sent, err = sys.Call(fault.Write, "sendfile", func() (int, error) {
			at := offset
			sent, err := unix.Sendfile(int(fd), int(file), &at, fault.Shorten(min(n, sys.MaxTransfer)))
			if sent > 0 { // the BSDs give an error as well if that is not all
				err = nil
			}
			return sent, err
		})
	})
	if errno, _ := errors.AsType[unix.Errno](err); sent == 0 && err == nil || slices.Contains(fileErrors, errno) {
		return 0, errors.ErrUnsupported
	}
	return sys.Transferred(sent, err)
}
