package descriptor

import "syscall"

// IsIPv6Only reports whether fd is an IPv6 socket that refuses IPv4 addresses.
func IsIPv6Only(fd uintptr) bool {
	only, err := syscall.GetsockoptInt(syscall.Handle(fd), syscall.IPPROTO_IPV6, syscall.IPV6_V6ONLY)
	return err == nil && only != 0
}

// MaxDatagram returns zero, since only the protocol limits a datagram's size.
func MaxDatagram(uintptr) int { return 0 }
