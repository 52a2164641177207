//go:build (linux || darwin || freebsd) && !eddy_portable

package kernel

import (
	"errors"
	"net"
	"os"
	"runtime"
	"syscall"

	"github.com/eddy/eddy/internal/transport"
	"github.com/eddy/eddy/internal/transport/descriptor"
	"github.com/eddy/eddy/internal/transport/sock"
	"github.com/eddy/eddy/netpoll"
)

func (s *socket) Delivery() (transport.Delivery, int, error) {
	return Sender{FD: s.fd, Local: s.local, Shut: s.shut, ResetEmpties: ResetEmpties}.Delivery()
}

// ResetEmpties says whether this kernel drops a TCP socket's send buffer when the connection breaks.
const ResetEmpties = runtime.GOOS == "freebsd"

// A Sender is a stream socket, and what its owner knows of it.
type Sender struct {
	FD    netpoll.FD
	Local net.Addr
	Shut  bool // its writing half is closed

	// A kernel tells of a reset once, and may have told a read on another goroutine.
	Reading bool  // such a read is under way
	ReadErr error // what the last has returned

	ResetEmpties bool // as [ResetEmpties]
}

// Delivery is [transport.Stream.Delivery].
func (s Sender) Delivery() (transport.Delivery, int, error) {
	d, pending := s.count()
	if d == transport.Unconfirmed {
		// Most kernels leave the count as it was at a reset, so the socket is asked whether it still lives.
		ended, err := s.ended()
		if !ended || err != nil {
			return d, pending, err
		}
		d, pending = s.count() // it may just have ended in the ordinary way
		if d == transport.Unconfirmed {
			return d, pending, errReset
		}
	}
	if d == transport.Delivered && s.ResetEmpties && s.Local.Network() != "unix" {
		return s.explainEmpty()
	}
	return d, pending, nil
}

var errReset = os.NewSyscallError("write", syscall.ECONNRESET)

// ended reports whether the connection is over, and why if the kernel still knows.
func (s Sender) ended() (bool, error) {
	switch err := sock.Connected(s.FD); {
	case err == nil:
		return false, nil
	case errors.Is(err, netpoll.ErrAgain): // macOS names no peer once both halves are shut, even while it is still sending.
		return !descriptor.IsSendingLast(uintptr(s.FD)), nil
	default:
		return true, os.NewSyscallError("write", errors.Unwrap(err))
	}
}

// explainEmpty tells a send buffer that the peer has emptied from one that a reset has. It cannot tell whether the peer
// had everything before its reset, and so counts that as a loss too.
func (s Sender) explainEmpty() (transport.Delivery, int, error) {
	ended, err := s.ended()
	errno, readFailed := errors.AsType[syscall.Errno](s.ReadErr)
	switch {
	case !ended:
		return transport.Delivered, 0, nil
	case err != nil:
		return transport.Unconfirmed, 0, err
	case readFailed:
		return transport.Unconfirmed, 0, os.NewSyscallError("write", errno)
	case !s.Shut: // An ordinary end takes both sides.
		return transport.Unconfirmed, 0, errReset
	case s.Reading: // It is about to return, perhaps with the error.
		return transport.Unconfirmed, 0, nil
	}
	return transport.Delivered, 0, nil
}

func (s Sender) count() (transport.Delivery, int) {
	switch n, err := sock.Undelivered(s.FD); {
	case err != nil:
		return transport.Unknown, 0
	case n == 0:
		return transport.Delivered, 0
	case s.Local.Network() == "unix": // the bytes are in the peer's own queue
		return transport.Safe, n
	case n == 1 && s.Shut && runtime.GOOS == "linux": // which counts the FIN
		return transport.Safe, 0
	default:
		return transport.Unconfirmed, n
	}
}
