package loop

import (
	"sync/atomic"

	"github.com/eddy/eddy/netpoll"
)

// A request is something that a channel's user has asked for. Any goroutine may make one, and the channel's loop
// carries it out in its next update of the channel. The loop also looks at the requests before each callback, so
// one that is made on the loop applies at once. A request stays unless its comment says who withdraws it.
type request uint32

const (
	// requestAbort closes the channel by the end of the turn, because of channel.cause. It is made under mu.
	requestAbort request = 1 << iota
	// requestClose closes the channel once its output is sent. It is made under mu, so every write is either refused
	// or queued by the time that the loop sees it.
	requestClose
	// requestCloseWrite does the same for a connection's output only.
	requestCloseWrite
	// requestCloseByUser only records a call of Close, so that the next can fail.
	requestCloseByUser

	// requestPause stops a connection's input until ResumeRead withdraws it.
	requestPause
	// requestDialFirst stops the input until the Dial future's listeners have run, and the dial withdraws it.
	requestDialFirst
	// requestHandlerFirst says that the pause is a routine's Dial's, and so ends with SetHandler. That withdraws it,
	// as PauseRead and ResumeRead do.
	requestHandlerFirst
	// requestMove stops the input and hands the connection to another loop, which withdraws it.
	requestMove
	// requestReoffer has the unconsumed input offered to OnData. The loop withdraws it as it does so.
	requestReoffer
	// requestRescan makes the framing helpers start over, after SetHandler. The loop withdraws it.
	requestRescan
	// requestKeepReading overrides ConnConfig.WhileUnwritable for a view, which bounds its input itself.
	requestKeepReading
	// requestRepeatEOF has a new view told of the end of input, even if the old handler was. The loop withdraws it.
	requestRepeatEOF
	// requestStartTLS stops the input, and puts off a close, until the listeners of a handshake that has succeeded have
	// run. It is made under mu.
	requestStartTLS
	// requestRetime has the loop take over what SetIdleTimeouts has set. The loop withdraws it.
	requestRetime
	// requestDismiss closes a connection once it is idle, since a shutdown has seen its last hold released. A move
	// withdraws it.
	requestDismiss
	// requestCloseWhenIdle does so after the end of input, for a handler with no OnEOF. A new view withdraws it.
	requestCloseWhenIdle
	// requestTLSRefused keeps a view from returning what it has read ahead, after a StartTLS that could not begin.
	requestTLSRefused
)

// A status is a fact about a channel that more than one goroutine needs to know.
type status uint32

const (
	// The endpoint has notified the channel of these events. The loop clears them as it serves them.
	statusReadable = status(netpoll.Readable)
	statusWritable = status(netpoll.Writable)

	// statusNotified is set by whoever puts the channel on its loop's list of notified ones, and cleared by the loop.
	statusNotified status = 1 << iota
	// statusUpdateDue does the same for the list of channels to update. Others change what they want changed and
	// then set it; the loop clears it and then looks for changes. So each change is seen by the update that is under
	// way, or by one to come.
	statusUpdateDue
	// statusReleased is set under mu when the endpoint is closed.
	statusReleased
	// statusFinished is set under mu when the last callback has run too.
	statusFinished

	// statusUnwritable is set by the write that passes HighWater, and cleared by the loop at LowWater, both under mu.
	statusUnwritable
	// statusWritabilityChanged is set with each of those changes, and cleared as the loop calls OnWritable.
	statusWritabilityChanged
	// statusWroteEarly is set by an early write, and cleared as the loop takes its result.
	statusWroteEarly
	// statusSecured is set by the loop when the TLS handshake has succeeded.
	statusSecured
	// statusWatched says that the loop wants to hear when a connection becomes idle. It sets this and then looks.
	statusWatched
	// statusToldShutdown says that a connection's handler has had OnShutdown.
	statusToldShutdown
	// statusWokeProducer says that a Flush or a WhenWritable has succeeded, so that more may be about to be written. The
	// loop sets it, and clears it at its next look.
	statusWokeProducer
	// statusGraceRenewed is set by a routine's answer, and by any call that moves bytes on a view that was not accepted. The
	// loop clears it as it begins a grace period.
	statusGraceRenewed
	// statusOwesReply says that a shutdown has closed a connection to which a callback may have yet to reply. The first
	// write that is refused clears it, and is counted as cut.
	statusOwesReply
	// statusParted says that a closed connection's OnClose waits no longer for its routine.
	statusParted
	// statusGivenUp says that the loop has aborted the channel because it would wait for it no longer.
	statusGivenUp
	// statusUncounted says that a connection's buffers are no longer in its loop's meters. The loop sets it under mu.
	statusUncounted
	// statusMarked says that a connection's output has had a mark in it. It is set under mu.
	statusMarked
)

// A bitset may be used by any goroutine. Each method reports whether any of the given bits was set before the call.
type bitset[B ~uint32] struct{ word atomic.Uint32 }

func (s *bitset[B]) has(b B) bool   { return B(s.word.Load())&b != 0 }
func (s *bitset[B]) set(b B) bool   { return B(s.word.Or(uint32(b)))&b != 0 }
func (s *bitset[B]) clear(b B) bool { return s.has(b) && B(s.word.And(^uint32(b)))&b != 0 }

// requested reports whether any of the requests stands.
func (ch *channel) requested(r request) bool { return ch.requests.has(r) }

func (ch *channel) request(r request) {
	ch.requests.set(r)
	ch.requestUpdate()
}

// requestUpdate has the channel updated by the end of its loop's turn.
func (ch *channel) requestUpdate() {
	if !ch.status.has(statusUpdateDue|statusReleased) && !ch.status.set(statusUpdateDue) {
		if l := ch.Loop(); l != nil {
			l.reactor.enlist(&l.reactor.updates, ch)
		}
	}
}

// requestEnd makes requestClose or requestCloseWrite.
func (ch *channel) requestEnd(how request) {
	ch.mu.Lock()
	defer ch.mu.Unlock()
	if !ch.requested(how) {
		ch.request(how)
	}
}
