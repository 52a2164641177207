package loop

import (
	"errors"
	"net"
	"time"

	"github.com/eddy/eddy/executor"
	"github.com/eddy/eddy/promise"
)

// A move is a connection's way from one loop to another. It has a hold on the second from the start.
type move struct {
	to      *Loop
	promise *promise.Promise[struct{}]
	left    bool
	leftAt  time.Duration // by the first loop's clock
}

// MoveTo gives the connection to another loop, with its unsent and unconsumed bytes, its pauses and its timeouts.
// No byte is lost or reordered. Called in a callback, it ends the delivery of input on this loop at once.
//
// The future succeeds on the new loop, and cannot be canceled. It fails, and the connection stays where it is, if to
// is closed, or the connection is not registered, is moving already or closes first.
func (c *Conn) MoveTo(to *Loop) *promise.Future[struct{}] {
	p := c.newPromise()
	c.mu.Lock()
	defer c.mu.Unlock()
	var err error
	switch {
	case to == nil:
		err = errors.New("loop: the loop to move to is nil")
	case c.is(ending):
		err = c.opError("move", net.ErrClosed)
	case c.Loop() == nil:
		err = errors.New("loop: the connection is not registered")
	case c.anyExtra().move != nil:
		err = errors.New("loop: the connection is moving already")
	default:
		err = to.reactor.core.Hold()
	}
	if err != nil {
		p.Reject(err)
		return p.Future()
	}
	to.reactor.hookShutdown()
	c.extra().move = &move{to: to, promise: p}
	c.mark(moving)
	return p.Future()
}

// depart is the last that r does for the connection. It returns false if that is ending instead.
func (c *Conn) depart(r *reactor) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.is(ending) {
		return false
	}
	m := c.anyExtra().move
	m.left, m.leftAt = true, r.now()
	c.stream.Detach()
	c.leave(r)
	c.blocked = false // the report that it was waiting for may go astray
	c.set(dirty)
	c.loop.Store(m.to)
	m.to.reactor.enlist(&m.to.reactor.dirty, &c.channel)
	r.core.Release()
	return true
}

// arrive completes a move, if there was one.
func (c *Conn) arrive(r *reactor) {
	if !c.is(moving) {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if m := c.anyExtra().move; m.left {
		c.shiftClocks(r.now() - m.leftAt)
		c.warned = c.warned && r.loop.State() >= executor.ShuttingDown // otherwise this loop's shutdown is news
		c.extra().move = nil
		c.take(moving)
		c.set(expired) // to set the alarm
		m.promise.Resolve(struct{}{})
	}
}

// abandonMove is for a caller that holds mu.
func (c *Conn) abandonMove() {
	if m := c.anyExtra().move; m != nil {
		c.extra().move = nil
		m.promise.Reject(c.opError("move", net.ErrClosed))
		if !m.left {
			m.to.reactor.core.Release()
		}
	}
}
