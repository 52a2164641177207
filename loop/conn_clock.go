package loop

import (
	"time"

	"github.com/eddy/eddy/internal/core/seam"
)

// A connection has one alarm for its idle timeout and its deadline. Traffic only notes the time; when the alarm
// rings, it is set again for whatever is still to come.

func (c *Conn) noteTraffic(r *reactor) {
	r.core.Touch()
	if c.cfg.IdleTimeout > 0 {
		c.lastActive = r.now()
	}
}

func (c *Conn) idleAt() time.Duration {
	if c.cfg.IdleTimeout == 0 || c.phase != open || c.is(closing) {
		return seam.Never
	}
	return seam.After(c.lastActive, c.cfg.IdleTimeout)
}

func (c *Conn) setIdleAlarm(r *reactor) { c.alarm(r, c.idleAt()) }

func (c *Conn) setDeadline(r *reactor, d time.Duration) {
	c.deadline = seam.After(r.now(), d)
	c.alarm(r, c.deadline)
}

func (c *Conn) checkClocks(r *reactor) {
	now := r.now()
	switch {
	case now < c.deadline:
	case c.phase == connecting:
		c.abort(c.opError("dial", timeoutError{"ConnectTimeout", c.cfg.ConnectTimeout}))
	case c.phase == handshaking:
		c.abort(c.opError("handshake", timeoutError{"HandshakeTimeout", c.cfg.HandshakeTimeout}))
	case c.phase == lingering:
		c.abort(nil)
	case c.anyExtra().failure != nil:
		c.abort(c.anyExtra().failure)
	default:
		c.abort(c.opError("close", withUnsent(timeoutError{"CloseTimeout", c.cfg.CloseTimeout}, c.Unsent())))
	}
	if now >= c.idleAt() {
		c.lastActive = now
		if !c.call(r, c.handler.Load().OnIdle) {
			c.beginClose(closing)
		}
	}
	c.alarm(r, min(c.deadline, c.idleAt()))
}

// shiftClocks moves the connection's times by d, since each loop counts from an epoch of its own.
func (c *Conn) shiftClocks(d time.Duration) {
	c.lastActive += d
	if c.deadline < seam.Never/2 {
		c.deadline += d
	}
}
