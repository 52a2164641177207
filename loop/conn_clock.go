package loop

import (
	"time"

	"github.com/eddy/eddy/internal/core/seam"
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
	now := r.now()
	if now >= c.deadline {
		c.onLife(r, lifeDeadlinePassed)
	}
	if now >= c.idleAt() {
		c.lastActive = now
		if !c.call(r, c.handler.Load().OnIdle) {
			c.closeGracefully(r)
		}
	}
	c.setAlarm(r, min(c.deadline, c.idleAt()))
}

// shiftClocks moves the connection's times by d, since each loop counts from an epoch of its own.
func (c *Conn) shiftClocks(d time.Duration) {
	c.lastActive += d
	if c.deadline < seam.Never/2 {
		c.deadline += d
	}
}
