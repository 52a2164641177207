package loop

import (
	"cmp"
	"sync/atomic"
	"time"

	"github.com/eddy/eddy/internal/core/seam"
	"github.com/eddy/eddy/internal/transport"
)

// This file is how a connection says that it is in the middle of a request, and is closed when it is not.

// firstRequest is how long a drain gives a new connection to begin its first request. Its client has no reason to
// expect a close, and so would not try again.
const firstRequest = time.Second

type holds struct {
	count   int
	loop    *Loop  // that is held for them; or nil
	release func() // of that
}

// Hold says that the connection is in the middle of a request, until release is called or the connection closes. A
// graceful shutdown waits for that, as for [executor.Executor.Hold], and so does [Listener.Drain]. Holds may overlap.
// Any goroutine may call release, and to call it twice is harmless.
//
// Once one of a listener's connections has been held, a shutdown knows which of them are idle. It then closes each as
// soon as it is, as Drain does, and no longer waits for all to be quiet.
func (c *Conn) Hold() (release func()) {
	if f := c.cfg.front; f != nil {
		f.noteHold(c.Loop())
	}
	c.addHolds(1)
	var released atomic.Bool
	return func() {
		if !released.Swap(true) {
			c.addHolds(-1)
		}
	}
}

func (c *Conn) addHolds(n int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	h := &c.ownExtras().holds
	if h.count += n; h.count == 0 {
		c.requestUpdate()
	}
	c.holdLoopLocked()
}

// holdLoopLocked holds the loop that has the connection for as long as the connection is held.
func (c *Conn) holdLoopLocked() {
	h, l := &c.peekExtras().holds, c.Loop()
	if h.count == 0 || c.status.has(statusReleased) {
		l = nil
	}
	if l == h.loop {
		return
	}
	if h.loop != nil {
		defer h.release() // last, so that a group is held throughout a move
	}
	if h.loop, h.release = l, nil; l != nil {
		h.release, _ = l.Hold() // a loop that refuses has closed, and has nothing to wait for
	}
}

func (c *Conn) isHeld() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.peekExtras().holds.count > 0
}

// draining reports whether the connection is to be closed as soon as it is idle.
func (c *Conn) draining(r *reactor) bool {
	f := c.cfg.front
	return f != nil && (f.draining.Load() || r.announced && f.hasHolds.Load())
}

func (c *Conn) followDrain(r *reactor) {
	c.callOnShutdown(r)
	switch left, timeout := c.cfg.front.timeLeft(r.host); {
	case left > 0:
		c.setAlarm(r, seam.After(r.now(), left))
		c.closeIfIdle(r)
	case c.life != lifeLingering || !c.endIfDelivered(r) && c.peekExtras().delivery.state == transport.Unconfirmed:
		c.giveUp(r, c.unconfirmedError(timeout))
	default:
		c.abort(nil)
	}
}

// closeIfIdle looks twice. The input that has come may have woken a routine or queued a task, which has yet to call Hold.
func (c *Conn) closeIfIdle(r *reactor) {
	if c.life != lifeOpen || c.requested(requestIdleCheck|requestClose|requestAbort|requestMove) {
		return
	}
	x := c.ownExtras()
	x.newUntil = cmp.Or(x.newUntil, c.lastActive+firstRequest)
	again := x.foundIdle
	if x.foundIdle = false; !again && c.wantsInput() {
		c.readNow(r)
	}
	switch {
	case c.isHeld() || c.Unsent() > 0 || len(c.input.Bytes()) > 0 || views.Get(c).holdsInput() || c.requested(requestPause|requestStartTLS):
	case !c.heard && r.now() < x.newUntil:
		c.setAlarm(r, x.newUntil)
	case again:
		c.closeGracefully(r)
	default:
		x.foundIdle = true
		c.requests.set(requestIdleCheck)
		r.loop.Dispatch(func() {
			c.requests.clear(requestIdleCheck)
			c.requestUpdate()
		})
	}
}
