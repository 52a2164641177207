package loop

import (
	"cmp"
	"errors"
	"net"
	"time"

	"github.com/eddy/eddy/internal/core/seam"
	"github.com/eddy/eddy/netpoll"
)

// Close sends what has been written, within [ConnConfig.CloseTimeout], and closes the connection. Input is discarded
// from now on. Closing a socket with input unread would reset it and could cost the peer the last bytes, so the
// connection stays until the peer has everything, closes its end, or [ConnConfig.Linger] passes.
//
// Close returns at once; OnClose and [Conn.Closed] have the outcome. A second call returns [net.ErrClosed].
// A connection that was never registered can send nothing, and returns an error if that loses bytes.
func (c *Conn) Close() error {
	if err := c.firstClose(); err != nil {
		return err
	}
	if c.beginClose(closing); c.Loop() != nil {
		return nil
	}
	var err error
	if unsent := c.Unsent(); unsent > 0 {
		err = c.opError("close", withUnsent(errors.New("never registered"), unsent))
	}
	c.abort(err)
	return err
}

// CloseWrite sends what has been written, within [ConnConfig.CloseTimeout], and then the end of input. Reading goes
// on, and the connection closes after OnEOF. It returns [net.ErrClosed] if the connection is closing already.
func (c *Conn) CloseWrite() error {
	if c.is(closing | ending) {
		return c.opError("close", net.ErrClosed)
	}
	c.beginClose(writeClosed)
	return nil
}

// Abort closes the connection by the end of the turn. It drops the unsent bytes and resets the stream, so that the
// peer cannot take part of it for the whole. OnClose is the only callback to come, and gets cause, or [ErrAborted]
// if that is nil.
func (c *Conn) Abort(cause error) { c.abort(cmp.Or(cause, ErrAborted)) }

func (c *Conn) advanceClose(r *reactor) {
	switch failure := c.anyExtra().failure; {
	case !c.is(closing|writeClosed) || c.is(ending):
	case failure != nil:
		c.hearOut(r, failure)
	case !c.shut && !c.shutOutput(r):
	case c.end == told || c.end != notYet && c.is(closing):
		c.abort(nil)
	case c.is(closing):
		c.linger(r)
	}
}

// hearOut closes a connection whose output has failed, once what has arrived is delivered: a peer's last words often
// say why it hung up. A paused handler has CloseTimeout to take them, if there are any.
func (c *Conn) hearOut(r *reactor, failure error) {
	if c.end == notYet && c.is(paused) && !c.is(closing) && !c.behind() {
		c.readNow(r)
	}
	switch {
	case c.is(closing), c.end != notYet && !c.behind():
		c.abort(failure)
	case c.is(paused) && c.deadline == seam.Never:
		c.setDeadline(r, c.cfg.CloseTimeout)
	}
}

// shutOutput closes the stream's writing half if everything has been sent, and reports whether it did.
func (c *Conn) shutOutput(r *reactor) bool {
	err := netpoll.ErrAgain
	if !c.blocked && c.Unsent() == 0 {
		err = c.stream.CloseWrite()
		c.blocked = errors.Is(err, netpoll.ErrAgain)
	}
	switch {
	case err == nil:
		c.shut, c.deadline = true, seam.Never
	case !errors.Is(err, netpoll.ErrAgain):
		c.breakOutput(c.opError("close", err))
	case c.deadline == seam.Never:
		c.setDeadline(r, c.cfg.CloseTimeout)
	}
	return c.shut
}

// linger has to keep asking, since no event says that the peer has confirmed the last byte.
func (c *Conn) linger(r *reactor) {
	if c.stream.Delivered() {
		c.abort(nil)
		return
	}
	now := r.now()
	if c.phase != lingering {
		c.phase, c.deadline = lingering, seam.After(now, c.cfg.Linger)
	}
	waited := c.cfg.Linger - (c.deadline - now)
	c.alarm(r, min(now+min(max(waited, time.Millisecond), 100*time.Millisecond), c.deadline))
}

func (c *Conn) release(cause error) (func(error), error) {
	if cause != nil {
		_ = c.stream.Reset() // cause says more
	} else if err := c.stream.Close(); err != nil {
		cause = c.opError("close", err)
	}
	if verdict := c.anyExtra().verdict; verdict != nil {
		cause = errors.Join(verdict, cause)
	}
	if c.output.Len() > 0 {
		c.dropOutput(cmp.Or(cause, net.ErrClosed))
	}
	c.input.Consume(len(c.input.Bytes()))
	c.abandonMove()
	if c.phase == handshaking && cause != nil {
		return c.handshakeFailed(), cause
	}
	if onClose := c.handler.Load().OnClose; onClose != nil && c.phase >= open {
		return func(err error) { onClose(c, err) }, cause
	}
	return nil, cause
}
