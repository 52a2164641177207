package loop

import (
	"sync/atomic"

	"github.com/eddy/eddy/executor"
)

type holds struct {
	count   int
	loop    *Loop  // that is held for them; or nil
	release func() // of that
}

// Hold says that the connection is in the middle of a request, until release is called or the connection closes. A
// graceful shutdown waits for that, and so do [Listener.Drain] and the peer's half-close. Holds may overlap. Any
// goroutine may call release, and to call it twice is harmless.
//
// Take one in a callback whose reply comes later. The routine of [Serve] needs one where it waits in Read within a
// request: for the rest of a slow one, after a reply in part, or while other routines work on it.
func (c *Conn) Hold() (release func()) {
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
	h.count += n
	if h.count == 0 {
		if c.cfg.front != nil && c.Loop().State() >= executor.ShuttingDown {
			c.requests.set(requestDismiss)
		}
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
	h.loop, h.release = l, nil
	if l != nil {
		h.release, _ = l.Hold() // a loop that refuses has closed, and has nothing to wait for
	}
}

func (c *Conn) isHeld() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.peekExtras().holds.count > 0
}
