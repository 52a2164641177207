package transport

import (
	"context"
	"net"
	"net/netip"
	"strconv"
	"strings"

	"github.com/eddy/eddy/netpoll"
)

// Resolver is the Resolve and Lookup of a [Network] whose names are the system's.
type Resolver struct{}

// Resolve handles a path, or a numeric host and port. As in package net, no host means this machine.
func (Resolver) Resolve(network, address string) ([]net.Addr, error) {
	if network == "unix" {
		return []net.Addr{&net.UnixAddr{Net: network, Name: address}}, nil
	}
	host, service, err := net.SplitHostPort(address)
	if err != nil {
		return nil, err
	}
	port, err := strconv.Atoi("0" + service)
	if err != nil {
		return nil, netpoll.ErrAgain
	}
	if port > 0xffff {
		return nil, &net.AddrError{Err: "invalid port", Addr: service}
	}
	ips, ok := numeric(host)
	if !ok {
		return nil, netpoll.ErrAgain
	}
	return endpoints(network, host, ips, port)
}

func numeric(host string) ([]netip.Addr, bool) {
	ip, err := netip.ParseAddr(host)
	v4, v6 := netip.AddrFrom4([4]byte{127, 0, 0, 1}), netip.IPv6Loopback()
	switch {
	case host == "" || ip == netip.IPv6Unspecified():
		return []netip.Addr{v4, v6}, true
	case ip == netip.IPv4Unspecified():
		return []netip.Addr{v4}, true
	}
	return []netip.Addr{ip}, err == nil
}

// Lookup asks [net.DefaultResolver].
func (Resolver) Lookup(ctx context.Context, network, address string) ([]net.Addr, error) {
	host, service, err := net.SplitHostPort(address)
	if err != nil {
		return nil, err
	}
	port, err := net.DefaultResolver.LookupPort(ctx, network, service)
	if err != nil {
		return nil, err
	}
	ips, ok := numeric(host)
	if !ok {
		if ips, err = net.DefaultResolver.LookupNetIP(ctx, "ip"+network[len("tcp"):], host); err != nil {
			return nil, err
		}
	}
	return endpoints(network, host, ips, port)
}

// endpoints joins port to those of ips that the network can reach.
func endpoints(network, host string, ips []netip.Addr, port int) ([]net.Addr, error) {
	var addrs []net.Addr
	for _, ip := range ips {
		switch ap := netip.AddrPortFrom(ip.Unmap(), uint16(port)); {
		case strings.HasSuffix(network, "4") && !ap.Addr().Is4(), strings.HasSuffix(network, "6") && ap.Addr().Is4():
		case strings.HasPrefix(network, "udp"):
			addrs = append(addrs, net.UDPAddrFromAddrPort(ap))
		default:
			addrs = append(addrs, net.TCPAddrFromAddrPort(ap))
		}
	}
	if len(addrs) == 0 {
		return nil, &net.AddrError{Err: "no suitable address found", Addr: host}
	}
	return addrs, nil
}
