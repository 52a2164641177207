package loop

import (
	"cmp"
	"errors"
	"net"

	"github.com/eddy/eddy/executor"
	"github.com/eddy/eddy/internal/core/seam"
	"github.com/eddy/eddy/netpoll"
)

// Close gets what has been written to the peer, and closes the connection. It gives up on a peer that takes nothing for
// [ConnConfig.CloseTimeout]. Input is discarded from now on.
//
// Closing a socket with input unread would reset it and could cost the peer the last bytes, so
// the connection stays until the peer has everything. If it does not get everything, the close is not clean: OnClose
// has an error, and the peer sees a reset.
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

// CloseWrite sends what has been written, as Close does, and then the end of input. Reading goes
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

// requestEnd is the channel's, behind the messages that have been broadcast.
func (c *Conn) requestEnd(how request) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.catchUpLocked(); !c.requested(how) {
		c.request(how)
	}
}

func (c *Conn) closeGracefully(*reactor) { c.requestEnd(requestClose) }

// startCloseTimeout sets the deadline, which each sign of progress puts off.
func (c *Conn) startCloseTimeout(r *reactor) {
	if c.deadline == seam.Never {
		c.setDeadline(r, c.cfg.CloseTimeout)
	}
	if c.out == outputBlocked {
		c.watchSoon(r)
	}
}

// stopWaitingForPeer undoes startCloseTimeout, unless a Close or a CloseWrite is waiting.
func (c *Conn) stopWaitingForPeer() {
	if c.life == lifeOpen && !c.requested(requestClose) && (c.out == outputShut || !c.requested(requestCloseWrite)) {
		c.deadline = seam.Never
	}
}

func (c *Conn) failCloseTimeout(r *reactor) {
	if err := c.peekExtras().writeErr; err != nil {
		c.abort(err)
	} else {
		c.giveUp(r, c.unconfirmedError(timeoutError{"CloseTimeout", c.cfg.CloseTimeout}))
	}
}

// shutIfAllSent closes the stream's writing half, unless there is more to send first.
func (c *Conn) shutIfAllSent(r *reactor) {
	if c.Unsent() > 0 {
		c.startCloseTimeout(r)
		return
	}
	var err error
	if c.serveError() == nil { // or the peer would see a clean end before the reset
		err = c.stream().CloseWrite()
	}
	switch {
	case err == nil:
		if c.life == lifeOpen { // CloseWrite is done, and only Close waits for the peer
			c.deadline = seam.Never
		}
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
	case c.requested(requestPause) || c.awaitsHandler():
		c.startCloseTimeout(r)
	}
}

func (c *Conn) closeIfInputDone(r *reactor) {
	if c.in == inputDone && !c.endIfDelivered(r) {
		c.closeGracefully(r)
	}
}

func (c *Conn) releaseLocked(cause error) error {
	if err := c.peekExtras().serveErr; err != nil && cause != nil {
		cause = errors.Join(err, cause)
	} else if err != nil {
		cause = err
	}
	if errors.Is(cause, ErrOutputLimit) {
		c.sendLastLocked()
	}
	c.uncountLocked()
	if cause != nil {
		_ = c.stream().Reset() // cause says more
	} else if err := c.stream().Close(); err != nil {
		cause = c.opError("close", err)
	}
	if err := c.peekExtras().framingErr; err != nil {
		cause = errors.Join(err, cause)
	}
	if !c.output.Empty() {
		c.dropOutputLocked(cmp.Or(cause, net.ErrClosed))
	}
	if u := c.peekExtras().upgrade; u != nil {
		u.promise.Reject(cmp.Or(cause, c.opError("handshake", net.ErrClosed)))
	}
	c.wakeProducerLocked(cause)
	c.input.Consume(len(c.input.Bytes()))
	if c.requested(requestMove) {
		c.failMoveLocked(c.opError("move", net.ErrClosed))
	}
	return cause
}

func (c *Conn) released(r *reactor) (parting bool) {
	c.uncount(r)
	if errors.Is(c.serveError(), executor.ErrShutdown) && r.core.Stage() >= seam.Aborting && !c.status.set(statusGivenUp) {
		r.aborted.Add(1) // its routine met the timeout a moment before it did
	}
	c.countHandshake(r, c.cause)
	c.leaveBroadcasts()
	return views.Get(c).awaitRoutine(r)
}

// reportClosed leaves the cause to the actions, which find it in the channel.
func (c *Conn) reportClosed(r *reactor, _ error) {
	views.Get(c).addOutcome()
	c.onLife(r, lifeReleased)
}

func (c *Conn) retire() {
	views.Get(c).retire()
	c.mu.Lock()
	c.holdLoopLocked()
	c.mu.Unlock()
	if f := c.cfg.front; f != nil {
		f.release(c.status.has(statusGivenUp))
	}
}

func (c *Conn) callOnClose(r *reactor) {
	r.meters.closed.of(c.cause).Add(1)
	if onClose := c.handler.Load().OnClose; onClose != nil {
		r.caller.run(&c.channel, func() { onClose(c, c.cause) })
	}
}
