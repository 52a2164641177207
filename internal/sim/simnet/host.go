package simnet

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"net/netip"
	"os"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"github.com/eddy/eddy/internal/transport"
	"github.com/eddy/eddy/netpoll"
)

// A Host is a [transport.Network] as one machine sees it. It has one address, which loopback and wildcard addresses
// stand for, but no other host can reach what is bound to loopback. The names of "unix" and "local" listeners are shared by all hosts.
type Host struct {
	net   *Network
	name  string
	ip    netip.Addr
	ports int // handed out so far
	links []*link

	dialing map[uint16]int     // the ports of the open connections that it has dialed
	bound   map[place]struct{} // where it may have a listener or a socket

	life   int  // counts its crashes and its boots
	down   bool // it has crashed, and has not booted since
	silent bool // not even a reset comes from it meanwhile
}

func named(network, name string) net.Addr {
	if network == "unix" {
		return &net.UnixAddr{Net: network, Name: name}
	}
	return transport.Name{Net: network, Name: name}
}

func isNamed(network string) bool { return network == "unix" || network == "local" }

func (h *Host) addr(network string, port uint16) net.Addr {
	if strings.HasPrefix(network, "udp") {
		return net.UDPAddrFromAddrPort(netip.AddrPortFrom(h.ip, port))
	}
	return net.TCPAddrFromAddrPort(netip.AddrPortFrom(h.ip, port))
}

// find returns the host that name means on h, or nil.
func (h *Host) find(name string) *Host {
	name = tidy(name)
	if known := h.net.hosts[name]; known != nil {
		return known
	}
	if ip, err := netip.ParseAddr(name); name == "" || name == "localhost" || err == nil && (ip.IsLoopback() || ip.IsUnspecified()) {
		return h
	}
	return nil
}

func (h *Host) locate(address string) (*Host, uint16, error) {
	name, service, err := net.SplitHostPort(address)
	if err != nil {
		return nil, 0, err
	}
	port, err := strconv.ParseUint(cmp.Or(service, "0"), 10, 16)
	if err != nil {
		return nil, 0, &net.AddrError{Err: "invalid port", Addr: service}
	}
	target := h.find(name)
	if target == nil {
		return nil, 0, NoSuchHost(name)
	}
	return target, uint16(port), nil
}

// Resolve implements [transport.Network]. It never needs a Lookup.
func (h *Host) Resolve(network, address string) ([]net.Addr, error) {
	if isNamed(network) {
		return []net.Addr{named(network, address)}, nil
	}
	h.net.mu.Lock()
	defer h.net.mu.Unlock()
	target, port, err := h.locate(address)
	if err != nil {
		return nil, err
	}
	return []net.Addr{target.addr(network, port)}, nil
}

// Lookup implements [transport.Network].
func (h *Host) Lookup(_ context.Context, network, address string) ([]net.Addr, error) {
	return h.Resolve(network, address)
}

// A place is an address as a key.
type place struct{ network, address string }

func placeOf(a net.Addr) place { return place{a.Network(), a.String()} }

// bindings are the endpoints at each address. There are several only with ReusePort.
type bindings[E bound] map[place][]E

type bound interface {
	comparable
	shares() bool
	on() *Host
}

func (b bindings[E]) remove(at net.Addr, e E) {
	key := placeOf(at)
	if b[key] = slices.DeleteFunc(b[key], func(other E) bool { return other == e }); len(b[key]) == 0 {
		delete(b, key)
	}
}

// Ephemeral ports run from firstEphemeral to the last that there is, and then on from lowestEphemeral.
const (
	lowestEphemeral, firstEphemeral = 16384, 49152
	ephemerals                      = 1<<16 - lowestEphemeral
)

// isLoopback reports whether an address to bind can be reached only from its own host.
func (n *Network) isLoopback(network, address string) bool {
	name, _, _ := net.SplitHostPort(address) // bind checks it
	ip, _ := netip.ParseAddr(tidy(name))
	return !isNamed(network) && n.hosts[tidy(name)] == nil && (tidy(name) == "localhost" || ip.IsLoopback())
}

// vacant returns an address on h that neither a connection nor anything in b has.
func (b bindings[E]) vacant(h *Host, network string) (net.Addr, error) {
	for range ephemerals {
		port := uint16(lowestEphemeral + (firstEphemeral-lowestEphemeral+h.ports)%ephemerals)
		h.ports++
		if at := h.addr(network, port); len(b[placeOf(at)]) == 0 && h.dialing[port] == 0 {
			return at, nil
		}
	}
	return nil, os.NewSyscallError("bind", syscall.EADDRINUSE)
}

// bind puts e at address, and returns what that stands for.
func (b bindings[E]) bind(h *Host, network, address string, e E) (net.Addr, error) {
	at, err := b.choose(h, network, address)
	if err == nil {
		key := placeOf(at)
		if others := b[key]; len(others) == 0 || e.shares() && others[0].shares() {
			b[key], h.bound[key] = append(others, e), struct{}{}
			return at, nil
		}
		err = os.NewSyscallError("bind", syscall.EADDRINUSE)
	}
	return nil, &net.OpError{Op: "listen", Net: network, Addr: at, Err: err}
}

func (b bindings[E]) choose(h *Host, network, address string) (net.Addr, error) {
	if isNamed(network) {
		if address == "" {
			h.net.names++
			address = fmt.Sprintf("@%d", h.net.names)
		}
		return named(network, address), nil
	}
	switch target, port, err := h.locate(address); {
	case err != nil:
		return nil, err
	case target != h:
		return target.addr(network, port), os.NewSyscallError("bind", syscall.EADDRNOTAVAIL)
	case port == 0:
		return b.vacant(h, network)
	default:
		return h.addr(network, port), nil
	}
}

// endpoint is what streams, acceptors and datagram sockets share.
type endpoint struct {
	net    *Network
	host   *Host
	local  net.Addr
	sink   transport.Sink
	closed bool

	private bool   // it is bound to loopback
	dialed  uint16 // its port, if it counts in its host's dialing
}

// Attach reports everything, which does no harm, and so needs to know nothing of what is ready.
func (e *endpoint) Attach(_ *transport.Poller, sink transport.Sink) error {
	e.net.mu.Lock()
	defer e.net.mu.Unlock()
	e.sink = sink
	e.notify(netpoll.Readable | netpoll.Writable)
	return nil
}

func (e *endpoint) Detach() {
	e.net.mu.Lock()
	defer e.net.mu.Unlock()
	e.sink = nil
}

func (e *endpoint) Want(netpoll.Events) error { return nil }
func (e *endpoint) LocalAddr() net.Addr       { return e.local }

func (e *endpoint) notify(events netpoll.Events) {
	if e.sink != nil {
		e.sink.Notify(events)
	}
}

func (e *endpoint) release() {
	if ports := e.host.dialing; e.dialed != 0 {
		ports[e.dialed]--
		if ports[e.dialed] == 0 {
			delete(ports, e.dialed)
		}
	}
	e.closed, e.sink, e.dialed = true, nil, 0
}

func (e *endpoint) hears(from *Host) bool { return !e.private || from == e.host }

// buffer returns the size of a buffer for which a socket's options ask for size.
func (n *Network) buffer(size int) int { return cmp.Or(size, n.conditions.Buffer, 64<<10) }
