package loop

import (
	"bytes"
	"cmp"
	"crypto/tls"
	"io"
	"net"
	"sync/atomic"

	"github.com/eddy/eddy/internal/core/goroutine"
	"github.com/eddy/eddy/internal/transport/buffer"
	"github.com/eddy/eddy/promise"
)

const (
	viewAhead = 64 << 10  // a view stops reading once it holds this much
	viewCopy  = 128 << 10 // a longer write is sent from the caller's memory
)

// NetConn returns a view of c, for code that wants a [net.Conn]. It becomes c's handler and resumes reading. If c has a
// handler, call it in a callback or while reads are paused, lest input go to that one first. Further calls return the
// same view.
//
// Its calls suspend a routine and block a goroutine. In any other callback, a call that would wait returns
// [promise.ErrWouldBlock]. On a goroutine, Write returns when the kernel has the bytes, as in package net. On an
// executor it waits only while c is unwritable, or for a write of more than 128 KiB to be sent. Nothing lands inside a Write,
// however large, and MaxOutput does not bound it. As in package net, no context ends a call: a deadline or Close does. On an executor, deadlines are on the loop's clock, which is virtual in a simulation.
//
// The view reads about 64 KiB ahead. Close is [Conn.Close], and there is a CloseWrite too, and with TLS a
// ConnectionState.
func (c *Conn) NetConn() net.Conn {
	v := views.Get(c)
	if v == nil {
		v = newView(c, nil)
		v.takeOver(Handler{})
		v.follow(c.Closed())
	} else if !v.inCharge() {
		v.takeOver(Handler{})
	}
	return v.netConn()
}

// views has the view of each connection that has one.
var views Key[*view]

func newView(c *Conn, s *serving) *view {
	v := &view{conn: c}
	v.ch, v.served = &c.channel, s
	views.Set(c, v)
	return v
}

// takeOver makes the view its connection's handler, with those of h's callbacks that it has no use for itself.
func (v *view) takeOver(h Handler) {
	c := v.conn
	h.OnOpen, h.OnData, h.OnEOF = nil, v.onData, func(*Conn) { v.change(func() { v.readErr, v.late = io.EOF, false }) }
	v.handler.Store(&h)
	c.requests.set(requestKeepReading)
	c.requests.clear(requestCloseWhenIdle)
	c.SetHandler(&h)
	c.requests.set(requestRepeatEOF)
	c.ResumeRead()
}

func (v *view) inCharge() bool { return v.handler.Load() == v.conn.handler.Load() }

func (v *view) follow(closed *promise.Future[struct{}]) {
	closed.OnComplete(func(_ struct{}, err error) { v.change(func() { v.noteClosedLocked(err) }) })
}

func (v *view) netConn() net.Conn {
	if v.conn.cfg.TLS != nil || v.conn.status.has(statusSecured) {
		return secureView{v}
	}
	return v
}

// A secureView has the method by which net/http knows TLS.
type secureView struct{ *view }

func (v secureView) ConnectionState() tls.ConnectionState {
	state, _ := v.conn.ConnectionState()
	return state
}

type view struct {
	waiter
	conn    *Conn
	handler atomic.Pointer[Handler] // that it gave conn
	counted int                     // what in adds to the loop's Buffered; guarded by conn's mu too

	// Guarded by mu.
	in             buffer.Input
	target         []byte // the buffer of a Read that is waiting, so that input can go straight there; or nil
	filled         int    // how much of target has been
	readErr        error  // follows what is left of in
	writeErr       error
	last           way  // of the last call that moved bytes; eitherWay if none has
	shut           bool // by CloseWrite
	followed, late bool // see noteFollowUpLocked
}

// closedError is what a call fails with once the connection has closed cleanly.
func (v *view) closedError(op string) error {
	if v.conn.cfg.front.isDraining() {
		return v.conn.opError(op, errClosedByShutdown)
	}
	return v.conn.opError(op, v.whyClosed())
}

func (v *view) noteClosedLocked(cause error) {
	if cause == nil && v.conn.in == inputDone { // perhaps before there was a view
		v.readErr = io.EOF
	}
	v.writeErr = cmp.Or(cause, v.closedError("write"))
	v.readErr = cmp.Or(v.readErr, cause, v.closedError("read"))
	v.reads.stop()
	v.writes.stop()
}

// activity says whether the view's user is in the middle of something. v may be nil.
func (v *view) activity() activity {
	if v == nil {
		return idle
	}
	v.mu.Lock()
	defer v.mu.Unlock()
	accepted, unread := v.conn.cfg.front != nil, v.filled > 0 || v.hasInputLocked()
	switch s := v.served; {
	case v.writes.taken, s != nil && s.reading && (unread || v.readErr != nil):
		return busy
	case s != nil && !s.reading && (s.routine == nil || !s.routine.Rests()):
		return restless
	case s != nil && unread: // nothing reads it, and the routine ends with its queue
		return spared
	case s != nil && accepted && v.last == readWay && v.reads.taken:
		return expected
	case s != nil, !v.inCharge():
		return idle
	case accepted && (!v.reads.taken || unread || v.last != eitherWay): // a server may read while it works, as net/http does
		return busy
	case accepted, v.readErr != nil, !v.blocks: // a routine that has more to do holds the shutdown itself
		return idle
	case v.reads.taken && v.last == writeWay:
		return awaited
	}
	return recent
}

func (v *view) noteMovedLocked(w way) {
	c := v.conn
	if c.status.has(statusWatched) && (c.cfg.front == nil || w == writeWay && v.last == readWay) {
		c.status.set(statusGraceRenewed)
	}
	v.last = w
}

// isWorking reports whether there is a routine of Serve, and nothing waits for input. v may be nil.
func (v *view) isWorking() bool {
	if v == nil {
		return false
	}
	v.mu.Lock()
	defer v.mu.Unlock()
	return v.served != nil && !v.reads.taken
}

// noteFollowUpLocked is for input to a served connection that is leaving. A quick client sends its next request before the
// routine is back in Read, and so could keep it busy for ever. The first such request is served. A later one is not begun,
// as if it had come just after the close.
func (v *view) noteFollowUpLocked() {
	if v.last == writeWay && !v.reads.taken && len(v.in.Bytes()) == 0 {
		v.followed, v.late = true, v.followed
	}
}

// admitLate is for a connection that is going to stay after all. v may be nil.
func (v *view) admitLate() {
	if v == nil {
		return
	}
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.late {
		v.late = false
		v.wakeLocked()
	}
}

// recountLocked follows a change of in.
func (v *view) recountLocked() {
	if cost := v.in.Cost(); cost != v.counted {
		c := v.conn
		c.mu.Lock()
		defer c.mu.Unlock()
		c.countBuffered(cost - v.counted)
		v.counted = cost
	}
}

func (v *view) onData(c *Conn, in []byte) int {
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.served != nil && c.use == useLeaving {
		v.noteFollowUpLocked()
	}
	n := copy(v.target[v.filled:], in)
	v.filled += n
	v.in.Append(in[n:])
	v.recountLocked()
	if len(v.in.Bytes()) >= viewAhead {
		c.PauseRead()
		v.late = false
	}
	v.wakeLocked()
	return len(in)
}

func (v *view) Read(p []byte) (n int, err error) {
	goroutine.Pace()
	defer noteFailure(&err)
	v.mu.Lock()
	defer v.mu.Unlock()
	if len(p) == 0 && !v.closed {
		return 0, nil
	}
	if v.late && (goroutine.Mine().Running() != v.served.routine || v.conn.isHeld()) {
		v.late = false
	}
	if err = v.takeTurnLocked("read", &v.reads); err == nil {
		defer v.endTurnLocked(&v.reads)
		n, err = v.readLocked(p)
	}
	if err == nil {
		v.noteMovedLocked(readWay)
	} else if v.served != nil {
		v.noteReadErrorLocked(err)
	}
	return n, err
}

func (v *view) readLocked(p []byte) (n int, err error) {
	if len(v.in.Bytes()) == 0 {
		v.target = p
		defer func() { v.target, v.filled = nil, 0 }()
	}
	err = v.untilLocked("read", &v.reads, func() bool { return v.filled > 0 || v.hasInputLocked() || v.readErr != nil })
	switch {
	case v.filled > 0:
		return v.filled, nil
	case err != nil:
		return 0, err
	case !v.hasInputLocked():
		return 0, v.readErr
	}
	n = copy(p, v.in.Bytes())
	v.consumeLocked(n)
	if len(v.in.Bytes()) <= viewAhead/2 && v.conn.requested(requestPause) {
		v.conn.ResumeRead()
	}
	return n, nil
}

func (v *view) consumeLocked(n int) {
	v.in.Consume(n)
	v.recountLocked()
}

// hasInputLocked is false for bytes that StartTLS is about to take, and for a request that came too late.
func (v *view) hasInputLocked() bool {
	return len(v.in.Bytes()) > 0 && !v.late && !v.conn.requested(requestStartTLS|requestTLSRefused)
}

// takeUnread takes back what the view has read ahead.
func (v *view) takeUnread() []byte {
	v.mu.Lock()
	defer v.mu.Unlock()
	unread := bytes.Clone(v.in.Bytes())
	v.consumeLocked(len(unread))
	if len(unread) > 0 {
		v.conn.ResumeRead()
	}
	return unread
}

func (v *view) Close() error {
	v.release()
	return v.conn.Close()
}

// release ends the calls that are waiting, and lets go of the input.
func (v *view) release() {
	v.change(func() {
		v.closeLocked()
		v.consumeLocked(len(v.in.Bytes()))
	})
}

func (v *view) LocalAddr() net.Addr  { return v.conn.LocalAddr() }
func (v *view) RemoteAddr() net.Addr { return v.conn.RemoteAddr() }
