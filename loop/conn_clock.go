package loop

import (
	"time"

	"github.com/eddy/eddy/internal/core/seam"
	"github.com/eddy/eddy/internal/transport"
)

// A connection has one alarm for its idle timeouts and its deadline. Traffic only notes the time; when the alarm
// rings, it is set again for whatever is still to come.

func (c *Conn) noteInput(r *reactor) {
	if c.cfg.IdleTimeout > 0 {
		c.lastActive = r.now()
	}
	if l := c.peekExtras().liveness; l != nil {
		l.read.since = r.now()
	}
}

func (c *Conn) noteOutput(r *reactor) {
	r.core.NoteActivity()
	if c.cfg.IdleTimeout > 0 {
		c.lastActive = r.now()
	}
	if l := c.peekExtras().liveness; l != nil {
		l.write.since = r.now()
	}
}

// startClocks is for a connection that has just become able to carry the handler's bytes.
func (c *Conn) startClocks(r *reactor) {
	r.core.NoteActivity()
	c.deadline, c.lastActive = seam.Never, r.now()
	c.retime(r)
	c.setAlarm(r, c.idleAt())
}

func (c *Conn) idleAt() time.Duration {
	if c.cfg.IdleTimeout == 0 || c.life != lifeOpen || c.requested(requestClose) {
		return seam.Never
	}
	return seam.After(c.lastActive, c.cfg.IdleTimeout)
}

func (c *Conn) setDeadline(r *reactor, d time.Duration) {
	c.deadline = seam.After(r.now(), d)
	c.setAlarm(r, c.deadline)
}

func (c *Conn) checkClocks(r *reactor) {
	if c.life == lifeOpen && c.peekExtras().delivery.watched {
		c.watchDelivery(r, 1)
	}
	now := r.now()
	if now >= c.deadline {
		c.onLife(r, lifeDeadlinePassed)
	}
	if now >= c.idleAt() && !c.requested(requestAbort) {
		if !c.hasHiddenTraffic(r) && !c.call(r, c.handler.Load().OnIdle) {
			c.closeIdle(r, timeoutError{"IdleTimeout", c.cfg.IdleTimeout})
		}
		c.lastActive = max(c.lastActive, now)
	}
	c.checkLiveness(r, now)
	c.setAlarm(r, min(c.deadline, c.idleAt(), c.readIdleAt(), c.writeIdleAt()))
}

// hasHiddenTraffic looks for traffic that no event has told of: input that waits because of a pause or a loop that
// was held up, and output that the peer may have been taking since the last write.
//
// Input is no excuse for a peer that has stopped taking output, or one that never reads could stay for ever.
func (c *Conn) hasHiddenTraffic(r *reactor) bool {
	before, d := c.lastActive, c.peekExtras().delivery
	if !d.watched && c.watchDelivery(r, 1) && c.peekExtras().delivery.state == transport.Unconfirmed {
		return true
	}
	if c.out == outputBlocked {
		c.onOutput(r, outputWritable) // the loop may have yet to see the event
		c.send(r)
	}
	return c.inputWaits(r, c.out == outputBlocked) || c.lastActive != before
}

// inputWaits reads what has come, and reports whether the handler has input that it has yet to be offered. If the peer
// is stuck, taking no output, it reads only what is wanted anyway, and input that waits does not count.
func (c *Conn) inputWaits(r *reactor, stuck bool) bool {
	if c.in == inputReading && (c.wantsInput() || !stuck && !c.holdsInput()) {
		c.readNow(r)
	}
	return !stuck && c.holdsInput()
}

// closeIdle is the default of OnIdle.
func (c *Conn) closeIdle(r *reactor, why timeoutError) {
	if c.producerWaiting() {
		c.giveUp(r, c.unconfirmedError(why))
	} else {
		c.closeGracefully(r)
	}
}

// shiftClocks moves the connection's times by d, since each loop counts from an epoch of its own.
func (c *Conn) shiftClocks(d time.Duration) {
	c.lastActive += d
	if x := c.extras.Load(); x != nil {
		if x.newUntil != 0 {
			x.newUntil += d
		}
		if x.delivery.progressAt += d; x.liveness != nil {
			x.liveness.read.shift(d)
			x.liveness.write.shift(d)
		}
	}
	if c.deadline < seam.Never/2 {
		c.deadline += d
	}
}
