package loop

import (
	"github.com/eddy/eddy/executor"
	"github.com/eddy/eddy/internal/core/seam"
	"github.com/eddy/eddy/internal/transport"
)

// This file plugs a loop into its executor's shutdown, whose stages are in executor/stages.go. Each stage has every
// channel updated, and the channel then does this:
//
//	            Draining      ClosingIdle         ClosingChannels   Aborting
//	Listener    closes
//	Conn        OnShutdown    Close, if at rest   Close             is aborted and counted
//	PacketConn                                    Close             is aborted and counted
//	Descriptor                                    Close             is aborted and counted

// Shutdown implements [seam.IO].
func (r *reactor) Shutdown(stage seam.Stage) {
	if stage > r.stage {
		r.stage = stage
		r.updateAll()
	}
}

func (r *reactor) updateAll() {
	for k := range r.channels.All() {
		k.base().requestUpdate()
	}
}

// hookShutdown makes the news of a shutdown a task. So it follows the tasks that were accepted earlier, and the loop
// is not quiet until its channels have had it. A loop that never had a channel has no hook, and so needs no thread to
// shut down.
func (r *reactor) hookShutdown() {
	r.hook.Do(func() {
		_ = r.loop.OnShutdown(func() { // only a closed loop refuses, and that gets no channel
			r.stage, r.announced = max(r.stage, seam.Draining), true
			r.updateAll()
		})
	})
}

// giveUp aborts a channel whose output the loop will wait for no longer. A shutdown counts that.
func (ch *channel) giveUp(r *reactor, cause error) {
	if !ch.abort(cause) {
		return
	}
	if ch.status.set(statusGivenUp); r.stage != seam.Serving {
		r.aborted++
	}
}

// abortForShutdown ends a channel that is still open at the timeout.
func (ch *channel) abortForShutdown(r *reactor, unsent int) {
	ch.giveUp(r, ch.opError("close", withUnsent(executor.ErrShutdown, unsent)))
}

func (c *Conn) followShutdown(r *reactor) {
	if r.announced || r.stage > seam.Draining {
		c.callOnShutdown(r)
	}
	switch r.stage {
	case seam.ClosingIdle, seam.ClosingChannels:
		c.onLife(r, lifeShutdownQuiet)
	case seam.Aborting:
		c.onLife(r, lifeShutdownTimeout)
	}
}

func (c *Conn) callOnShutdown(r *reactor) {
	if c.life >= lifeOpen && !c.toldShutdown {
		c.toldShutdown = true
		if c.life == lifeOpen {
			c.watchDelivery(r, largeWrite)
		}
		c.call(r, c.handler.Load().OnShutdown)
	}
}

// inTransfer reports whether an open connection is waiting for its peer to take a good deal of output.
func (c *Conn) inTransfer() bool {
	d := &c.peekExtras().delivery
	return c.life == lifeOpen && (c.out == outputBlocked || c.status.has(statusUnwritable) || d.watched && d.state == transport.Unconfirmed)
}

// countTransfer tells the executor whether its shutdown has c to wait for.
func (c *Conn) countTransfer(r *reactor, transferring bool) {
	switch was := c.peekExtras().transferring; {
	case transferring == was:
		return
	case transferring:
		r.core.AddTransfers(1)
	default:
		r.core.AddTransfers(-1)
		c.ownExtras().awaitingPeer = false
		c.spareIfClosingIdle()
	}
	if c.ownExtras().transferring = transferring; r.stage > seam.Draining {
		c.requestUpdate() // for closeForShutdown, which has had its look already
	}
}

// spareIfClosingIdle is for the end of a transfer or a pause. The stage may have begun, and found c in that state, a
// turn before the loop hears of it.
func (c *Conn) spareIfClosingIdle() {
	if l := c.Loop(); l != nil && l.State() == executor.ShuttingDown && l.reactor.core.Stage() == seam.ClosingIdle {
		c.status.set(statusSpared)
	}
}

// closeForShutdown spares a connection that is not at rest until there is no transfer left and all is quiet again. Its
// producer may have more to write, even if the peer has just taken the last of its output. One that is paused may be
// the source of another's transfer, as in a proxy.
func (c *Conn) closeForShutdown(r *reactor) {
	switch {
	case c.inTransfer():
		c.status.set(statusSpared)
		c.awaitPeer(r)
	case c.isHeld():
		c.status.set(statusSpared)
	case r.stage == seam.ClosingIdle && (c.requested(requestPause) || c.status.has(statusSpared) || c.peekExtras().transferring):
		c.status.set(statusSpared)
	default:
		c.closeAfterTransfer(r)
	}
}

// failIfNothingWritten gives up on a connection that would open only to be closed.
func (c *Conn) failIfNothingWritten(*reactor) {
	if c.Unsent() == 0 {
		c.abort(c.opError("dial", executor.ErrShutdown))
	}
}

// sendAndAbort gives the transport a last chance to take what was written.
func (c *Conn) sendAndAbort(r *reactor) {
	if c.life >= lifeOpen {
		c.send(r)
	}
	c.abortForShutdown(r, c.Unsent())
}
