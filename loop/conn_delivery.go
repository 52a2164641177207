package loop

import (
	"cmp"
	"time"

	"github.com/eddy/eddy/internal/core/seam"
	"github.com/eddy/eddy/internal/transport"
)

// A transport that has taken bytes may need seconds to pass them on to a slow peer, and no event says how far it has
// come. So wherever that matters, the connection samples what is pending: for the idle timeout, for a shutdown, and
// before it closes.

const (
	// largeWrite is the least that is worth sampling on an open connection. Less is gone within a round trip as a rule,
	// and closing waits for it in any case.
	largeWrite = 16 << 10

	// Samples are at most this far apart while something waits for the last bytes, and while a timeout is running.
	quickSamples, slowSamples = 100 * time.Millisecond, time.Second

	// defaultLinger is also the least time that a peer gets to confirm something, since a round trip with one lost
	// segment can take that long.
	defaultLinger = time.Second
)

// A delivery is the last sample.
type delivery struct {
	state      transport.Delivery
	pending    int
	progressAt time.Duration // when the peer was last known to take bytes, or the wait for it began
	watched    bool          // there is to be another sample
}

// sampleDelivery counts it as traffic if the peer has taken bytes since the last sample.
func (c *Conn) sampleDelivery(r *reactor) (transport.Delivery, error) {
	state, pending, err := c.stream().Delivery()
	if state != transport.Delivered || pending > 0 || c.peekExtras().delivery != (delivery{}) {
		d := &c.ownExtras().delivery
		if pending < d.pending {
			d.progressAt = r.now()
			c.noteOutput(r)
		}
		d.state, d.pending = state, pending
	}
	if err != nil {
		return state, c.opError("write", err)
	}
	return state, nil
}

// watchDelivery takes a sample on a connection whose output is not shut by Close, and reports whether at least threshold is pending. If so, it
// has more taken until nothing is.
func (c *Conn) watchDelivery(r *reactor, threshold int) bool {
	if c.out == outputFailed {
		return false
	}
	_, err := c.sampleDelivery(r)
	x := c.peekExtras()
	watched := err == nil && x.delivery.pending >= threshold
	if watched != x.delivery.watched {
		x.delivery.watched = watched // these are c's own extras, since something is or was pending
	}
	if err != nil {
		c.failOutput(r, err)
	} else if watched {
		c.setAlarm(r, r.now()+c.sampleInterval(r))
	}
	return watched
}

// sampleInterval is how late a timeout that counts from the peer's last progress may be.
func (c *Conn) sampleInterval(r *reactor) time.Duration {
	interval := min(slowSamples, c.cfg.CloseTimeout/4)
	if r.stage != seam.Serving {
		interval = min(interval, quickSamples)
	}
	if c.clock != nil {
		for _, timeout := range c.clock.timeout {
			interval = min(interval, cmp.Or(timeout, seam.Never)/4)
		}
	}
	return max(interval, time.Millisecond)
}

// watchSoon has samples taken from a moment on. By then a fast peer has everything.
func (c *Conn) watchSoon(r *reactor) {
	if !c.peekExtras().delivery.watched {
		c.ownExtras().delivery.watched = true
		c.setAlarm(r, r.now()+min(c.sampleInterval(r), quickSamples))
	}
}

// sampleIfBlocked sees a slow peer take bytes. A kernel says nothing until a good part of its buffer is free.
func (c *Conn) sampleIfBlocked(r *reactor) {
	if c.out == outputBlocked && c.clock != nil {
		if _, err := c.sampleDelivery(r); err != nil {
			c.failOutput(r, err)
		}
	}
}

// noteLargeWrite begins to sample, if anything depends on whether the peer is taking bytes.
func (c *Conn) noteLargeWrite(r *reactor) {
	switch {
	case c.life != lifeOpen || c.peekExtras().delivery.watched:
	case r.stage != seam.Serving:
		c.watchDelivery(r, largeWrite)
	case c.clock != nil:
		c.watchSoon(r)
	}
}

// producerWaiting reports whether whoever writes to c is waiting to go on, as far as can be told.
func (c *Conn) producerWaiting() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.status.has(statusUnwritable) || len(c.peekExtras().flushes) > 0
}

// beginLinger keeps what is left of CloseTimeout, unless Linger is longer.
func (c *Conn) beginLinger(r *reactor) {
	if !c.endIfDelivered(r) {
		now := r.now()
		c.ownExtras().delivery.progressAt = now
		c.deadline = max(min(c.deadline, seam.After(now, c.cfg.CloseTimeout)), seam.After(now, cmp.Or(c.cfg.Linger, defaultLinger)))
		c.setLingerAlarm(r)
	}
}

// linger ends the connection once the peer has everything, or has taken nothing for too long.
func (c *Conn) linger(r *reactor) {
	switch {
	case c.endIfDelivered(r):
	case r.now() < c.lingerEnd():
		c.setLingerAlarm(r)
	case c.peekExtras().delivery.state == transport.Unconfirmed:
		c.giveUp(r, c.unconfirmedError(timeoutError{"Linger", max(c.cfg.Linger, defaultLinger)}))
	default:
		c.abort(nil)
	}
}

// endIfDelivered reports whether the fate of the output is known, and if so ends the connection.
func (c *Conn) endIfDelivered(r *reactor) bool {
	state, err := c.sampleDelivery(r)
	// Only input that comes after the close can cost the peer bytes that were not at risk before.
	known := err != nil || state == transport.Delivered || state != transport.Unconfirmed && c.in != inputReading
	if known {
		c.abort(err)
	}
	return known
}

// lingerEnd returns when Linger passes. To give up on unconfirmed bytes costs the peer those bytes, and a client may
// well stop reading for some seconds. So by default it has as long for them as for those that are still unsent.
func (c *Conn) lingerEnd() time.Duration {
	switch d := c.peekExtras().delivery; {
	case d.state != transport.Unconfirmed:
		return seam.After(d.progressAt, cmp.Or(c.cfg.Linger, defaultLinger))
	case c.cfg.Linger > 0:
		return seam.After(d.progressAt, max(c.cfg.Linger, defaultLinger))
	}
	return seam.Never
}

func (c *Conn) setLingerAlarm(r *reactor) {
	now := r.now()
	pause := min(max(now-c.peekExtras().delivery.progressAt, time.Millisecond), quickSamples)
	c.setAlarm(r, min(now+pause, c.lingerEnd(), c.deadline))
}

// endLinger is for CloseTimeout. A peer that is still sending to a stream that cannot tell may lose bytes too.
func (c *Conn) endLinger(r *reactor) {
	if c.endIfDelivered(r) || r.now() < c.deadline { // that sample may have shown progress
		return
	}
	if state := c.peekExtras().delivery.state; state == transport.Unconfirmed || state == transport.Unknown && r.now() < c.lingerEnd() {
		c.giveUp(r, c.unconfirmedError(timeoutError{"CloseTimeout", c.cfg.CloseTimeout}))
	}
	c.abort(nil)
}

// unconfirmedError says how much output cause has cost, in the connection's buffer or else in the transport's.
func (c *Conn) unconfirmedError(cause error) error {
	lost := c.Unsent()
	if d := c.peekExtras().delivery; lost == 0 && d.state == transport.Unconfirmed {
		lost = d.pending
	}
	return c.opError("close", withUnsent(cause, lost))
}
