package loop

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"sync/atomic"

	"github.com/eddy/eddy/internal/core/seam"
	"github.com/eddy/eddy/internal/transport"
	"github.com/eddy/eddy/netpoll"
	"github.com/eddy/eddy/promise"
)

// A PacketConn is a UDP socket, served by a loop. Any goroutine may call its methods, and none blocks. In a
// shutdown it keeps working until the loop is quiet.
type PacketConn struct {
	channel

	// Fixed at construction.
	cfg     PacketConfig
	handler PacketHandler
	packets packetSocket
	peer    netip.AddrPort // zero unless the socket was dialed

	view atomic.Pointer[packetView] // takes the place of OnPacket; or nil

	// Guarded by mu.
	outbox outbox
	asked  *askedAt // nil unless the socket has a wildcard address; the pointer is fixed

	// Only the loop uses these.
	open    bool
	blocked bool
}

// ListenPacket binds a "udp", "udp4" or "udp6" address, as [net.ListenPacket] does. A host name has to be looked
// up, which suspends a routine and blocks a goroutine. In any other callback it gives [promise.ErrWouldBlock].
func (l *Loop) ListenPacket(network, address string, h *PacketHandler, cfg PacketConfig) (*PacketConn, error) {
	cfg, err := cfg.complete()
	if err != nil {
		return nil, err
	}
	at, err := l.bindable(network, address, packetNetworks)
	if err != nil {
		return nil, err
	}
	packets, err := l.reactor.network.ListenPackets(at.network, at.address, transport.ListenOptions{Options: cfg.Socket, ReusePort: cfg.ReusePort})
	if err != nil {
		return nil, err
	}
	c := newPacketConn(packets, h, cfg)
	c.open = true // the caller has it, and so is owed an OnClose
	if err := l.register(&c.channel, nil); err != nil {
		return nil, at.opError("listen", err)
	}
	return c, nil
}

// DialPacket returns a socket that exchanges datagrams with one "udp", "udp4" or "udp6" address only. A name is
// looked up as by [Loop.Dial], for at most 30 s.
func (l *Loop) DialPacket(ctx context.Context, network, address string, h *PacketHandler, cfg PacketConfig) *promise.Future[*PacketConn] {
	cfg, err := cfg.complete()
	if err == nil && cfg.ReusePort {
		err = errors.New("loop: PacketConfig.ReusePort is for ListenPacket")
	}
	if err != nil {
		return promise.Rejected[*PacketConn](l, err)
	}
	d := &dial[*PacketConn]{loop: l, timeout: defaultTimeout, resolver: cfg.Resolver, from: cfg.Socket.LocalAddr.Addr()}
	d.connect = func(to net.Addr) (*PacketConn, error) {
		packets, err := l.reactor.network.ConnectPackets(to, cfg.Socket)
		if err != nil {
			return nil, err
		}
		return newPacketConn(packets, h, cfg), nil
	}
	return d.start(ctx, network, address, packetNetworks)
}

func newPacketConn(packets transport.Packets, h *PacketHandler, cfg PacketConfig) *PacketConn {
	c := &PacketConn{cfg: cfg, handler: *cmp.Or(h, new(PacketHandler)), packets: packetSocket{Packets: packets}}
	c.node.Value = c
	if udp, ok := packets.RemoteAddr().(*net.UDPAddr); ok {
		c.peer = udp.AddrPort()
	}
	if transport.IsWildcard(packets.LocalAddr()) {
		c.asked = new(askedAt)
	}
	return c
}

// LocalAddr returns the socket's address.
func (c *PacketConn) LocalAddr() net.Addr { return c.packets.LocalAddr() }

// RemoteAddr returns the address that was dialed, or nil.
func (c *PacketConn) RemoteAddr() net.Addr { return c.packets.RemoteAddr() }

func (c *PacketConn) addresses() (local, remote net.Addr) { return c.LocalAddr(), c.RemoteAddr() }
func (c *PacketConn) endpoint() transport.Endpoint        { return &c.packets }

// Close sends what has been written, within [PacketConfig.CloseTimeout], and closes the socket. No more datagrams
// are delivered. It does not wait: the port is free when it returns if nothing was left to send, and otherwise by the time
// of OnClose. A second call returns [net.ErrClosed]. A socket that was never registered can send nothing, and returns an
// error if that loses datagrams.
func (c *PacketConn) Close() error {
	_, err := c.close()
	return err
}

// close reports whether the loop has yet to send something, and then to free the port.
func (c *PacketConn) close() (sending bool, err error) {
	if err := c.firstClose(); err != nil {
		return false, err
	}
	c.mu.Lock()
	c.request(requestClose)
	unsent, registered := len(c.outbox.waiting()), c.Loop() != nil
	if registered && unsent == 0 {
		_ = c.packets.Close() // OnClose gets the result
	}
	c.mu.Unlock()
	if registered {
		return unsent > 0, nil
	}
	if unsent > 0 {
		err = c.opError("close", fmt.Errorf("never registered, with %d datagrams unsent", unsent))
	}
	c.abort(err)
	return false, err
}

func (c *PacketConn) ready(r *reactor, events netpoll.Events) {
	if events&netpoll.Writable != 0 {
		c.blocked = false
		c.requestUpdate()
	}
	if events&netpoll.Readable == 0 || c.requested(requestClose|requestPause) {
		return
	}
	packets, at := r.scratch.emptyPackets(), r.scratch.askedAt[:0]
	if c.asked != nil {
		at = r.scratch.askedAt[:]
		clear(at)
	}
	n, err := c.packets.Receive(packets, at)
	for i, p := range packets[:n] {
		r.meters.read.Add(uint64(len(p.Data)))
		if i < len(at) && at[i].IsValid() {
			c.noteAsked(r, p.Addr, at[i])
		}
		switch v := c.view.Load(); {
		case c.requested(requestClose | requestAbort):
		case v != nil:
			r.core.NoteActivity()
			v.receive(p)
		case c.handler.OnPacket != nil:
			r.caller.onPacket(c, transport.Packet{Data: r.scratch.keep(p.Data), Addr: p.Addr})
		}
	}
	if errors.Is(err, netpoll.ErrAgain) {
		c.unread = false
	} else if err != nil {
		c.report(r, "read", err)
	}
}

func (c *PacketConn) report(r *reactor, op string, err error) {
	if _, complete := errors.AsType[*net.OpError](err); !complete {
		err = c.opError(op, err)
	}
	if v := c.view.Load(); v != nil && c.RemoteAddr() != nil {
		v.change(func() { v.refusal = err })
	}
	switch {
	case c.requested(requestAbort):
	case c.handler.OnError == nil:
		r.loop.Logger().Debug("eddy: a datagram was lost", "error", err)
	default:
		r.caller.run(&c.channel, func() { c.handler.OnError(c, err) })
	}
}

func (c *PacketConn) applyPending(r *reactor) {
	if !c.open {
		if c.open = c.opening.mayOpen(); !c.open {
			c.abort(promise.ErrCanceled)
			return
		}
		c.opened(nil)
	}
	if r.stage == seam.ClosingChannels {
		c.requestEnd(requestClose)
	}
	wasClosing := c.requested(requestClose) // read first: after it, nothing is added to the outbox
	unsent, drained := c.send(r)
	if v := c.view.Load(); v != nil {
		v.wakeWriters()
	}
	input := netpoll.Readable
	if c.requested(requestPause) {
		input = 0
	}
	switch {
	case wasClosing && drained:
		c.abort(nil)
	case r.stage == seam.Aborting:
		c.abortForShutdown(r, unsent)
	case c.takeAlarm():
		c.giveUp(r, c.opError("close", withUnsent(timeoutError{"CloseTimeout", c.cfg.CloseTimeout}, unsent)))
	case wasClosing:
		c.setAlarm(r, seam.After(r.now(), c.cfg.CloseTimeout))
		c.want(netpoll.Writable)
	case c.blocked:
		c.want(input | netpoll.Writable)
	default:
		c.want(input)
	}
}

func (c *PacketConn) releaseLocked(cause error) error {
	if c.outbox = (outbox{}); c.asked != nil {
		*c.asked = askedAt{}
	}
	return c.closeError(cause, c.packets.Close())
}

func (c *PacketConn) reportClosed(r *reactor, cause error) {
	if c.handler.OnClose != nil && c.open {
		r.caller.run(&c.channel, func() { c.handler.OnClose(c, cause) })
	}
}
