package loop

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"syscall"

	"github.com/eddy/eddy/internal/transport"
	"github.com/eddy/eddy/netpoll"
)

const (
	packetOverhead = 64 // about what a queued datagram costs besides its bytes
	arenaSize      = 16 << 10
)

// An outbox is the datagrams to send. They stay where they are until consumed, so the loop sends without the lock.
type outbox struct {
	packets []transport.Packet
	from    []netip.Addr // for each of packets, if the socket has a wildcard address
	head    int          // packets before it are done with
	bytes   int          // in the rest
	arena   []byte       // the latest datagrams' bytes, and room for the next
}

func (o *outbox) waiting() []transport.Packet { return o.packets[o.head:] }
func (o *outbox) waitingFrom() []netip.Addr   { return o.from[min(o.head, len(o.from)):] }
func (o *outbox) cost() int                   { return o.bytes + len(o.waiting())*packetOverhead }

func (o *outbox) add(p []byte, to netip.AddrPort) {
	if cap(o.arena)-len(o.arena) < len(p) {
		o.arena = make([]byte, 0, max(len(p), arenaSize))
	}
	o.arena = append(o.arena, p...)
	o.packets = append(o.packets, transport.Packet{Data: o.arena[len(o.arena)-len(p):], Addr: to})
	o.bytes += len(p)
}

// consume removes the first n datagrams, and returns their size.
func (o *outbox) consume(n int) (size int) {
	for _, p := range o.waiting()[:n] {
		size += len(p.Data)
	}
	o.head, o.bytes = o.head+n, o.bytes-size
	if rest := o.waiting(); len(rest) <= o.head {
		n := copy(o.packets, rest)
		clear(o.packets[n:])
		o.packets, o.from, o.head = o.packets[:n], o.from[:copy(o.from, o.waitingFrom())], 0
	}
	if len(o.packets) == 0 {
		o.arena = o.arena[:0]
	}
	return size
}

// Write queues a copy of p as one datagram to the address that was dialed. It is sent by the end of the loop's turn.
// One that would pass [PacketConfig.MaxOutput] is refused with [ErrOutputLimit], one after Close with [net.ErrClosed],
// and one that is too large for the socket with [syscall.EMSGSIZE]. Later trouble goes to OnError.
func (c *PacketConn) Write(p []byte) (int, error) {
	if c.RemoteAddr() == nil {
		return 0, c.opError("write", fmt.Errorf("%w: the socket was not dialed; use WriteTo", syscall.EDESTADDRREQ))
	}
	if !c.peer.IsValid() { // A wrapper's peer may have an address of any kind.
		return c.write(p, netip.AddrPort{})
	}
	if _, err := c.packets.Admit(len(p), c.peer); err != nil {
		return 0, c.opError("write", err)
	}
	return c.write(p, netip.AddrPort{})
}

// WriteTo is [PacketConn.Write] to any address, for a socket from [Loop.ListenPacket]. It also refuses port 0, and an
// address of a family that the socket does not have.
//
// On Linux, if the socket has a wildcard address, the datagram leaves from the address to which that peer last sent one,
// unless the machine has lost that. This is remembered for two minutes, and for the latest 32,768 peers or more.
func (c *PacketConn) WriteTo(p []byte, to netip.AddrPort) (int, error) {
	if !to.IsValid() && c.RemoteAddr() == nil {
		return 0, c.opError("write", errors.New("the address to write to is not valid"))
	}
	return c.writeTo(p, to)
}

// writeTo takes an address with no host too.
func (c *PacketConn) writeTo(p []byte, to netip.AddrPort) (int, error) {
	if c.RemoteAddr() != nil {
		return 0, c.opError("write", net.ErrWriteToConnected)
	}
	admitted, err := c.packets.Admit(len(p), to)
	if err != nil {
		return 0, c.writeToError(net.UDPAddrFromAddrPort(to), err)
	}
	return c.write(p, admitted)
}

func (c *PacketConn) writeToError(to net.Addr, err error) error {
	return &net.OpError{Op: "write", Net: c.LocalAddr().Network(), Source: c.LocalAddr(), Addr: to, Err: err}
}

func (c *PacketConn) write(p []byte, to netip.AddrPort) (int, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	switch {
	case c.requested(requestClose | requestAbort):
		return 0, c.opError("write", net.ErrClosed)
	case !c.hasRoomLocked(len(p)):
		return 0, c.opError("write", fmt.Errorf("%w: MaxOutput is %d", ErrOutputLimit, c.cfg.MaxOutput))
	}
	c.outbox.add(p, to)
	if c.asked != nil {
		c.outbox.from = append(c.outbox.from, c.replyFromLocked(to))
	}
	c.requestUpdate()
	return len(p), nil
}

func (c *PacketConn) hasRoomLocked(size int) bool {
	return size+packetOverhead <= c.cfg.MaxOutput-c.outbox.cost()
}

// send reports whether the outbox is empty, and how many bytes it has otherwise.
func (c *PacketConn) send(r *reactor) (unsent int, drained bool) {
	for calls := 0; ; calls++ {
		r.beforeSending(&c.channel)
		c.mu.Lock()
		waiting, from, unsent := c.outbox.waiting(), c.outbox.waitingFrom(), c.outbox.bytes
		c.mu.Unlock()
		if len(waiting) == 0 || c.blocked || c.requested(requestAbort) {
			return unsent, len(waiting) == 0
		}
		if calls == maxWrites {
			c.requestUpdate()
			return unsent, false
		}
		n, err := c.packets.Send(waiting, from)
		c.mu.Lock()
		size := c.outbox.consume(n)
		c.mu.Unlock()
		r.core.NoteActivity()
		c.blocked = errors.Is(err, netpoll.ErrAgain)
		if err == nil {
			r.meters.written.Add(uint64(size))
		} else if !c.blocked {
			c.report(r, "write", err)
		}
	}
}
