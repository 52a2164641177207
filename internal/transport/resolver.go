package transport

import (
	"context"
	"net"
	"net/netip"
	"strconv"
	"strings"

	"github.com/eddy/eddy/netpoll"
)

// Resolver is the Resolve and Lookup of a [Network] whose names are the system's, or else those of Hosts.
type Resolver struct {
	Hosts func(ctx context.Context, network, host string) ([]netip.Addr, error) // or nil
}

// HasName reports whether the host of an IP network's address is a name.
func HasName(network, address string) bool {
	host, _, err := net.SplitHostPort(address)
	_, isNumeric := numeric(host)
	return err == nil && !isNumeric && (strings.HasPrefix(network, "tcp") || strings.HasPrefix(network, "udp"))
}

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
	if host == "" {
		return []netip.Addr{loopback4, netip.IPv6Loopback()}, true
	}
	ip, err := netip.ParseAddr(host)
	return []netip.Addr{ip}, err == nil
}

var loopback4 = netip.AddrFrom4([4]byte{127, 0, 0, 1})

// specified replaces each unspecified address with the loopback of its family, which is where a kernel takes it. As
// in package net, IPv4 is tried after a lone "::", for a machine that can bind that address and not reach it.
func specified(ips []netip.Addr) (all []netip.Addr) {
	for _, ip := range ips {
		switch ip.Unmap().WithZone("") {
		case netip.IPv4Unspecified():
			all = append(all, loopback4)
		case netip.IPv6Unspecified():
			if all = append(all, netip.IPv6Loopback()); len(ips) == 1 {
				all = append(all, loopback4)
			}
		default:
			all = append(all, ip)
		}
	}
	return all
}

// Lookup asks [net.DefaultResolver], unless there is a function for hosts.
func (r Resolver) Lookup(ctx context.Context, network, address string) ([]net.Addr, error) {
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
		lookUp := r.Hosts
		if lookUp == nil {
			lookUp = net.DefaultResolver.LookupNetIP
		}
		if ips, err = lookUp(ctx, "ip"+network[len("tcp"):], host); err != nil {
			return nil, err
		}
	}
	return endpoints(network, host, ips, port)
}

// endpoints joins port to those of ips that the network can reach.
func endpoints(network, host string, ips []netip.Addr, port int) ([]net.Addr, error) {
	var addrs []net.Addr
	for _, ip := range specified(ips) {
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
