package loop

import (
	"context"
	"errors"
	"net"
	"slices"

	"github.com/eddy/eddy/internal/core/goroutine"
	"github.com/eddy/eddy/promise"
)

// DialContext has the shape that libraries ask for, as in [net/http.Transport]. It is [Loop.Dial] with a zero
// [ConnConfig], or for UDP [Loop.DialPacket], and returns the view that [Conn.NetConn] or [PacketConn.NetPacketConn]
// gives. No input is lost meanwhile. ctx bounds the dial only, and an error leaves no connection open.
//
// It suspends a routine, on any executor, and blocks a goroutine. In any other callback it dials nothing, and returns
// an error that matches [promise.ErrWouldBlock].
func (l *Loop) DialContext(ctx context.Context, network, addr string) (net.Conn, error) {
	to, err := placeOf("dial", network, addr, slices.Concat(streamNetworks, packetNetworks))
	if err != nil {
		return nil, err
	}
	if _, err := goroutine.Park(nil); err != nil {
		return nil, to.opError("dial", err)
	}
	if slices.Contains(packetNetworks, to.network) {
		c, err := awaitDial(ctx, to, l.DialPacket(ctx, network, addr, nil, PacketConfig{}))
		if err != nil {
			return nil, err
		}
		nc, _ := c.NetPacketConn().(net.Conn) // as every dialed one is
		return nc, nil
	}
	c, err := awaitDial(ctx, to, l.dial(ctx, network, addr, nil, ConnConfig{}, true))
	if err != nil {
		return nil, err
	}
	return c.NetConn(), nil
}

// awaitDial leaves nothing open unless it returns it. A shutdown of the caller's executor may end the wait, or the
// routine, while f's own loop goes on.
func awaitDial[C Channel](ctx context.Context, to place, f *promise.Future[C]) (c C, err error) {
	taken := false
	defer func() {
		if !taken && !f.Cancel() {
			f.OnComplete(func(c C, err error) {
				if err == nil {
					c.base().abort(promise.ErrCanceled)
				}
			})
		}
	}()
	c, err = f.Await(ctx)
	taken = err == nil
	if _, named := errors.AsType[*net.OpError](err); err != nil && !named {
		err = to.opError("dial", asTimeout(err))
	}
	return c, err
}
