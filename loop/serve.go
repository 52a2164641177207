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
// If fn returns nil or [io.EOF], the connection is closed as by [Conn.Close]. After any other error, the peer gets
// what was written and then a reset, so that it does not take that for the whole. ctx ends if the connection fails.
//
// A routine that is waiting for its own connection does not hold a shutdown. Once all is quiet the connection is
// closed, and the call fails with an error that matches [executor.ErrShutdown]. A routine that waits for anything
// else is waited for; [executor.UntilShutdown] tells it when to stop.
//
// You may set the Handler's OnClose, which gets fn's error, and its OnWritable, OnIdle, OnShutdown and
// OnHandshakeError.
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
			v.release()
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

// closeAfterServing is Close, with err as the outcome unless that is only the end of input or of the connection.
func (c *Conn) closeAfterServing(err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if err != nil && err != io.EOF && !c.requested(requestAbort) { //nolint:errorlint // a wrapped EOF is not a clean one
		c.ownExtras().serveErr = err
	}
	c.request(requestClose)
}

func (c *Conn) serveError() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.peekExtras().serveErr
}
