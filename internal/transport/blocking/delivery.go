//go:build (linux || darwin || freebsd) && !eddy_portable

package blocking

import (
	"io"
	"net"
	"syscall"

	"github.com/eddy/eddy/internal/transport"
	"github.com/eddy/eddy/internal/transport/kernel"
	"github.com/eddy/eddy/netpoll"
)

// askKernel finds the socket inside c, if there is one.
func askKernel(c io.Closer, shut bool) (d transport.Delivery, pending int, err error) {
	d = transport.Unknown
	socket, ok := innermost(c).(interface {
		syscall.Conn
		LocalAddr() net.Addr
	})
	if !ok {
		return d, 0, nil
	}
	if raw, closed := socket.SyscallConn(); closed == nil {
		_ = raw.Control(func(fd uintptr) { d, pending, err = kernel.DeliveryOf(netpoll.FD(fd), socket.LocalAddr(), shut) })
	}
	if d == transport.Unconfirmed && shut && innermost(c) != c && err != nil {
		return transport.Unknown, 0, nil // what was lost may be only the wrapper's farewell to a peer that had closed
	}
	return d, pending, err
}
