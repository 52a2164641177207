package loop

import (
	"time"

	"github.com/eddy/eddy/internal/core/seam"
	"github.com/eddy/eddy/internal/transport"
)

// A connection has one alarm for its idle timeout and its deadline. Traffic only notes the time; when the alarm
// rings, it is set again for whatever is still to come.

func (c *Conn) noteTraffic(r *reactor) {
	r.core.NoteActivity()
	if c.cfg.IdleTimeout > 0 {
		c.lastActive = r.now()
	}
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
			c.closeIdle(r)
		}
		c.lastActive = max(c.lastActive, now)
	}
	c.setAlarm(r, min(c.deadline, c.idleAt()))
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
	stuck := c.out == outputBlocked
	if c.in == inputReading && (c.wantsInput() || !stuck && !c.holdsInput()) {
		c.readNow(r)
	}
	return c.lastActive != before || !stuck && c.holdsInput()
}

// closeIdle is the default of OnIdle.
func (c *Conn) closeIdle(r *reactor) {
	if c.producerWaiting() {
		c.giveUp(r, c.unconfirmedError(timeoutError{"IdleTimeout", c.cfg.IdleTimeout}))
	} else {
		c.closeGracefully(r)
	}
}

// shiftClocks moves the connection's times by d, since each loop counts from an epoch of its own.
func (c *Conn) shiftClocks(d time.Duration) {
	c.lastActive += d
	if x := c.extras.Load(); x != nil {
		x.delivery.progressAt += d
	}
	if c.deadline < seam.Never/2 {
		c.deadline += d
	}
}
