package simnet

import (
	"cmp"
	"net"
	"net/netip"
	"os"
	"slices"
	"syscall"
	"time"

	"github.com/eddy/eddy/internal/transport"
	"github.com/eddy/eddy/netpoll"
)

const overhead = 64 // of a datagram in a receive buffer, so that empty ones fill it too

// A socket carries datagrams.
type socket struct {
	endpoint
	options transport.ListenOptions
	self    netip.AddrPort
	remote  netip.AddrPort // zero unless it is connected
	reach   transport.Reach

	in      []transport.Packet
	room    int
	refused bool       // a datagram found nobody, and Receive has yet to say so
	out     []datagram // on their way, by time of arrival
	arrival int        // the step of the latest delivery
}

type datagram struct {
	at    time.Duration
	host  *Host
	port  uint16
	data  []byte
	life  int // of that host, when it was sent
	cause Cause
}

// ListenPackets implements [transport.Network].
func (h *Host) ListenPackets(network, address string, o transport.ListenOptions) (transport.Packets, error) {
	return h.open(network, address, o, netip.AddrPort{})
}

// ConnectPackets implements [transport.Network].
func (h *Host) ConnectPackets(to net.Addr, o netpoll.Options) (transport.Packets, error) {
	remote, err := netip.ParseAddrPort(to.String())
	if err != nil {
		return nil, err
	}
	return h.open("udp", source(o), transport.ListenOptions{Options: o}, remote)
}

func (h *Host) open(network, address string, o transport.ListenOptions, remote netip.AddrPort) (transport.Packets, error) {
	n := h.net
	n.mu.Lock()
	defer n.mu.Unlock()
	s := &socket{endpoint: endpoint{net: n, host: h, private: n.isLoopback(network, address)}, options: o, remote: remote, reach: reachOf(network, address), room: n.buffer(o.ReadBuffer)}
	var err error
	if s.local, err = n.sockets.bind(h, network, address, s); err != nil {
		return nil, err
	}
	s.self, err = netip.ParseAddrPort(s.local.String())
	return s, err
}

// reachOf returns the families that package net would give a socket.
func reachOf(network, address string) transport.Reach {
	host, _, _ := net.SplitHostPort(address) // bind checks it
	ip, _ := netip.ParseAddr(host)
	switch ip = ip.Unmap(); {
	case network == "udp6" || ip.Is6() && !ip.IsUnspecified():
		return transport.Reach{IPv6: true}
	case network == "udp4" || host != "" && !ip.IsUnspecified():
		return transport.Reach{IPv4: true}
	}
	return transport.Reach{IPv4: true, IPv6: true}
}

// Admit takes a host's one address, which is IPv4, to stand for one of either family.
func (s *socket) Admit(size int, to netip.AddrPort) (netip.AddrPort, error) {
	reach := s.reach
	if !reach.IPv4 {
		s.net.mu.Lock()
		defer s.net.mu.Unlock()
		reach.IPv4 = s.net.hosts[to.Addr().Unmap().String()] != nil
	}
	return reach.Admit(size, to)
}

func (s *socket) shares() bool { return s.options.ReusePort }

func (s *socket) RemoteAddr() net.Addr {
	if !s.remote.IsValid() {
		return nil
	}
	return net.UDPAddrFromAddrPort(s.remote)
}

func (s *socket) Close() error {
	s.net.mu.Lock()
	defer s.net.mu.Unlock()
	s.release()
	s.net.sockets.remove(s.local, s)
	s.in = nil
	return nil
}

func (s *socket) Receive(packets []transport.Packet, _ []netip.Addr) (int, error) {
	s.net.mu.Lock()
	defer s.net.mu.Unlock()
	switch s.net.env.Reading(s.arrival); {
	case s.refused:
		s.refused = false
		return 0, os.NewSyscallError("read", syscall.ECONNREFUSED)
	case len(s.in) == 0:
		return 0, netpoll.ErrAgain
	}
	n := min(len(packets), len(s.in))
	for i, p := range s.in[:n] {
		room := packets[i].Data
		packets[i] = transport.Packet{Data: room[:copy(room, p.Data)], Addr: p.Addr}
		s.room += len(p.Data) + overhead
	}
	clear(s.in[:n])
	s.in = s.in[n:]
	return n, nil
}

// Send counts a datagram that it cannot send, and stops there.
func (s *socket) Send(packets []transport.Packet, _ []netip.Addr) (int, error) {
	s.net.mu.Lock()
	defer s.net.mu.Unlock()
	for i, p := range packets {
		to := cmp.Or(p.Addr, s.remote)
		host := s.host.find(to.Addr().Unmap().String())
		if host == nil {
			return i + 1, os.NewSyscallError("write", syscall.EHOSTUNREACH)
		}
		s.send(datagram{host: host, port: to.Port(), data: slices.Clone(p.Data), life: host.life, cause: s.net.env.Cause()})
	}
	return len(packets), nil
}

func (s *socket) note(what string, d datagram, fault bool) (step int) {
	return s.net.env.Note(Event{What: what, Bytes: len(d.data), From: s.host.name, To: d.host.name, Cause: d.cause, Fault: fault})
}

func (s *socket) send(d datagram) {
	n := s.net
	l := n.link(s.host, d.host)
	w := l.way(s.host, d.host)
	n.noteSend(s.host, d.host, w)
	n.env.Sent()
	if w.Cut || n.env.Chance(n.conditions.Loss) {
		s.note("datagram lost", d, !w.Cut)
		return
	}
	if queued := (w.busyUntil - n.env.Elapsed()).Seconds() * float64(n.bandwidth(w)); queued > float64(n.buffer(s.options.WriteBuffer)) {
		s.note("datagram lost to a full link", d, false)
		return
	}
	s.launch(d, l)
	if n.env.Chance(n.conditions.Duplicate) {
		s.note("datagram duplicated", d, true)
		s.launch(d, l)
	}
}

// launch starts d on its way. Steps that are due together run in any order, so each takes the earliest datagram.
func (s *socket) launch(d datagram, l *link) {
	n := s.net
	delay := n.delay(l, l.way(s.host, d.host), len(d.data))
	if n.env.Chance(n.conditions.Reorder) {
		s.note("datagram held back", d, true)
		delay += delay + time.Millisecond
	}
	d.at = n.env.Elapsed() + delay
	i := len(s.out)
	for i > 0 && s.out[i-1].at > d.at {
		i--
	}
	s.out = slices.Insert(s.out, i, d)
	n.after(delay, func() {
		first := s.out[0]
		s.out[0], s.out = datagram{}, s.out[1:]
		s.arrive(first)
	})
}

// maxHeld bounds the datagrams that wait on one way.
const maxHeld = 1 << 16

func (s *socket) arrive(d datagram) {
	switch w := s.net.link(s.host, d.host).way(s.host, d.host); {
	case w.Held && len(w.waiting) < maxHeld:
		w.waiting = append(w.waiting, func() { s.arrive(d) })
	case w.Held || w.Cut || d.host.silent || d.host.life != d.life:
		s.note("datagram lost", d, false)
	default:
		to, what := s.deliver(d)
		if step := s.note(what, d, false); to != nil {
			to.arrival = step
		}
	}
}

// deliver returns the socket that has got d, or nil, and what became of it.
func (s *socket) deliver(d datagram) (to *socket, what string) {
	n := s.net
	if bound := n.sockets[placeOf(d.host.addr("udp", d.port))]; len(bound) > 0 {
		to = bound[int(s.self.Port())%len(bound)] // one sender, one socket
	}
	switch cost := len(d.data) + overhead; {
	case to == nil || !to.hears(s.host) || to.remote.IsValid() && to.remote != s.self:
		s.refused = s.remote.IsValid()
		s.notify(netpoll.Readable)
		return nil, "datagram refused"
	case cost > to.room && len(to.in) > 0:
		return nil, "datagram lost to a full buffer"
	default:
		to.in, to.room = append(to.in, transport.Packet{Data: d.data, Addr: s.self}), to.room-cost
		to.notify(netpoll.Readable)
		return to, "datagram"
	}
}
