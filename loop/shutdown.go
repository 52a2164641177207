package loop

import (
	"github.com/eddy/eddy/executor"
	"github.com/eddy/eddy/internal/core/seam"
)

// This file plugs a loop into its executor's shutdown, whose stages are in executor/stages.go. Each stage has every
// channel updated, and the channel then does this:
//
//	            Draining      Dismissing          ClosingChannels    Aborting
//	Listener    closes
//	Conn        OnShutdown    Close, once idle,   Close, once idle   ends if idle; is otherwise aborted and counted
//	                          if it was accepted
//	PacketConn                                    Close              is aborted and counted
//	Descriptor                                    Close              is aborted and counted

// Shutdown implements [seam.IO].
func (r *reactor) Shutdown(stage seam.Stage) {
	if stage > r.stage {
		r.stage = stage
		r.updateAll()
	}
	if stage == seam.Aborting {
		r.giveUpOnRoutines()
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
	ch.status.set(statusGivenUp)
	if r.stage != seam.Serving {
		r.aborted.Add(1)
	}
}

// abortForShutdown ends a channel that is still open at the timeout.
func (ch *channel) abortForShutdown(r *reactor, unsent int) {
	ch.giveUp(r, ch.opError("close", withUnsent(executor.ErrShutdown, unsent)))
}
