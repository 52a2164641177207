package loop

import (
	"cmp"
	"net"

	"github.com/eddy/eddy/internal/core/serial"
	"github.com/eddy/eddy/promise"
)

// This file is how every kind of channel ends.

// abort ends the channel because of cause, or cleanly if that is nil, unless that was requested already. It reports
// whether it did. Any goroutine may call it.
func (ch *channel) abort(cause error) bool {
	ch.mu.Lock()
	first, loopless := ch.endLocked(cause), ch.Loop() == nil
	if first && loopless {
		ch.closeEndpointLocked()
	}
	ch.mu.Unlock()
	switch {
	case first && loopless:
		ch.publish()
	case first:
		ch.requestUpdate()
	}
	return first
}

func (ch *channel) endLocked(cause error) (first bool) {
	if first = !ch.requests.set(requestAbort); first {
		ch.cause = cause
	}
	return first
}

func (ch *channel) closeEndpointLocked() {
	ch.cause = ch.node.Value.releaseLocked(ch.cause)
	ch.status.set(statusReleased)
}

// finish carries out requestAbort.
func (ch *channel) finish(r *reactor) {
	ch.mu.Lock()
	ch.closeEndpointLocked()
	ch.mu.Unlock()
	ch.leave(r)
	if ch.node.Value.released(r) {
		r.parting.Push(&ch.node)
	} else {
		ch.conclude(r)
	}
}

// part lets the last callback of a parting channel run. Any goroutine may call it.
func (ch *channel) part() {
	ch.status.set(statusParted)
	r := &ch.Loop().reactor
	r.enlist(&r.updates, ch)
}

func (ch *channel) conclude(r *reactor) {
	defer func() { // even after a Goexit
		ch.opened(cmp.Or(ch.cause, ch.opError("register", net.ErrClosed)))
		ch.publish()
		r.core.RemoveChannel()
	}()
	ch.node.Value.reportClosed(r, ch.cause)
}

func (ch *channel) publish() {
	ch.node.Value.retire()
	ch.completeClosed()
}

func (ch *channel) completeClosed() {
	ch.mu.Lock()
	defer ch.mu.Unlock()
	ch.status.set(statusFinished)
	if ch.onClosed != nil {
		ch.onClosed.Complete(struct{}{}, ch.cause)
	}
}

// firstClose returns the error that a second Close has in package net.
func (ch *channel) firstClose() error {
	if ch.requests.set(requestCloseByUser) {
		return ch.opError("close", net.ErrClosed)
	}
	return nil
}

// Closed returns the future that completes when the channel has closed, after its OnClose and with the same error.
// It cannot be canceled. Its listeners run on the loop that has the channel by then.
func (ch *channel) Closed() *promise.Future[struct{}] {
	ch.mu.Lock()
	defer ch.mu.Unlock()
	if ch.onClosed == nil {
		ch.onClosed = ch.newPromise()
		if ch.status.has(statusFinished) {
			ch.onClosed.Complete(struct{}{}, ch.cause)
		}
	}
	return ch.onClosed.Future()
}

func (ch *channel) newPromise() *promise.Promise[struct{}] {
	p := promise.New[struct{}](&follower{ch: ch})
	p.SetUncancelable()
	return p
}

// A follower is the executor of a channel's futures, which may be made before it has a loop, or before it moves.
type follower struct {
	ch       *channel
	loopless serial.Queue
}

func (f *follower) InLoop() bool {
	l := f.ch.Loop()
	return l != nil && l.InLoop()
}

func (f *follower) Dispatch(task func()) {
	if l := f.ch.Loop(); l != nil {
		l.Dispatch(task)
	} else if task != nil {
		f.loopless.Dispatch(task)
	}
}
