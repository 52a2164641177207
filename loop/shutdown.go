package loop

import (
	"github.com/eddy/eddy/executor"
	"github.com/eddy/eddy/internal/core/seam"
)

// This file plugs a loop into its executor's shutdown, whose stages are in executor/stages.go. Each stage has every
// channel updated, and the channel then does this:
//
//	            Draining      ClosingChannels   Aborting
//	Listener    closes
//	Conn        OnShutdown    Close             is aborted and counted
//	PacketConn                Close             is aborted and counted
//	Descriptor                Close             is aborted and counted

// Shutdown implements [seam.IO].
func (r *reactor) Shutdown(stage seam.Stage) {
	if stage > r.stage {
		r.stage = stage
		for k := range r.channels.All() {
			k.base().requestUpdate()
		}
	}
}

// hookShutdown makes the start of a shutdown a task, so that the loop is not quiet until its channels have heard
// of it. A loop that never had a channel has no hook, and so needs no thread to shut down.
func (r *reactor) hookShutdown() {
	r.hook.Do(func() {
		_ = r.loop.OnShutdown(func() { r.Shutdown(seam.Draining) }) // not refused, since the caller has added a channel
	})
}

// abortForShutdown ends a channel that is still open at the timeout.
func (ch *channel) abortForShutdown(r *reactor, unsent int) {
	if ch.abort(ch.opError("close", withUnsent(executor.ErrShutdown, unsent))) {
		r.aborted++
	}
}

func (c *Conn) followShutdown(r *reactor) {
	if c.life >= lifeOpen && !c.toldShutdown {
		c.toldShutdown = true
		c.call(r, c.handler.Load().OnShutdown)
	}
	switch r.stage {
	case seam.ClosingChannels:
		c.onLife(r, lifeShutdownQuiet)
	case seam.Aborting:
		c.onLife(r, lifeShutdownTimeout)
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
