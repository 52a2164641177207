package blocking

import (
	"bytes"
	"cmp"
	"errors"
	"net"
	"net/netip"
	"slices"
	"time"

	"github.com/eddy/eddy/internal/transport"
	"github.com/eddy/eddy/internal/transport/descriptor"
	"github.com/eddy/eddy/internal/transport/pktinfo"
	"github.com/eddy/eddy/netpoll"
)

const (
	maxDatagram = 64 << 10
	maxPackets  = 16 // received ahead of the channel, and in one Send
	maxResends  = 3  // of a datagram whose send has failed
)

// A datagram has an address at each end.
type datagram struct {
	transport.Packet
	local netip.Addr // or zero
}

// packets has a goroutine while it has room for another datagram, and another during each Send.
type packets struct {
	endpoint

	// Fixed at construction.
	conn          net.PacketConn
	local, remote net.Addr
	write         func([]byte) (int, error) // to the connected peer; nil if there is none
	wildcard      *net.UDPConn              // conn, if that has many addresses; or nil
	reach         transport.Reach
	wrapped       bool // conn is not package net's own

	// Guarded by mu.
	room       []byte // the receiving goroutine's
	received   []datagram
	receiveErr error // follows them
	receiving  bool
	sent       int // and not yet counted
	sendErr    error
	sending    bool
}

// AdoptPackets takes over pc, unless it fails.
func AdoptPackets(pc net.PacketConn, o netpoll.Options) (transport.Packets, error) {
	if err := configure(pc, o); err != nil {
		return nil, err
	}
	_ = pc.SetDeadline(time.Time{}) // one that has no deadlines has none to clear
	return newPackets(pc), nil
}

func newPackets(conn net.PacketConn) *packets {
	p := &packets{conn: conn, local: conn.LocalAddr(), room: make([]byte, maxDatagram)}
	if connected, ok := conn.(net.Conn); ok && connected.RemoteAddr() != nil {
		p.remote, p.write = connected.RemoteAddr(), connected.Write
	}
	udp, own := conn.(*net.UDPConn)
	if !own {
		p.wrapped, p.reach = true, transport.Reach{IPv4: true, IPv6: true} // It may be a tunnel to either.
		return p
	}
	descriptor.With(udp, func(fd uintptr) { p.reach = transport.ReachOf(fd, p.local) })
	if transport.IsWildcard(p.local) {
		p.wildcard = udp
		descriptor.With(udp, pktinfo.Enable)
	}
	return p
}

func (p *packets) LocalAddr() net.Addr  { return p.local }
func (p *packets) RemoteAddr() net.Addr { return p.remote }

// Admit leaves it to a wrapper what an address with no host means.
func (p *packets) Admit(size int, to netip.AddrPort) (netip.AddrPort, error) {
	admitted, err := p.reach.Admit(size, to)
	if p.wrapped {
		return to, err
	}
	return admitted, err
}

func (p *packets) Attach(_ *transport.Poller, sink transport.Sink) error {
	return p.attach(sink, p.receiveAhead)
}

func (p *packets) Receive(into []transport.Packet, at []netip.Addr) (int, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	defer p.receiveAhead()
	n := min(len(into), len(p.received))
	if n == 0 {
		err := cmp.Or(p.receiveErr, netpoll.ErrAgain)
		p.receiveErr = nil
		return 0, err
	}
	for i, got := range p.received[:n] {
		into[i] = transport.Packet{Data: into[i].Data[:copy(into[i].Data, got.Data)], Addr: got.Addr}
		if i < len(at) {
			at[i] = got.local
		}
	}
	p.received = slices.Delete(p.received, 0, n)
	return n, nil
}

func (p *packets) hasRoom() bool {
	return !p.closed && p.receiveErr == nil && len(p.received) < maxPackets
}

func (p *packets) receiveAhead() {
	if !p.receiving && p.hasRoom() {
		p.receiving = true
		p.spawnLocked(p.fill)
	}
}

func (p *packets) fill() {
	for p.hasRoom() {
		var got datagram
		var err error
		p.unlocked(func() { got, err = p.receiveOne() })
		if p.receiveErr = bare(err); err == nil {
			p.received = append(p.received, got)
		}
		p.notify(netpoll.Readable)
	}
	p.receiving = errors.Is(p.receiveErr, net.ErrClosed) // for good: to ask again would be to spin
}

func (p *packets) receiveOne() (datagram, error) {
	if p.wildcard == nil {
		n, from, err := p.conn.ReadFrom(p.room)
		return datagram{Packet: transport.Packet{Data: bytes.Clone(p.room[:max(n, 0)]), Addr: addrPort(from)}}, err
	}
	var info [pktinfo.Size]byte
	n, infoSize, _, from, err := p.wildcard.ReadMsgUDP(p.room, info[:])
	if err != nil {
		return datagram{}, err
	}
	return datagram{transport.Packet{Data: bytes.Clone(p.room[:n]), Addr: addrPort(from)}, pktinfo.Parse(info[:infoSize])}, nil
}

// addrPort is zero for a sender that has no IP address.
func addrPort(addr net.Addr) netip.AddrPort {
	udp, _ := addr.(*net.UDPAddr)
	ap := udp.AddrPort()
	return netip.AddrPortFrom(ap.Addr().Unmap(), ap.Port())
}

// Send starts on a copy, and counts the datagrams in the call that follows its report.
func (p *packets) Send(given []transport.Packet, from []netip.Addr) (int, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if n, err := p.sent, p.sendErr; n > 0 {
		p.sent, p.sendErr = 0, nil
		return n, err
	}
	if !p.sending {
		p.sending = true
		batch := make([]datagram, min(len(given), maxPackets))
		for i := range batch {
			if batch[i].Data, batch[i].Addr = bytes.Clone(given[i].Data), given[i].Addr; i < len(from) {
				batch[i].local = from[i]
			}
		}
		p.spawnLocked(func() {
			var n int
			var err error
			p.unlocked(func() { n, err = p.sendAll(batch) })
			p.sending, p.sent, p.sendErr = false, n, bare(err)
			p.notify(netpoll.Writable)
		})
	}
	return 0, netpoll.ErrAgain
}

// sendAll stops after the first datagram that meets an error. That may be news of an earlier one, which a kernel gives
// to the socket's next call, so the datagram is given up only if the failure repeats.
func (p *packets) sendAll(batch []datagram) (int, error) {
	for i, next := range batch {
		first := p.sendOne(next)
		if first == nil {
			continue
		}
		err := first
		for try := 0; try < maxResends && err != nil; try++ {
			err = p.sendOne(next)
		}
		if err != nil && next.local.IsValid() { // The machine may have lost that address.
			return i + 1, p.sendOne(datagram{Packet: next.Packet})
		}
		return i + 1, cmp.Or(err, first)
	}
	return len(batch), nil
}

func (p *packets) sendOne(packet datagram) (err error) {
	switch to := net.UDPAddrFromAddrPort(packet.Addr); {
	case p.write != nil:
		_, err = p.write(packet.Data)
	case packet.local.IsValid():
		_, _, err = p.wildcard.WriteMsgUDP(packet.Data, pktinfo.Put(new([pktinfo.Size]byte), packet.local), to)
	default:
		_, err = p.conn.WriteTo(packet.Data, to)
	}
	return err
}

// Close waits for the socket's own, so that its address is free when it returns. That may be a wrapper's, so the wait
// is bounded.
func (p *packets) Close() error {
	p.mu.Lock()
	wait := p.closeAside(p.conn.Close)
	p.retire()
	p.mu.Unlock()
	return wait()
}
