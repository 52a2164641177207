package loop

import (
	"cmp"
	"net"

	"github.com/eddy/eddy/executor"
	"github.com/eddy/eddy/internal/core/serial"
	"github.com/eddy/eddy/promise"
)

// This file is how every kind of channel ends.

// abort ends the channel because of cause, or cleanly if that is nil, unless it is ending already. It reports
// whether it did. Any goroutine may call it.
func (ch *channel) abort(cause error) bool {
	ch.mu.Lock()
	first, loopless := ch.endLocked(cause), ch.Loop() == nil
	if first && loopless {
		ch.releaseLocked()
	}
	ch.mu.Unlock()
	switch {
	case first && loopless:
		ch.publish()
	case first:
		ch.mark(0)
	}
	return first
}

func (ch *channel) endLocked(cause error) (first bool) {
	if first = !ch.set(ending); first {
		ch.cause = cause
	}
	return first
}

func (ch *channel) releaseLocked() (onClose func(error)) {
	onClose, ch.cause = ch.node.Value.release(ch.cause)
	ch.set(closed)
	return onClose
}

// cutOff is abort for a channel that has outstayed a shutdown's timeout.
func (ch *channel) cutOff(r *reactor, unsent int) {
	if ch.abort(ch.opError("close", withUnsent(executor.ErrShutdown, unsent))) {
		r.aborted++
	}
}

// finish closes a channel that is ending.
func (ch *channel) finish(r *reactor) {
	ch.mu.Lock()
	onClose := ch.releaseLocked()
	cause := ch.cause
	ch.mu.Unlock()
	ch.leave(r)
	defer func() { // even after a Goexit
		ch.opened(cmp.Or(cause, ch.opError("register", net.ErrClosed)))
		ch.publish()
		r.core.Release()
	}()
	if onClose != nil {
		r.caller.run(ch, func() { onClose(cause) })
	}
}

func (ch *channel) publish() {
	ch.mu.Lock()
	defer ch.mu.Unlock()
	ch.set(finished)
	if ch.onClosed != nil {
		ch.onClosed.Complete(struct{}{}, ch.cause)
	}
}

// beginClose takes mu, so that every write is either refused or queued by the time the loop sees the flag.
func (ch *channel) beginClose(how flags) {
	ch.mu.Lock()
	defer ch.mu.Unlock()
	if !ch.is(how) {
		ch.mark(how)
	}
}

// firstClose returns the error that a second Close has in package net.
func (ch *channel) firstClose() error {
	if ch.set(closeCalled) {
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
		if ch.is(finished) {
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
