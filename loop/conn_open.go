package loop

import (
	"errors"

	"github.com/eddy/eddy/internal/core/seam"
	"github.com/eddy/eddy/netpoll"
	"github.com/eddy/eddy/promise"
)

// This file is a connection's way to OnOpen.

// establish asks the transport whether it is ready yet.
func (c *Conn) establish(r *reactor) {
	if err := c.handler.Load().check(); err != nil {
		c.abort(err)
		return
	}
	o := c.opening
	err := c.stream().Establish()
	if err == nil && c.cfg.TLS != nil && c.life == lifeOpening {
		c.onLife(r, lifeStartTLS)
		err = c.stream().Establish()
	}
	switch again := errors.Is(err, netpoll.ErrAgain); {
	case err == nil && !o.mayOpen():
		c.abort(promise.ErrCanceled)
	case err == nil:
		c.countHandshake(r, nil)
		c.onLife(r, lifeEstablished)
	case c.life != lifeOpening:
		if r.core.NoteActivity(); !again {
			c.abort(c.opError("handshake", err))
		}
	case !c.cfg.dialed:
		c.awaitWrapper(r, err)
	case !again:
		c.abort(c.opError("dial", err))
	case c.deadline == seam.Never && o != nil && o.timeout > 0:
		c.setDeadline(r, o.timeout)
	}
}

func (c *Conn) callOnOpen(r *reactor) {
	if c.tls != nil {
		c.status.set(statusSecured)
	}
	if x := c.extras.Load(); x != nil {
		x.graceEnd = 0 // what the handshake took is not the first request's
	}
	r.meters.opened.Add(1)
	c.startClocks(r)
	if onOpen := c.handler.Load().OnOpen; onOpen == nil || r.caller.run(&c.channel, func() { onOpen(c) }) {
		c.opened(nil)
	}
}

func (c *Conn) failConnectTimeout(r *reactor) {
	if !c.cfg.dialed {
		c.failWrapperTimeout(r)
		return
	}
	c.abort(c.opError("dial", timeoutError{"ConnectTimeout", c.cfg.ConnectTimeout}))
}

// endIfNothingWritten does not wait for a connection to open only to close it.
func (c *Conn) endIfNothingWritten(*reactor) {
	if c.Unsent() == 0 {
		c.abort(nil)
	}
}
