package loop

import (
	"context"
	"errors"
	"net"
	"time"

	"github.com/eddy/eddy/executor"
	"github.com/eddy/eddy/internal/core/seam"
	"github.com/eddy/eddy/promise"
)

// An opening is somebody waiting for a channel to open.
type opening struct {
	done func(err error) // called once

	// For a dial.
	ctx     context.Context
	timeout time.Duration
	admit   func() bool
	onReach func() // the peer has answered, so there is no point in trying another address; may be called twice
}

func (o *opening) reach() {
	if o.onReach != nil {
		o.onReach()
	}
}

// mayOpen is asked last before OnOpen, and is false for a dial that has been canceled. o may be nil.
func (o *opening) mayOpen() bool {
	if o == nil || o.admit == nil {
		return true
	}
	o.reach()
	return o.admit()
}

// Register makes the loop serve ch, which came from [Adopt] or the like. The future succeeds once ch is open, for a
// connection after OnOpen, and cannot be canceled.
//
// A channel is registered once: a second attempt fails with [ErrRegistered] and changes nothing. Any other failure
// closes it. Once a shutdown has begun, listeners are refused; so is everything once it has timed out or closed.
func (l *Loop) Register(ch Channel) *promise.Future[struct{}] {
	p := promise.New[struct{}](l)
	p.SetUncancelable()
	err := errors.New("loop: ch is nil")
	if !isNil(ch) {
		err = l.register(ch.base(), &opening{done: func(err error) { p.Complete(struct{}{}, err) }})
	}
	if err != nil {
		p.Reject(err)
	}
	return p.Future()
}

func isNil(ch Channel) bool {
	switch ch {
	case nil, (*Conn)(nil), (*Listener)(nil), (*PacketConn)(nil), (*Descriptor)(nil):
		return true
	}
	return false
}

// register gives ch to the loop, which attaches it when it first updates it. If it fails, o is not told.
func (l *Loop) register(ch *channel, o *opening) error {
	r := &l.reactor
	ch.mu.Lock()
	err := ch.claimLocked(r, o)
	ch.mu.Unlock()
	switch {
	case err == nil:
		r.hookShutdown()
		r.enlist(&r.updates, ch)
	case errors.Is(err, executor.ErrShutdown):
		ch.abort(err)
	}
	return err
}

// claimLocked makes ch r's.
func (ch *channel) claimLocked(r *reactor, o *opening) error {
	_, listens := ch.node.Value.(*Listener)
	switch {
	case ch.Loop() != nil:
		return ErrRegistered
	case ch.requested(requestAbort | requestClose):
		return ch.opError("register", net.ErrClosed)
	case listens && r.loop.State() >= executor.ShuttingDown:
		return executor.ErrShutdown
	}
	if err := r.core.AddChannel(); err != nil {
		return err
	}
	if r.tracer != nil {
		ch.running = r.tracer.Trace(seam.Channel, func() bool { return !ch.status.has(statusReleased) })
	}
	ch.opening = o
	ch.status.set(statusUpdateDue)
	ch.loop.Store(r.loop)
	if c, ok := ch.node.Value.(*Conn); ok {
		c.arriveLocked()
	}
	return nil
}

func (ch *channel) attach(r *reactor) {
	r.channels.Push(&ch.node)
	r.meters.channels.Add(1)
	ch.attached = true
	ch.wanted = unknownInterest
	if ch.status.clear(statusNotified) { // on the list of the loop that it came from
		ch.notify(0)
	}
	// An accepted connection has no future to fail, and no callback before OnOpen. A run of refusals is logged once.
	err := ch.attachEndpoint(r)
	if err == nil {
		r.refusing = false
	} else if ch.opening == nil && !r.refusing {
		r.refusing = true
		r.caller.run(ch, func() { r.loop.Logger().Error("eddy: the poller refuses connections", "error", err) })
	}
}

// attachEndpoint ends ch if the poller refuses it.
func (ch *channel) attachEndpoint(r *reactor) error {
	ch.mu.Lock()
	defer ch.mu.Unlock()
	if ch.requested(requestAbort) {
		return nil
	}
	err := ch.node.Value.endpoint().Attach(r.poller, (*sink)(ch))
	if err != nil {
		err = ch.opError("register", err)
		ch.endLocked(err)
	}
	return err
}

// leave takes ch off r's list. The caller calls RemoveChannel when the executor may close.
func (ch *channel) leave(r *reactor) {
	ch.stopAlarm()
	ch.attached = false
	r.channels.Remove(&ch.node)
	r.meters.channels.Add(-1)
}

// opened tells whoever is waiting, if anyone still is.
func (ch *channel) opened(err error) {
	if o := ch.opening; o != nil {
		ch.opening = nil
		o.done(err)
	}
}
