//go:build (linux || darwin || freebsd) && !eddy_portable

package netpoll

import (
	"errors"
	"os"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/eddy/eddy/internal/transport/descriptor"
	"github.com/eddy/eddy/internal/transport/fault"
	"github.com/eddy/eddy/internal/transport/sys"
)

// Dup returns a duplicate of c's descriptor. The two share their mode, so c's becomes non-blocking too.
func Dup(c syscall.Conn) (FD, error) {
	raw, err := c.SyscallConn()
	if err != nil {
		return -1, err
	}
	var dup int
	if closed := raw.Control(func(fd uintptr) {
		dup, err = sys.Call(fault.Dup, "fcntl", func() (int, error) { return unix.FcntlInt(fd, unix.F_DUPFD_CLOEXEC, 0) })
	}); closed != nil || err != nil {
		return -1, errors.Join(closed, err)
	}
	if err := sys.Do(fault.Option, "fcntl", func() error { return unix.SetNonblock(dup, true) }); err != nil {
		return -1, errors.Join(err, FD(dup).Close())
	}
	return FD(dup), nil
}

// Read reads from a descriptor of any kind. At the end of input it returns [io.EOF].
func (fd FD) Read(p []byte) (int, error) {
	if len(p) == 0 {
		return 0, nil
	}
	return sys.EndOfInput(sys.Call(fault.Read, "read", func() (int, error) { return unix.Read(int(fd), p[:min(len(p), sys.MaxTransfer)]) }))
}

// Write writes as much of p as a descriptor of any kind takes now, which is no error if it is less than all.
func (fd FD) Write(p []byte) (int, error) {
	p = p[:fault.Shorten(min(len(p), sys.MaxTransfer))]
	return sys.Transferred(sys.Call(fault.Write, "write", func() (int, error) { return unix.Write(int(fd), p) }))
}

// Close closes fd. It is closed even if there is an error, so never call Close again. It does not wait for a socket's
// peer, whatever SO_LINGER says.
func (fd FD) Close() error {
	descriptor.StopLingering(uintptr(fd))
	err := unix.Close(int(fd))
	if err == nil {
		err = fault.At(fault.Close)
	}
	if errors.Is(err, unix.EINTR) {
		return nil
	}
	return os.NewSyscallError("close", err)
}

func (t *Transfer) run() {
	if t.Send {
		t.N, t.Err = t.FD.Send(t.Data)
	} else {
		t.N, t.Err = t.FD.Receive(t.Data)
	}
}
