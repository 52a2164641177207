//go:build (darwin || freebsd) && !eddy_portable

package sock

import (
	"net/netip"

	"github.com/eddy/eddy/internal/transport"
	"github.com/eddy/eddy/netpoll"
)

// ReceivePackets is as on Linux, but cannot tell the addresses for at.
func ReceivePackets(fd netpoll.FD, packets []transport.Packet, at []netip.Addr) (n int, err error) {
	clear(at)
	return receiveEach(fd, packets)
}

// SendPackets is as on Linux, but the kernel chooses where each datagram leaves from.
func SendPackets(fd netpoll.FD, packets []transport.Packet, _ []netip.Addr) (n int, err error) {
	return sendEach(fd, packets)
}

// keepErrors can do nothing: these kernels report ICMP errors to connected sockets only.
func keepErrors(netpoll.FD) error { return nil }
