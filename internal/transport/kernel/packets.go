//go:build (linux || darwin || freebsd) && !eddy_portable

package kernel

import (
	"fmt"
	"net"
	"net/netip"
	"strconv"
	"strings"

	"github.com/eddy/eddy/internal/transport"
	"github.com/eddy/eddy/internal/transport/pktinfo"
	"github.com/eddy/eddy/internal/transport/sock"
	"github.com/eddy/eddy/netpoll"
)

type packets struct {
	endpoint
	remote net.Addr
	reach  transport.Reach
}

func newPackets(fd netpoll.FD, local, remote net.Addr) *packets {
	if transport.IsWildcard(local) {
		pktinfo.Enable(uintptr(fd))
	}
	return &packets{endpoint{fd: fd, local: local}, remote, transport.ReachOf(uintptr(fd), local)}
}

func (p *packets) RemoteAddr() net.Addr { return p.remote }

// Admit also turns a zone's name into its number, which is how a sender's address has it.
func (p *packets) Admit(size int, to netip.AddrPort) (netip.AddrPort, error) {
	to, err := p.reach.Admit(size, to)
	ip := to.Addr()
	if err != nil || p.remote != nil || strings.Trim(ip.Zone(), "0123456789") == "" {
		return to, err
	}
	if !ip.IsLinkLocalUnicast() && !ip.IsMulticast() { // The kernel would not look at it.
		return netip.AddrPortFrom(ip.WithZone(""), to.Port()), nil
	}
	link, err := net.InterfaceByName(ip.Zone())
	if err != nil {
		return to, fmt.Errorf("zone %q: %w", ip.Zone(), err)
	}
	return netip.AddrPortFrom(ip.WithZone(strconv.Itoa(link.Index)), to.Port()), nil
}

func (p *packets) Receive(batch []transport.Packet, at []netip.Addr) (int, error) {
	return sock.ReceivePackets(p.fd, batch, at)
}

func (p *packets) Send(batch []transport.Packet, from []netip.Addr) (int, error) {
	return sock.SendPackets(p.fd, batch, from)
}
