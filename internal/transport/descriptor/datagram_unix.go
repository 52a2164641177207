//go:build unix

package descriptor

import (
	"runtime"

	"golang.org/x/sys/unix"
)

// IsIPv6Only reports whether fd is an IPv6 socket that refuses IPv4 addresses.
func IsIPv6Only(fd uintptr) bool {
	only, err := unix.GetsockoptInt(int(fd), unix.IPPROTO_IPV6, unix.IPV6_V6ONLY)
	return err == nil && only != 0
}

// MaxDatagram returns the size above which a socket refuses every datagram, or zero if only the protocol limits that.
// On macOS and FreeBSD a datagram has to fit the send buffer.
func MaxDatagram(fd uintptr) int {
	if runtime.GOOS != "darwin" && runtime.GOOS != "freebsd" {
		return 0
	}
	size, err := unix.GetsockoptInt(int(fd), unix.SOL_SOCKET, unix.SO_SNDBUF)
	if err != nil {
		return 0
	}
	return size
}
