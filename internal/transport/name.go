package transport

import "net"

// A Name is the address of an endpoint that is no socket.
type Name struct{ Net, Name string }

// Network implements [net.Addr].
func (n Name) Network() string { return n.Net }
func (n Name) String() string  { return n.Name }

// IsWildcard reports whether a datagram socket with that address receives on all of the machine's.
func IsWildcard(local net.Addr) bool {
	udp, ok := local.(*net.UDPAddr)
	return ok && (udp.IP == nil || udp.IP.IsUnspecified() || udp.IP.IsMulticast())
}
