package loop

import (
	"cmp"
	"time"

	"github.com/eddy/eddy/internal/core/seam"
	"github.com/eddy/eddy/internal/core/setting"
)

// This file is the idle timeouts of one direction each.

type idleTimeouts struct{ read, write time.Duration }

type liveness struct{ read, write idleClock }

type idleClock struct {
	timeout time.Duration // zero is none
	since   time.Duration // the last traffic in its direction
	looked  time.Duration // when it last ran out
}

func (k idleClock) at() time.Duration {
	return seam.After(max(k.since, k.looked), cmp.Or(k.timeout, seam.Never))
}

func (k *idleClock) shift(d time.Duration) { k.since, k.looked = k.since+d, k.looked+d }

func checkIdleTimeouts(read, write time.Duration) error {
	return cmp.Or(setting.NotNegative("loop: ConnConfig.ReadIdleTimeout", read), setting.NotNegative("loop: ConnConfig.WriteIdleTimeout", write))
}

// SetIdleTimeouts replaces [ConnConfig.ReadIdleTimeout] and [ConnConfig.WriteIdleTimeout], as when a protocol has
// negotiated them. Both count from now, and zero turns one off.
func (c *Conn) SetIdleTimeouts(read, write time.Duration) error {
	if err := checkIdleTimeouts(read, write); err != nil {
		return err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.ownExtras().idleAfter = &idleTimeouts{read, write}
	c.request(requestRetime)
	return nil
}

// retime starts both clocks afresh.
func (c *Conn) retime(r *reactor) {
	c.mu.Lock()
	after := *cmp.Or(c.peekExtras().idleAfter, &idleTimeouts{c.cfg.ReadIdleTimeout, c.cfg.WriteIdleTimeout})
	c.mu.Unlock()
	if after != (idleTimeouts{}) || c.peekExtras().liveness != nil {
		now := r.now()
		c.ownExtras().liveness = &liveness{idleClock{after.read, now, now}, idleClock{after.write, now, now}}
		c.setAlarm(r, min(c.readIdleAt(), c.writeIdleAt()))
	}
}

// timed returns the clocks, if they are running.
func (c *Conn) timed() *liveness {
	if c.life != lifeOpen || c.requested(requestClose|requestAbort|requestRetime) {
		return nil
	}
	return c.peekExtras().liveness
}

func (c *Conn) readIdleAt() time.Duration {
	if l := c.timed(); l != nil && c.in == inputReading {
		return l.read.at()
	}
	return seam.Never
}

func (c *Conn) writeIdleAt() time.Duration {
	if l := c.timed(); l != nil && !c.requested(requestCloseWrite) {
		return l.write.at()
	}
	return seam.Never
}

func (c *Conn) checkLiveness(r *reactor, now time.Duration) {
	if now < min(c.readIdleAt(), c.writeIdleAt()) {
		return
	}
	l := c.peekExtras().liveness
	c.sampleIfBlocked(r)
	if c.onOutput(r, outputWritable); c.Unsent() > 0 { // the loop may have yet to see the event, or to send
		c.send(r)
	}
	if now >= c.readIdleAt() {
		stuck := c.out == outputBlocked && now-l.write.since >= l.read.timeout
		if !c.inputWaits(r, stuck) && now >= c.readIdleAt() && !c.call(r, c.handler.Load().OnReadIdle) {
			c.giveUp(r, c.opError("read", withUnsent(timeoutError{"ReadIdleTimeout", l.read.timeout}, c.Unsent())))
		}
		l.read.looked = now
	}
	if now >= c.writeIdleAt() {
		if !c.call(r, c.handler.Load().OnWriteIdle) {
			c.closeIdle(r, timeoutError{"WriteIdleTimeout", l.write.timeout})
		}
		l.write.looked = now
	}
}

// sampleIfBlocked sees a slow peer take bytes. A kernel says nothing until a good part of its buffer is free.
func (c *Conn) sampleIfBlocked(r *reactor) {
	if c.out == outputBlocked && c.timed() != nil {
		if _, err := c.sampleDelivery(r); err != nil {
			c.failOutput(r, err)
		}
	}
}
