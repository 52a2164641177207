package loop

import (
	"errors"
	"net"
	"time"

	"github.com/eddy/eddy/executor"
	"github.com/eddy/eddy/internal/core/seam"
	"github.com/eddy/eddy/promise"
)

// A move is a connection's way from one loop to another.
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
// closes before the connection can leave, or the connection is not registered, is moving already or closes first.
func (c *Conn) MoveTo(to *Loop) *promise.Future[struct{}] {
	p := c.newPromise()
	c.mu.Lock()
	defer c.mu.Unlock()
	var err error
	switch {
	case to == nil:
		err = errors.New("loop: the loop to move to is nil")
	case c.requested(requestAbort):
		err = c.opError("move", net.ErrClosed)
	case c.Loop() == nil:
		err = errors.New("loop: the connection is not registered")
	case c.peekExtras().move != nil:
		err = errors.New("loop: the connection is moving already")
	case to.reactor.core.Stage() >= seam.Aborting:
		err = executor.ErrShutdown
	}
	if err != nil {
		p.Reject(err)
		return p.Future()
	}
	to.reactor.hookShutdown()
	c.ownExtras().move = &move{to: to, promise: p}
	c.request(requestMove)
	return p.Future()
}

// beginMove is the last that r does for the connection. It returns false if that stays instead.
// The target counts it only from here on, since a handshake or a busy loop may keep it from leaving for long.
func (c *Conn) beginMove(r *reactor) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.requested(requestAbort) {
		return false
	}
	m := c.peekExtras().move
	if err := m.to.reactor.core.AddChannel(); err != nil {
		c.failMoveLocked(err)
		c.request(requestReoffer)
		return false
	}
	if c.counted != seam.Uncounted { // until that loop has looked, so that a group is not found quiet in between
		m.to.reactor.core.CountConn(seam.Uncounted, c.counted)
		r.core.CountConn(c.counted, seam.Uncounted)
	}
	c.requests.clear(requestDismiss)
	m.left, m.leftAt = true, r.now()
	c.stream().Detach()
	c.leave(r)
	c.onOutput(r, outputWritable) // the report that it was waiting for may go astray
	c.status.set(statusUpdateDue)
	c.countLocked(-1)
	c.loop.Store(m.to)
	c.arriveLocked()
	m.to.reactor.enlist(&m.to.reactor.updates, &c.channel)
	r.core.RemoveChannel()
	return true
}

// arriveLocked follows each change of the connection's loop.
func (c *Conn) arriveLocked() {
	c.countLocked(1)
	c.holdLoopLocked()
	if f := c.cfg.front; f != nil {
		f.noteLoop(c.Loop())
	}
}

// completeMove is the first that r does for a connection that has come from another loop.
func (c *Conn) completeMove(r *reactor) {
	if c.requested(requestMove) && c.arrive(r) {
		c.onUse(r, useForgotten)
	}
}

func (c *Conn) arrive(r *reactor) (arrived bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	m := c.peekExtras().move
	if m.left {
		c.shiftClocks(r.now() - m.leftAt)
		if r.loop.State() < executor.ShuttingDown && !c.cfg.front.isDraining() { // this loop's shutdown will be news
			c.status.clear(statusToldShutdown)
		}
		c.ownExtras().move = nil
		c.requests.clear(requestMove)
		c.alarmRang = true // so that it is set on this loop
		m.promise.Resolve(struct{}{})
	}
	return m.left
}

func (c *Conn) failMoveLocked(cause error) {
	x := c.ownExtras()
	x.move.promise.Reject(cause)
	x.move = nil
	c.requests.clear(requestMove)
}
