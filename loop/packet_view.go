package loop

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"net"
	"net/netip"
	"syscall"

	"github.com/eddy/eddy/internal/core/goroutine"
	"github.com/eddy/eddy/internal/transport"
	"github.com/eddy/eddy/promise"
)

// NetPacketConn returns a view of c, for code that wants a [net.PacketConn]. It is a [net.Conn] too, for a socket that
// was dialed. From now on datagrams go to the view in place of OnPacket. Further calls return the same view.
//
// Its calls wait as those of [Conn.NetConn] do. A write only queues the datagram, and waits only while
// [PacketConfig.MaxOutput] is reached. The view reads about 64 KiB ahead, and leaves the rest to the kernel. On a dialed
// socket, what goes to OnError also fails the next read.
//
// The port is free when Close returns. For that, Close waits until the queued datagrams are sent. A callback that is not a
// routine cannot wait, so there the port stays bound until they are.
//
// A routine that waits for a datagram with no deadline does not hold a shutdown. Once all is quiet the socket is closed,
// and the read fails with an error that matches [executor.ErrShutdown].
func (c *PacketConn) NetPacketConn() net.PacketConn {
	v := &packetView{conn: c}
	v.ch = &c.channel
	if v.listens = true; c.view.CompareAndSwap(nil, v) {
		c.Closed().OnComplete(func(_ struct{}, err error) {
			v.change(func() {
				v.endErr = cmp.Or(err, c.opError("read", v.whyClosed()))
				v.reads.stop()
				v.writes.stop()
			})
		})
	}
	return c.view.Load()
}

type packetView struct {
	waiter
	conn *PacketConn

	// Guarded by mu.
	in      []transport.Packet
	cost    int   // of in
	refusal error // for the next read
	endErr  error // follows what is left of in
	writers int   // that wait for room
}

func (v *packetView) receive(p transport.Packet) {
	v.change(func() {
		v.in = append(v.in, transport.Packet{Data: bytes.Clone(p.Data), Addr: p.Addr})
		if v.cost += len(p.Data) + packetOverhead; v.cost >= viewAhead {
			v.conn.request(requestPause)
		}
	})
}

func (v *packetView) ReadFrom(p []byte) (n int, from net.Addr, err error) {
	goroutine.Pace()
	defer noteFailure(&err)
	v.mu.Lock()
	defer v.mu.Unlock()
	switch err := v.awaitLocked("read", &v.reads, func() bool { return len(v.in) > 0 || v.refusal != nil || v.endErr != nil }); {
	case err != nil:
		return 0, nil, err
	case len(v.in) == 0:
		err, v.refusal = cmp.Or(v.refusal, v.endErr), nil
		return 0, nil, err
	}
	first := v.in[0]
	v.in[0], v.in = transport.Packet{}, v.in[1:]
	if v.cost -= len(first.Data) + packetOverhead; v.cost <= viewAhead/2 && v.conn.requests.clear(requestPause) {
		v.conn.requestUpdate()
	}
	return copy(p, first.Data), net.UDPAddrFromAddrPort(first.Addr), nil
}

func (v *packetView) Read(p []byte) (int, error) {
	n, _, err := v.ReadFrom(p)
	return n, err
}

func (v *packetView) WriteTo(p []byte, to net.Addr) (int, error) {
	return v.write(len(p), func() (int, error) {
		at, err := destination(to)
		if err != nil {
			return 0, v.conn.writeToError(to, err)
		}
		return v.conn.writeTo(p, at)
	})
}

// destination refuses the addresses that package net does. The result has no host if to has none.
func destination(to net.Addr) (netip.AddrPort, error) {
	switch udp, ok := to.(*net.UDPAddr); {
	case !ok:
		return netip.AddrPort{}, fmt.Errorf("the address is a %T, not a *net.UDPAddr: %w", to, syscall.EINVAL)
	case udp == nil:
		return netip.AddrPort{}, errors.New("missing address")
	case udp.Port < 0 || udp.Port > math.MaxUint16:
		return netip.AddrPort{}, fmt.Errorf("port %d is out of range: %w", udp.Port, syscall.EINVAL)
	case len(udp.IP) > 0 && udp.IP.To16() == nil:
		return netip.AddrPort{}, &net.AddrError{Err: "invalid IP address", Addr: udp.IP.String()}
	default:
		return udp.AddrPort(), nil
	}
}

func (v *packetView) Write(p []byte) (int, error) {
	return v.write(len(p), func() (int, error) { return v.conn.Write(p) })
}

func (v *packetView) write(size int, try func() (int, error)) (n int, err error) {
	defer noteFailure(&err)
	v.mu.Lock()
	defer v.mu.Unlock()
	v.writers++
	defer func() { v.writers-- }()
	waitErr := v.awaitLocked("write", &v.writes, func() bool {
		n, err = try()
		return !errors.Is(err, ErrOutputLimit) || size+packetOverhead > v.conn.cfg.MaxOutput
	})
	return n, cmp.Or(waitErr, err)
}

func (v *packetView) wakeWriters() {
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.writers > 0 {
		v.wakeLocked()
	}
}

func (v *packetView) Close() error {
	v.change(func() {
		v.closeLocked()
		v.in = nil
	})
	sending, err := v.conn.close()
	if sending {
		return v.awaitClosed()
	}
	return err
}

// awaitClosed waits for the loop to send the last datagrams and free the port, if the caller can wait.
func (v *packetView) awaitClosed() error {
	ctx := context.Background()
	if !goroutine.OnExecutor() && goroutine.Stepped() == nil {
		if _, simulated := v.conn.Loop().reactor.host.(transport.Provider); simulated {
			return nil // The caller may be the test, without which no step is taken.
		}
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, v.conn.cfg.CloseTimeout) // The loop may be stuck, or not run yet.
		defer cancel()
	}
	closed := v.conn.Closed()
	_, err := closed.Await(ctx)
	switch {
	case closed.IsDone():
		_, err = closed.Result()
		return err
	case ctx.Err() != nil:
		return v.conn.opError("close", timeoutError{"CloseTimeout", v.conn.cfg.CloseTimeout})
	case errors.Is(err, promise.ErrWouldBlock):
		return nil
	}
	return v.conn.opError("close", err)
}

func (v *packetView) LocalAddr() net.Addr  { return v.conn.LocalAddr() }
func (v *packetView) RemoteAddr() net.Addr { return v.conn.RemoteAddr() }
