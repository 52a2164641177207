//go:build (linux || darwin || freebsd) && !eddy_portable

package blocking

import (
	"github.com/eddy/eddy/internal/transport"
	"github.com/eddy/eddy/internal/transport/kernel"
	"github.com/eddy/eddy/netpoll"
)

// askKernel asks the stream's socket, if it has one. The caller holds mu.
func (s *stream) askKernel() (d transport.Delivery, pending int, err error) {
	d = transport.Unknown
	if s.socket == nil {
		return d, 0, nil
	}
	_ = s.socket.raw.Control(func(fd uintptr) {
		d, pending, err = kernel.Sender{
			FD: netpoll.FD(fd), Local: s.socket.local, Shut: s.out.shut,
			Reading: s.in.busy, ReadErr: s.in.err, ResetEmpties: kernel.ResetEmpties,
		}.Delivery()
	})
	if d == transport.Unconfirmed && s.out.shut && s.socket.wrapped && err != nil {
		return transport.Unknown, 0, nil // what was lost may be only the wrapper's farewell to a peer that had closed
	}
	return d, pending, err
}
