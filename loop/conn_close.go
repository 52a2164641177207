package loop

import (
	"cmp"
	"errors"
	"net"
	"time"

	"github.com/eddy/eddy/internal/core/seam"
	"github.com/eddy/eddy/internal/transport"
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
	if c.requestEnd(requestClose); c.Loop() != nil {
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
	if c.requested(requestClose | requestAbort) {
		return c.opError("close", net.ErrClosed)
	}
	c.requestEnd(requestCloseWrite)
	return nil
}

// Abort closes the connection by the end of the turn. It drops the unsent bytes and resets the stream, so that the
// peer cannot take part of it for the whole. OnClose is the only callback to come, and gets cause, or [ErrAborted]
// if that is nil.
func (c *Conn) Abort(cause error) { c.abort(cmp.Or(cause, ErrAborted)) }

func (c *Conn) closeGracefully(*reactor) { c.requestEnd(requestClose) }
func (c *Conn) endCleanly(*reactor)      { c.abort(nil) }

func (c *Conn) startCloseTimeout(r *reactor) {
	if c.deadline == seam.Never {
		c.setDeadline(r, c.cfg.CloseTimeout)
	}
}

func (c *Conn) failCloseTimeout(*reactor) {
	c.abort(cmp.Or(c.peekExtras().writeErr, c.opError("close", withUnsent(timeoutError{"CloseTimeout", c.cfg.CloseTimeout}, c.Unsent()))))
}

// shutIfAllSent closes the stream's writing half, unless there is more to send first.
func (c *Conn) shutIfAllSent(r *reactor) {
	if c.Unsent() > 0 {
		c.startCloseTimeout(r)
		return
	}
	switch err := c.stream().CloseWrite(); {
	case err == nil:
		c.deadline = seam.Never
		c.onOutput(r, outputShutDown)
	case errors.Is(err, netpoll.ErrAgain):
		c.onOutput(r, outputWouldBlock)
		c.startCloseTimeout(r)
	default:
		c.failOutput(r, c.opError("close", err))
	}
}

func (c *Conn) reportOutputShut(r *reactor) { c.onLife(r, lifeOutputShut) }

// drainInput fails a connection whose output has failed, once what has arrived is delivered: a peer's last words
// often say why it hung up. A paused handler has CloseTimeout to take them, if there are any.
func (c *Conn) drainInput(r *reactor) {
	if c.in == inputReading && c.requested(requestPause) && !c.requested(requestClose) && !c.holdsInput() {
		c.readNow(r)
	}
	switch {
	case c.requested(requestClose), c.in != inputReading && !c.holdsInput():
		c.abort(c.peekExtras().writeErr)
	case c.requested(requestPause):
		c.startCloseTimeout(r)
	}
}

func (c *Conn) endIfInputDone(*reactor) {
	if c.in == inputDone {
		c.abort(nil)
	}
}

func (c *Conn) beginLinger(r *reactor) {
	c.deadline = seam.After(r.now(), c.cfg.Linger)
	c.endIfDelivered(r)
}

// endIfDelivered ends a lingering connection once its peer has everything, or has closed its end. No event says that
// the peer has confirmed the last byte, so it asks again at growing intervals.
func (c *Conn) endIfDelivered(r *reactor) {
	if d, _, _ := c.stream().Delivery(); c.in != inputReading || d == transport.Delivered {
		c.abort(nil)
		return
	}
	now := r.now()
	waited := c.cfg.Linger - (c.deadline - now)
	c.setAlarm(r, min(now+min(max(waited, time.Millisecond), 100*time.Millisecond), c.deadline))
}

func (c *Conn) releaseLocked(cause error) error {
	if cause != nil {
		_ = c.stream().Reset() // cause says more
	} else if err := c.stream().Close(); err != nil {
		cause = c.opError("close", err)
	}
	if err := c.peekExtras().framingErr; err != nil {
		cause = errors.Join(err, cause)
	}
	if c.output.Len() > 0 {
		c.dropOutputLocked(cmp.Or(cause, net.ErrClosed))
	}
	c.input.Consume(len(c.input.Bytes()))
	c.cancelMoveLocked()
	return cause
}

// reportClosed leaves the cause to the actions, which find it in the channel: nothing changes it any more.
func (c *Conn) reportClosed(r *reactor, _ error) { c.onLife(r, lifeReleased) }

func (c *Conn) callOnClose(r *reactor) {
	if onClose := c.handler.Load().OnClose; onClose != nil {
		r.caller.run(&c.channel, func() { onClose(c, c.cause) })
	}
}
