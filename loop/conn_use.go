package loop

import (
	"cmp"
	"time"

	"github.com/eddy/eddy/executor"
	"github.com/eddy/eddy/internal/core/seam"
	"github.com/eddy/eddy/internal/transport"
	"github.com/eddy/eddy/netpoll"
)

// This file is the events and the actions of a connection's fourth machine, [useState]: how a drain, a shutdown and the
// peer's half-close find out whether it is busy, and close it when it is not.

// gracePeriod is how long a request that may be on its way is waited for. Its client has no reason to expect a close,
// and so would not try again.
const gracePeriod = time.Second

// An activity is what a look at a connection finds.
type activity uint8

const (
	idle     activity = iota
	spared            // It is not closed, but is no reason to keep anything else open.
	recent            // Goroutines use it, so there is no telling. It is spared until it has been silent for a grace period,
	awaited           // or if they seem to wait for a reply, for half the time that is left.
	expected          // It is busy until its grace is over.
	restless          // It is busy, since its routine is, which may come to rest with no word.
	busy
)

// A talk is which end of a connection spoke last.
type talk uint8

const (
	unheard talk = iota // The peer has sent nothing.
	asked
	answered
)

// followUse is part of every update.
func (c *Conn) followUse(r *reactor) {
	dismissed := c.cfg.front != nil && (c.cfg.front.isDraining() || r.stage == seam.Dismissing || c.requested(requestDismiss))
	unwanted := r.stage == seam.ClosingChannels || c.requested(requestCloseWhenIdle)
	if r.stage == seam.Serving && !dismissed && !unwanted {
		if c.use != useUnwatched {
			c.onUse(r, useForgotten)
		}
		return
	}
	c.status.set(statusWatched)
	if dismissed {
		c.callOnShutdown(r)
	}
	left, _ := c.timeLeft(r)
	c.setAlarm(r, seam.After(r.now(), cmp.Or(max(left, 0), seam.Never)))

	// The poller has told of any other input. To read after each reply would let a quick client stay for ever.
	mayHaveInput := dismissed && c.use < useLeaving || c.largeReads || c.wanted&netpoll.Readable == 0
	if mayHaveInput && left > 0 && c.life == lifeOpen && c.use != useLeft && c.wantsInput() {
		c.largeReads = false
		c.readNow(r)
	}
	switch {
	case c.requested(requestAbort):
		return
	case c.requested(requestClose):
		c.onUse(r, useCloseRequested)
	default:
		c.look(r, dismissed && r.stage < seam.ClosingChannels, left <= 0)
	}
	switch {
	case left <= 0:
		c.onUse(r, useOutOfTime)
	case c.requested(requestMove): // the next loop decides
	case unwanted:
		c.onUse(r, useUnwanted)
	case dismissed:
		c.onUse(r, useDismissed)
	}
}

// timeLeft returns how long a drain or a shutdown may still wait, and the error for when that is over.
func (c *Conn) timeLeft(r *reactor) (time.Duration, error) {
	switch {
	case r.stage >= seam.Aborting:
		return 0, executor.ErrShutdown
	case c.cfg.front == nil:
		return seam.Never, nil
	}
	return c.cfg.front.timeLeft(r.host)
}

func (c *Conn) callOnShutdown(r *reactor) {
	if c.life >= lifeOpen && !c.status.set(statusToldShutdown) {
		if c.life == lifeOpen {
			c.watchDelivery(r, largeWrite)
		}
		c.call(r, c.handler.Load().OnShutdown)
	}
}

// look finds out whether c is busy, and tells the machine and the shutdown.
func (c *Conn) look(r *reactor, draining, outOfTime bool) {
	found := c.activity(r, draining)
	switch woke := c.status.clear(statusWokeProducer); {
	case found == idle && woke && !outOfTime && c.use != useLeaving: // so that it is closed only behind the producer's task
		found = spared
		c.requestUpdate()
	case found == expected && (outOfTime || !c.hasGrace(r, false)), (found == recent || found == awaited) && !c.hasGrace(r, found == awaited):
		found = idle
	case found == idle && draining && c.requested(requestPause): // it may be the source of another's transfer
		found = spared
	}
	if found == restless {
		c.setAlarm(r, r.now()+quickSamples)
	}
	use := cmp.Or([...]seam.Use{expected: seam.Expected, restless: seam.Busy, busy: seam.Busy}[found], seam.Idle)
	if r.stage == seam.Serving || use == seam.Idle && c.cfg.front == nil {
		use = seam.Uncounted
	}
	c.count(r, use)
	if (r.stage != seam.Serving || c.requested(requestCloseWhenIdle)) && c.inTransfer() {
		c.startCloseTimeout(r)
	} else {
		c.stopWaitingForPeer()
	}
	if found == idle {
		c.onUse(r, useSeenIdle)
	} else {
		c.onUse(r, useSeenBusy)
	}
}

// activity does not wait for a draining connection's peer to confirm a reply, since Close does.
func (c *Conn) activity(r *reactor, draining bool) activity {
	switch {
	case c.isHeld():
		views.Get(c).admitLate()
		return busy
	case c.producerWaiting(), c.status.has(statusWritabilityChanged):
		return busy
	case c.requested(requestStartTLS) && (c.life != lifeUpgrading || c.tls.Midway()):
		return busy
	case c.requested(requestCloseWhenIdle): // no more can come, and Close sends what there is
		return idle
	case c.Unsent() > 0, r.stage != seam.Serving && !draining && c.inTransfer(), c.midInput():
		return busy
	}
	found := views.Get(c).activity()
	if found == idle && c.cfg.front != nil && (c.talk == unheard || c.life == lifeUpgrading || c.mayOweReply(r)) {
		return expected
	}
	return found
}

// mayOweReply reports whether the work that has kept a shutdown from being quiet may be for c, and took no hold
// on it.
func (c *Conn) mayOweReply(r *reactor) bool {
	return r.stage == seam.Dismissing && c.talk == asked && c.cfg.front != nil && !c.requested(requestDismiss|requestCloseWhenIdle)
}

// inTransfer reports whether an open connection is waiting for its peer to take a good deal of output.
func (c *Conn) inTransfer() bool {
	d := &c.peekExtras().delivery
	return c.life == lifeOpen && (c.out == outputBlocked || c.status.has(statusUnwritable) || d.watched && d.state == transport.Unconfirmed)
}

// midInput reports whether there is input that the handler has yet to finish with. What it has left after the end of
// input can never be completed.
func (c *Conn) midInput() bool {
	switch {
	case c.in == inputDone || c.awaitsHandler():
		return false
	case c.in != inputReading:
		return len(c.input.Bytes()) > 0
	}
	return len(c.input.Bytes()) > 0 || c.tls != nil && c.tls.Midway() || c.largeReads && c.wantsInput()
}

type graceKind struct{ heard, long bool }

// hasGrace begins the grace period, unless there has been one since the connection opened, first spoke or was renewed. It
// ends ahead of a shutdown's timeout, which leaves time to close.
func (c *Conn) hasGrace(r *reactor, long bool) bool {
	x, now := c.ownExtras(), r.now()
	kind := graceKind{c.talk != unheard, long}
	if c.status.clear(statusGraceRenewed) || x.graceEnd == 0 || kind != x.graceKind {
		left := max(r.core.Horizon()-now, 1)
		x.graceEnd, x.graceKind = now+min(gracePeriod, left-left/5), kind
		if long {
			x.graceEnd = now + left - left/2
		}
	}
	if now < x.graceEnd {
		c.setAlarm(r, x.graceEnd)
	}
	return now < x.graceEnd
}

// count tells r's shutdown what c means to it.
func (c *Conn) count(r *reactor, use seam.Use) {
	if use != c.counted {
		r.core.CountConn(c.counted, use)
		c.counted = use
	}
}

func (c *Conn) uncount(r *reactor) { c.count(r, seam.Uncounted) }

func (c *Conn) forget(r *reactor) {
	c.status.clear(statusWatched)
	views.Get(c).admitLate()
	c.uncount(r)
	c.stopWaitingForPeer()
}

// updateIfWatched is for a change of activity that the loop would not hear of.
func (ch *channel) updateIfWatched() {
	if ch.status.has(statusWatched) {
		ch.requestUpdate()
	}
}

// awaitTasks has the next look come behind the tasks that are queued, since one of them may call Hold, or write.
func (c *Conn) awaitTasks(r *reactor) {
	x := c.ownExtras()
	x.looks++
	look := x.looks
	r.loop.Dispatch(func() {
		if c.belongsTo(r) && x.looks == look {
			c.onUse(r, useTasksRan)
		}
	})
}

// closeIdle does not let a connection open only to be closed.
func (c *Conn) closeIdle(r *reactor) {
	c.uncount(r)
	if c.mayOweReply(r) {
		c.status.set(statusOwesReply)
	}
	if c.life < lifeOpen && c.opening != nil {
		c.abort(c.opError("dial", executor.ErrShutdown))
	} else {
		c.closeGracefully(r)
	}
}

// cutOff gives the transport a last chance to take what was written.
func (c *Conn) cutOff(r *reactor) {
	if c.life >= lifeOpen {
		c.send(r)
	}
	_, why := c.timeLeft(r)
	c.giveUp(r, c.unconfirmedError(why))
}

// closeAtOnce ends a connection that is idle or closing, cleanly if the peer has everything.
func (c *Conn) closeAtOnce(r *reactor) {
	if c.life >= lifeOpen {
		c.send(r)
	}
	if c.Unsent() > 0 || c.serveError() != nil || c.life != lifeLingering && r.core.Dropping() {
		c.cutOff(r)
		return
	}
	if c.life < lifeOpen {
		c.closeIdle(r)
		c.abort(nil)
		return
	}
	state, err := c.sampleDelivery(r)
	err = cmp.Or(c.peekExtras().writeErr, err)
	switch {
	case err == nil && state == transport.Unconfirmed:
		c.cutOff(r)
	case err == nil && c.out == outputReady:
		_ = c.stream().CloseWrite() // for close_notify, which no data depends on
	}
	c.abort(err)
}
