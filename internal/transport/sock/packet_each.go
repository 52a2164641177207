//go:build (linux || darwin || freebsd) && !eddy_portable

package sock

// This file is how macOS and FreeBSD carry datagrams, with a system call for each. It compiles on Linux too, where
// its tests run.

import (
	"errors"
	"net/netip"

	"golang.org/x/sys/unix"

	"github.com/eddy/eddy/internal/transport"
	"github.com/eddy/eddy/internal/transport/fault"
	"github.com/eddy/eddy/internal/transport/sys"
	"github.com/eddy/eddy/netpoll"
)

const maxEach = 16 // datagrams in one receiveEach or sendEach

func receiveEach(fd netpoll.FD, packets []transport.Packet) (int, error) {
	packets = packets[:min(len(packets), maxEach)]
	for i, p := range packets {
		var from unix.Sockaddr
		size, err := sys.Call(fault.Read, "recvfrom", func() (size int, err error) {
			size, from, err = unix.Recvfrom(int(fd), p.Data, unix.MSG_DONTWAIT)
			return size, err
		})
		if i > 0 && errors.Is(err, netpoll.ErrAgain) {
			return i, nil
		}
		if err != nil {
			return i, err
		}
		packets[i] = transport.Packet{Data: p.Data[:size], Addr: addrPort(from)}
	}
	return len(packets), nil
}

func sendEach(fd netpoll.FD, packets []transport.Packet) (int, error) {
	packets = packets[:min(len(packets), maxEach)]
	var own unix.Sockaddr
	for i, p := range packets {
		var to unix.Sockaddr
		var err error
		if p.Addr.IsValid() && own == nil {
			err = sys.Do(fault.Name, "getsockname", func() (err error) {
				own, err = unix.Getsockname(int(fd))
				return err
			})
		}
		if p.Addr.IsValid() && err == nil {
			to, err = inFamilyOf(own, p.Addr)
		}
		if err != nil {
			return i + 1, err
		}
		send := func() error {
			return sys.Do(fault.Write, "sendto", func() error { return unix.Sendto(int(fd), p.Data, 0, to) })
		}
		switch err := send(); {
		case errors.Is(err, netpoll.ErrAgain):
			return i, err
		case err != nil:
			n, err := resend(err, send)
			return i + n, err
		}
	}
	return len(packets), nil
}

// inFamilyOf maps an IPv4 address into IPv6 for a socket of both families, which takes no other form.
func inFamilyOf(own unix.Sockaddr, to netip.AddrPort) (unix.Sockaddr, error) {
	ip := to.Addr().Unmap()
	if _, v4 := own.(*unix.SockaddrInet4); v4 && ip.Is4() {
		return &unix.SockaddrInet4{Addr: ip.As4(), Port: int(to.Port())}, nil
	}
	zone, err := zoneOf(ip)
	return &unix.SockaddrInet6{Addr: ip.As16(), Port: int(to.Port()), ZoneId: zone}, err
}
