package loop

import (
	"cmp"
	"time"

	"github.com/eddy/eddy/internal/core/seam"
	"github.com/eddy/eddy/internal/core/setting"
	"github.com/eddy/eddy/internal/transport"
)

// A connection has one alarm for its idle timeouts and its deadline. Traffic only notes the time; when the alarm
// rings, it is set again for whatever is still to come.

// A way is the traffic that an idle timeout looks at.
type way uint8

const (
	eitherWay way = iota
	readWay
	writeWay
	ways
)

type idleClock struct {
	timeout    [ways]time.Duration // zero is none
	since      [ways]time.Duration // the last traffic, or when the timeout last passed
	lastOutput time.Duration
}

type idleTimeouts struct{ read, write time.Duration }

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

// startClocks is for a connection that has just become able to carry the handler's bytes.
func (c *Conn) startClocks(r *reactor) {
	r.core.NoteActivity()
	c.deadline, c.clock = seam.Never, nil
	c.retime(r)
}

// retime starts the timeouts of one direction afresh.
func (c *Conn) retime(r *reactor) {
	c.mu.Lock()
	after := *cmp.Or(c.peekExtras().idleAfter, &idleTimeouts{c.cfg.ReadIdleTimeout, c.cfg.WriteIdleTimeout})
	c.mu.Unlock()
	timeouts := [ways]time.Duration{c.cfg.IdleTimeout, after.read, after.write}
	if timeouts == [ways]time.Duration{} {
		c.clock = nil
		return
	}
	now := r.now()
	since := [ways]time.Duration{now, now, now}
	if c.clock != nil {
		since[eitherWay] = c.clock.since[eitherWay]
	}
	c.clock = &idleClock{timeouts, since, now}
	c.setClockAlarm(r)
}

func (c *Conn) noteInput(r *reactor) {
	if k := c.clock; k != nil {
		now := r.now()
		k.since[eitherWay], k.since[readWay] = now, now
	}
}

// noteOutput is for each sign that the peer is taking bytes.
func (c *Conn) noteOutput(r *reactor) {
	r.core.NoteActivity()
	if k := c.clock; k != nil {
		now := r.now()
		k.since[eitherWay], k.since[writeWay], k.lastOutput = now, now, now
	}
	if c.deadline != seam.Never && c.life >= lifeOpen {
		c.deadline = max(c.deadline, seam.After(r.now(), c.cfg.CloseTimeout))
	}
}

func (c *Conn) idleAt(w way) time.Duration {
	switch k := c.clock; {
	case k == nil || k.timeout[w] == 0 || c.life != lifeOpen || c.requested(requestClose|requestAbort):
	case w == readWay && (c.in != inputReading || c.requested(requestRetime)):
	case w == writeWay && c.requested(requestCloseWrite|requestRetime):
	default:
		return seam.After(k.since[w], k.timeout[w])
	}
	return seam.Never
}

func (c *Conn) setDeadline(r *reactor, d time.Duration) {
	c.deadline = seam.After(r.now(), d)
	c.setAlarm(r, c.deadline)
}

func (c *Conn) setClockAlarm(r *reactor) {
	c.setAlarm(r, min(c.deadline, c.idleAt(eitherWay), c.idleAt(readWay), c.idleAt(writeWay)))
}

func (c *Conn) checkClocks(r *reactor) {
	if (c.life == lifeOpen || c.life == lifeClosing) && c.peekExtras().delivery.watched {
		c.watchDelivery(r, 1)
	}
	now := r.now()
	if now >= c.deadline && c.out == outputBlocked && c.life >= lifeOpen {
		c.retryOutput(r)
	}
	if now >= c.deadline {
		c.onLife(r, lifeDeadlinePassed)
	}
	for w := range ways {
		if now >= c.idleAt(w) {
			c.checkIdle(r, w, now)
		}
	}
	c.setClockAlarm(r)
}

// retryOutput is for a loop that may have yet to see that the transport is writable, or to send.
func (c *Conn) retryOutput(r *reactor) {
	c.onOutput(r, outputWritable)
	if c.Unsent() > 0 {
		c.send(r)
	}
}

// checkIdle first looks for traffic that no event has told of: output that the peer may have been taking since the last
// write, and input that waits because of a pause or a loop that was held up.
func (c *Conn) checkIdle(r *reactor, w way, now time.Duration) {
	k := c.clock
	if w == eitherWay && !c.peekExtras().delivery.watched && c.watchDelivery(r, largeWrite) && c.peekExtras().delivery.state == transport.Unconfirmed {
		k.since[w] = max(k.since[w], now-k.timeout[w]+c.sampleInterval(r)) // the next sample tells
		return
	}
	c.sampleIfBlocked(r)
	c.retryOutput(r)
	// Input is no excuse for a peer that has stopped taking output, or one that never reads could stay for ever.
	stuck := c.out == outputBlocked && (w == eitherWay || now-k.lastOutput >= k.timeout[w])
	silent := (w == writeWay || !c.inputWaits(r, stuck)) && now >= c.idleAt(w)
	if now >= c.idleAt(w) {
		k.since[w] = now
	}
	if h := c.handler.Load(); silent && !c.call(r, [ways]func(*Conn){h.OnIdle, h.OnReadIdle, h.OnWriteIdle}[w]) {
		c.endSilent(r, w)
	}
}

// inputWaits reads what has come, and reports whether the handler has input that it has yet to be offered. If the peer
// is stuck, taking no output, it reads only what is wanted anyway, and input that waits does not count.
func (c *Conn) inputWaits(r *reactor, stuck bool) bool {
	if c.in == inputReading && (c.wantsInput() || !stuck && !c.holdsInput()) {
		c.readNow(r)
	}
	return !stuck && c.holdsInput() && !c.awaitsHandler()
}

// endSilent is the default of OnIdle, OnReadIdle and OnWriteIdle.
func (c *Conn) endSilent(r *reactor, w way) {
	why := timeoutError{[ways]string{"IdleTimeout", "ReadIdleTimeout", "WriteIdleTimeout"}[w], c.clock.timeout[w]}
	switch {
	case w == readWay:
		c.giveUp(r, c.opError("read", withUnsent(why, c.Unsent())))
	case c.producerWaiting() || c.isHeld() || views.Get(c).isWorking():
		c.giveUp(r, c.unconfirmedError(why))
	default:
		c.closeGracefully(r)
	}
}

// shiftClocks moves the connection's times by d, since each loop counts from an epoch of its own.
func (c *Conn) shiftClocks(d time.Duration) {
	if k := c.clock; k != nil {
		k.lastOutput += d
		for w := range ways {
			k.since[w] += d
		}
	}
	if x := c.extras.Load(); x != nil {
		x.delivery.progressAt += d
		if x.graceEnd != 0 {
			x.graceEnd += d
		}
	}
	if c.deadline < seam.Never/2 {
		c.deadline += d
	}
}
