//go:build (linux || darwin || freebsd) && !eddy_portable

package kernel

import (
	"errors"
	"net"
	"os"
	"runtime"
	"syscall"

	"github.com/eddy/eddy/internal/transport"
	"github.com/eddy/eddy/netpoll"
)

func (s *socket) Delivery() (transport.Delivery, int, error) {
	return DeliveryOf(s.fd, s.local, s.shut)
}

// DeliveryOf is [transport.Stream.Delivery] for a stream socket. shut says that its writing half is closed.
func DeliveryOf(fd netpoll.FD, local net.Addr, shut bool) (transport.Delivery, int, error) {
	d, pending := ask(fd, local, shut)
	if d != transport.Unconfirmed {
		return d, pending, nil
	}
	// A reset leaves the count as it was, so a socket with bytes outstanding is asked whether it still lives.
	switch err := fd.Connected(); {
	case err == nil:
		return d, pending, nil
	case !errors.Is(err, netpoll.ErrAgain):
		return d, pending, os.NewSyscallError("write", errors.Unwrap(err))
	}
	if d, pending = ask(fd, local, shut); d != transport.Unconfirmed { // it has just ended in the ordinary way
		return d, pending, nil
	}
	return d, pending, os.NewSyscallError("write", syscall.ECONNRESET)
}

func ask(fd netpoll.FD, local net.Addr, shut bool) (transport.Delivery, int) {
	switch n, err := fd.Undelivered(); {
	case err != nil:
		return transport.Unknown, 0
	case n == 0:
		return transport.Delivered, 0
	case local.Network() == "unix": // the bytes are in the peer's own queue
		return transport.Safe, n
	case n == 1 && shut && runtime.GOOS == "linux": // which counts the FIN
		return transport.Safe, 0
	default:
		return transport.Unconfirmed, n
	}
}
