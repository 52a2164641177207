package blocking

import (
	"bytes"
	"cmp"
	"errors"
	"net"
	"net/netip"
	"slices"

	"github.com/eddy/eddy/internal/transport"
	"github.com/eddy/eddy/netpoll"
)

const (
	maxDatagram = 64 << 10
	maxPackets  = 16 // received ahead of the channel, and in one Send
	maxResends  = 3  // of a datagram whose send has failed
)

// packets has a goroutine while it has room for another datagram, and another during each Send.
type packets struct {
	endpoint

	// Fixed at construction.
	conn          net.PacketConn
	local, remote net.Addr
	write         func([]byte) (int, error) // to the connected peer; nil if there is none

	// Guarded by mu.
	room       []byte // the receiving goroutine's
	received   []netpoll.Packet
	receiveErr error // follows them
	receiving  bool
	sent       int // and not yet counted
	sendErr    error
	sending    bool
}

func newPackets(conn net.PacketConn) *packets {
	p := &packets{conn: conn, local: conn.LocalAddr(), room: make([]byte, maxDatagram)}
	if connected, ok := conn.(net.Conn); ok && connected.RemoteAddr() != nil {
		p.remote, p.write = connected.RemoteAddr(), connected.Write
	}
	return p
}

func (p *packets) LocalAddr() net.Addr  { return p.local }
func (p *packets) RemoteAddr() net.Addr { return p.remote }

func (p *packets) Attach(_ *transport.Poller, sink transport.Sink) error {
	return p.attach(sink, p.receiveAhead)
}

func (p *packets) Receive(into []netpoll.Packet) (int, error) {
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
		into[i] = netpoll.Packet{Data: into[i].Data[:copy(into[i].Data, got.Data)], Addr: got.Addr}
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
		p.spawn(p.fill)
	}
}

func (p *packets) fill() {
	for p.hasRoom() {
		var n int
		var from net.Addr
		var err error
		p.unlocked(func() { n, from, err = p.conn.ReadFrom(p.room) })
		if p.receiveErr = bare(err); err == nil {
			p.received = append(p.received, netpoll.Packet{Data: bytes.Clone(p.room[:n]), Addr: addrPort(from)})
		}
		p.notify(netpoll.Readable)
	}
	p.receiving = errors.Is(p.receiveErr, net.ErrClosed) // for good: to ask again would be to spin
}

// addrPort is zero for a sender that has no IP address.
func addrPort(addr net.Addr) netip.AddrPort {
	udp, _ := addr.(*net.UDPAddr)
	ap := udp.AddrPort()
	return netip.AddrPortFrom(ap.Addr().Unmap(), ap.Port())
}

// Send starts on a copy, and counts the datagrams in the call that follows its report.
func (p *packets) Send(batch []netpoll.Packet) (int, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if n, err := p.sent, p.sendErr; n > 0 {
		p.sent, p.sendErr = 0, nil
		return n, err
	}
	if !p.sending {
		p.sending = true
		batch = slices.Clone(batch[:min(len(batch), maxPackets)])
		for i := range batch {
			batch[i].Data = bytes.Clone(batch[i].Data)
		}
		p.spawn(func() {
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
func (p *packets) sendAll(batch []netpoll.Packet) (int, error) {
	for i, next := range batch {
		first := p.sendOne(next)
		if first == nil {
			continue
		}
		err := first
		for try := 0; try < maxResends && err != nil; try++ {
			err = p.sendOne(next)
		}
		return i + 1, cmp.Or(err, first)
	}
	return len(batch), nil
}

func (p *packets) sendOne(packet netpoll.Packet) (err error) {
	if p.write != nil {
		_, err = p.write(packet.Data)
	} else {
		_, err = p.conn.WriteTo(packet.Data, net.UDPAddrFromAddrPort(packet.Addr))
	}
	return err
}

// Close closes the socket on the caller's goroutine, so that its address is free when the channel has closed.
func (p *packets) Close() error {
	p.mu.Lock()
	p.retire()
	p.mu.Unlock()
	return bare(p.conn.Close())
}
