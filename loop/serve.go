package loop

import (
	"context"
	"errors"
	"io"
	"net"

	"github.com/eddy/eddy/internal/core/goroutine"
)

// Serve returns a Handler that runs fn as a routine for each connection, and closes the connection when fn returns.
// nc is a view, as from [Conn.NetConn], whose calls suspend the routine. See [executor.Async] for what a routine may do.
//
// If fn returns nil, [io.EOF], or the error of a Read that met nc.Close, the connection is closed as by [Conn.Close].
// After any other error, a panic or a [runtime.Goexit], the peer gets what was written and then a reset, so that it
// does not take that for the whole. A Unix socket has no reset, so there the peer cannot tell. ctx ends if the
// connection fails, with the failure as its cause.
//
// While fn itself is waiting in a call of nc, it does not hold a shutdown, unless it has called [Conn.Hold]. Once all
// is quiet the connection is closed, and a Read fails with an error that matches [executor.ErrShutdown]. Any other
// wait holds the shutdown, as do the routines that fn starts; [executor.UntilShutdown] tells them when to stop.
//
// The routine stays on the loop on which the connection opened, also after [Conn.MoveTo].
//
// You may set the Handler's callbacks, except OnOpen, OnData and OnEOF. OnClose gets fn's error,
// which is not logged. If the connection ends before fn returns, OnClose comes then, and fn's error is dropped.
func Serve(fn func(ctx context.Context, nc net.Conn) error) *Handler {
	h := new(Handler)
	h.OnOpen = func(c *Conn) {
		if fn == nil {
			c.Abort(errors.New("loop: the function given to Serve is nil"))
			return
		}
		ctx, cancel := context.WithCancelCause(context.Background())
		c.Closed().OnComplete(func(_ struct{}, err error) {
			if err != nil {
				cancel(err)
			}
		})
		v := newView(c, *c.handler.Load())
		c.Loop().reactor.core.Async(ctx, func(ctx context.Context) error {
			v.change(func() { v.served = goroutine.Mine().Running() })
			return fn(ctx, v.netConn())
		}, func(err error) {
			if v.release(); v.isCleanEnd(err) {
				err = nil
			}
			c.closeAfterServing(err)
			cancel(nil)
		})
	}
	return h
}

// ConnOf returns the connection of which nc is a view, or nil if nc is none.
func ConnOf(nc net.Conn) *Conn {
	switch v := nc.(type) {
	case *view:
		return v.conn
	case secureView:
		return v.conn
	}
	return nil
}

// isCleanEnd reports whether err, from the view's routine, only passes on that the input has ended or that a Read met
// the view's own Close.
func (v *view) isCleanEnd(err error) bool {
	v.mu.Lock()
	defer v.mu.Unlock()
	return err == io.EOF || v.refused && errors.Is(err, net.ErrClosed) //nolint:errorlint // a wrapped EOF is not a clean one
}

// closeAfterServing is Close, with err as the outcome unless the connection has ended already.
func (c *Conn) closeAfterServing(err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if err != nil && !c.requested(requestAbort) {
		c.ownExtras().serveErr = err
	}
	c.catchUpLocked()
	c.request(requestClose)
}

func (c *Conn) serveError() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.peekExtras().serveErr
}
