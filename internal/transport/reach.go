package transport

import (
	"fmt"
	"net"
	"net/netip"
	"syscall"

	"github.com/eddy/eddy/internal/transport/descriptor"
)

// The most that a datagram can carry. IPv4's limit on a packet counts its own header, and IPv6's does not.
const (
	maxPayload4 = 0xffff - 20 - 8
	maxPayload6 = 0xffff - 8
)

// A Reach is what a datagram socket can send at all, whatever the routes and the peers.
type Reach struct {
	IPv4, IPv6 bool
	MaxSize    int // if the socket has a limit of its own; or zero
}

// ReachOf returns the Reach of the UDP socket fd, which has the address local.
func ReachOf(fd uintptr, local net.Addr) Reach {
	udp, _ := local.(*net.UDPAddr)
	ip := udp.AddrPort().Addr().Unmap()
	both := ip.Is6() && IsWildcard(local) && !descriptor.IsIPv6Only(fd)
	return Reach{IPv4: both || !ip.Is6(), IPv6: ip.Is6(), MaxSize: descriptor.MaxDatagram(fd)}
}

// Admit is [Packets.Admit]. Like package net, it leaves it to the kernel to take an unspecified address for this machine.
func (r Reach) Admit(size int, to netip.AddrPort) (netip.AddrPort, error) {
	ip := to.Addr().Unmap()
	switch {
	case !ip.IsValid() && r.IPv6, ip == netip.IPv4Unspecified() && !r.IPv4:
		ip = netip.IPv6Unspecified()
	case !ip.IsValid():
		ip = netip.IPv4Unspecified()
	}
	limit := maxPayload6
	if ip.Is4() {
		limit = maxPayload4
	}
	if r.MaxSize > 0 {
		limit = min(limit, r.MaxSize)
	}
	switch {
	case ip.Is6() && !r.IPv6:
		return to, &net.AddrError{Err: "non-IPv4 address", Addr: ip.String()}
	case ip.Is4() && !r.IPv4:
		return to, fmt.Errorf("the socket has IPv6 only: %w", syscall.ENETUNREACH)
	case to.Port() == 0:
		return to, fmt.Errorf("nothing can be sent to port 0: %w", syscall.EINVAL)
	case size > limit:
		return to, fmt.Errorf("%w: %d bytes, where the socket takes %d", syscall.EMSGSIZE, size, limit)
	}
	return netip.AddrPortFrom(ip, to.Port()), nil
}
