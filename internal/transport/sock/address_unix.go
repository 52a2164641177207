//go:build (linux || darwin || freebsd) && !eddy_portable

package sock

import (
	"fmt"
	"net"
	"net/netip"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/eddy/eddy/internal/transport/fault"
	"github.com/eddy/eddy/internal/transport/sys"
	"github.com/eddy/eddy/netpoll"
)

// LocalAddr returns the address of a socket of the given network.
func LocalAddr(fd netpoll.FD, network string) (net.Addr, error) {
	return name(fd, network, "getsockname", unix.Getsockname)
}

// RemoteAddr returns the address of its peer.
func RemoteAddr(fd netpoll.FD, network string) (net.Addr, error) {
	return name(fd, network, "getpeername", unix.Getpeername)
}

func name(fd netpoll.FD, network, callName string, get func(int) (unix.Sockaddr, error)) (addr net.Addr, err error) {
	err = sys.Do(fault.Name, callName, func() error {
		sa, err := get(int(fd))
		addr = address(network, sa)
		return err
	})
	if err != nil {
		return nil, err
	}
	return addr, nil
}

// kindOf returns a network's name without its IP version.
func kindOf(network string) string { return strings.TrimRight(network, "46") }

func address(network string, sa unix.Sockaddr) net.Addr {
	switch sa := sa.(type) {
	case *unix.SockaddrUnix:
		return &net.UnixAddr{Net: "unix", Name: sa.Name}
	case nil: // an unnamed Unix socket, on some kernels
		return &net.UnixAddr{Net: "unix"}
	}
	if kindOf(network) == "udp" {
		return net.UDPAddrFromAddrPort(addrPort(sa))
	}
	return net.TCPAddrFromAddrPort(addrPort(sa))
}

func addrPort(sa unix.Sockaddr) netip.AddrPort {
	switch sa := sa.(type) {
	case *unix.SockaddrInet4:
		return netip.AddrPortFrom(netip.AddrFrom4(sa.Addr), uint16(sa.Port))
	case *unix.SockaddrInet6:
		return netip.AddrPortFrom(ipv6(sa.Addr, sa.ZoneId), uint16(sa.Port))
	}
	return netip.AddrPort{}
}

// ipv6 names a zone by its number, which package net accepts too, since finding its name takes system calls.
func ipv6(bytes [16]byte, zone uint32) netip.Addr {
	ip := netip.AddrFrom16(bytes).Unmap()
	if zone != 0 {
		ip = ip.WithZone(strconv.FormatUint(uint64(zone), 10))
	}
	return ip
}

func zoneOf(ip netip.Addr) (uint32, error) {
	if ip.Zone() == "" {
		return 0, nil
	}
	if n, err := strconv.ParseUint(ip.Zone(), 10, 32); err == nil {
		return uint32(n), nil
	}
	link, err := net.InterfaceByName(ip.Zone())
	if err != nil {
		return 0, fmt.Errorf("zone %q: %w", ip.Zone(), err)
	}
	return uint32(link.Index), nil
}

// destination returns what socket and connect need to reach to.
func destination(to net.Addr) (family, kind int, sa unix.Sockaddr, err error) {
	var ap netip.AddrPort
	switch to := to.(type) {
	case *net.UnixAddr:
		return unix.AF_UNIX, unix.SOCK_STREAM, &unix.SockaddrUnix{Name: to.Name}, nil
	case *net.TCPAddr:
		kind, ap = unix.SOCK_STREAM, to.AddrPort()
	case *net.UDPAddr:
		kind, ap = unix.SOCK_DGRAM, to.AddrPort()
	}
	switch ip := ap.Addr().Unmap(); {
	case !ip.IsValid():
		return 0, 0, nil, &net.AddrError{Err: "not a TCP, UDP or Unix address with a host", Addr: fmt.Sprint(to)}
	case ip.Is4():
		return unix.AF_INET, kind, &unix.SockaddrInet4{Addr: ip.As4(), Port: int(ap.Port())}, nil
	default:
		zone, err := zoneOf(ip)
		return unix.AF_INET6, kind, &unix.SockaddrInet6{Addr: ip.As16(), Port: int(ap.Port()), ZoneId: zone}, err
	}
}
