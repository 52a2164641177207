package loop

import (
	"bytes"
	"cmp"
	"crypto/tls"
	"errors"
	"io"
	"net"

	"github.com/eddy/eddy/internal/core/goroutine"
	"github.com/eddy/eddy/internal/transport/buffer"
	"github.com/eddy/eddy/promise"
)

const (
	viewAhead = 64 << 10 // a view stops reading once it holds this much
	viewPiece = 32 << 10 // and hands over a long write in pieces of this size
)

// NetConn returns a view of c, for code that wants a [net.Conn]. It becomes c's handler and resumes reading, so call
// it once: in a callback, or while reads are paused, lest input go to the old handler first. A routine that has dialed
// with a nil Handler is always in time.
//
// Its calls suspend a routine and block a goroutine. In any other callback, a call that would wait returns
// [promise.ErrWouldBlock]. On a goroutine, Write returns when the kernel has the bytes, as in package net. On an
// executor it only queues them, and waits only while c is unwritable. As in package net, no context ends a call: a
// deadline or Close does. On an executor, deadlines are on the loop's clock, which is virtual in a simulation.
//
// The view reads about 64 KiB ahead. Close is [Conn.Close], and there is a CloseWrite too, and with TLS a
// ConnectionState.
func (c *Conn) NetConn() net.Conn { return newView(c, Handler{}).netConn() }

// views is how StartTLS finds the input that a view has read ahead.
var views Key[*view]

// newView makes the view c's handler, with those of h's callbacks that it has no use for itself.
func newView(c *Conn, h Handler) *view {
	v := &view{conn: c}
	v.ch = &c.channel
	views.Set(c, v)
	h.OnData, h.OnEOF = v.onData, func(*Conn) { v.change(func() { v.readErr = io.EOF }) }
	c.requests.set(requestKeepReading)
	c.SetHandler(&h)
	c.requests.set(requestRepeatEOF)
	c.Closed().OnComplete(func(_ struct{}, err error) { v.change(func() { v.noteClosedLocked(err) }) })
	c.ResumeRead()
	return v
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
	conn *Conn

	// Guarded by mu.
	in      buffer.Input
	target  []byte // the buffer of a Read that is waiting, so that input can go straight there; or nil
	filled  int    // how much of target has been
	readErr error  // follows what is left of in
	refused bool   // a Read has failed because of Close
	awaited bool   // a drain is waiting for a Read

	writing        bool                      // a Write is under way, and its pieces have to stay together
	flushed        *promise.Future[struct{}] // for all that the view has written, once a Write has had to wait; or nil
	writeErr       error
	writersWaiting bool // the Write under way has waited, so others may have come

	shut bool // by CloseWrite
}

func (v *view) noteClosedLocked(cause error) {
	reason := v.whyClosed()
	if v.conn.cfg.front.isDraining() {
		reason = errClosedByShutdown
	}
	v.writeErr = cmp.Or(cause, v.conn.opError("write", reason))
	v.readErr = cmp.Or(v.readErr, cause, v.conn.opError("read", reason))
	v.reads.stop()
	v.writes.stop()
}

func (v *view) onData(c *Conn, in []byte) int {
	v.mu.Lock()
	defer v.mu.Unlock()
	n := copy(v.target[v.filled:], in)
	v.filled += n
	if v.in.Append(in[n:]); len(v.in.Bytes()) >= viewAhead {
		c.PauseRead()
	}
	v.wakeLocked()
	return len(in)
}

func (v *view) Read(p []byte) (n int, err error) {
	defer noteFailure(&err)
	v.mu.Lock()
	defer v.mu.Unlock()
	if len(p) == 0 && !v.closed {
		return 0, nil
	}
	direct := v.target == nil && len(v.in.Bytes()) == 0
	if direct {
		v.target = p
		defer func() { v.target, v.filled = nil, 0 }()
	}
	err = v.awaitLocked("read", &v.reads, func() bool { return direct && v.filled > 0 || v.hasInputLocked() || v.readErr != nil })
	if v.awaited {
		v.awaited = false
		v.conn.requestUpdate()
	}
	switch {
	case direct && v.filled > 0:
		return v.filled, nil
	case err != nil:
		v.refused = v.closed
		return 0, err
	case !v.hasInputLocked():
		return 0, v.readErr
	}
	n = copy(p, v.in.Bytes())
	if v.in.Consume(n); len(v.in.Bytes()) <= viewAhead/2 && v.conn.requested(requestPause) {
		v.conn.ResumeRead()
	}
	return n, nil
}

// hasInputLocked is false for bytes that StartTLS is about to take.
func (v *view) hasInputLocked() bool {
	return len(v.in.Bytes()) > 0 && !v.conn.requested(requestStartTLS|requestTLSRefused)
}

// holdsInput reports whether there is input that no Read has returned yet. v may be nil.
func (v *view) holdsInput() bool {
	if v == nil {
		return false
	}
	v.mu.Lock()
	defer v.mu.Unlock()
	v.awaited = v.filled > 0 || len(v.in.Bytes()) > 0
	return v.awaited
}

// takeUnread takes back what the view has read ahead.
func (v *view) takeUnread() []byte {
	v.mu.Lock()
	defer v.mu.Unlock()
	unread := bytes.Clone(v.in.Bytes())
	if v.in.Consume(len(unread)); len(unread) > 0 {
		v.conn.ResumeRead()
	}
	return unread
}

// Write counts the bytes that it has queued even if it then fails at its deadline, since they are going to be sent.
func (v *view) Write(p []byte) (n int, err error) {
	defer noteFailure(&err)
	v.mu.Lock()
	defer v.mu.Unlock()
	if err := v.awaitLocked("write", &v.writes, func() bool { return !v.writing }); err != nil {
		return 0, err
	}
	v.writing = true
	defer v.endWriteLocked()
	c := v.conn
	for more := true; more; more = n < len(p) {
		piece := p[n:][:min(len(p)-n, viewPiece, c.cfg.MaxOutput)]
		if c.status.has(statusUnwritable) || len(piece) > c.cfg.MaxOutput-c.Unsent() {
			if err := v.flushLocked(); err != nil {
				return n, err
			}
		}
		written, err := c.Write(piece)
		if n, v.flushed = n+written, nil; err != nil {
			return n, cmp.Or(v.writeErr, c.writeError(), err)
		}
	}
	if n == 0 || goroutine.Find() != nil {
		return n, nil
	}
	return n, v.flushLocked()
}

// endWriteLocked wakes other writers, of which there can be any only if this one has waited.
func (v *view) endWriteLocked() {
	if v.writing = false; v.writersWaiting {
		v.writersWaiting = false
		v.wakeLocked()
	}
}

// flushLocked waits until the kernel has taken what was written.
func (v *view) flushLocked() error {
	if v.flushed == nil || v.flushed.IsDone() {
		v.flushed = v.conn.Flush()
		v.flushed.OnComplete(func(struct{}, error) { v.change(func() {}) })
	}
	flushed := v.flushed
	v.writersWaiting = true
	err := v.awaitLocked("write", &v.writes, func() bool { return flushed.IsDone() || v.shut })
	switch _, outcome := flushed.Result(); {
	case !errors.Is(outcome, promise.ErrPending) && (outcome == nil || err == nil):
		return outcome
	case err == nil:
		return v.conn.opError("write", net.ErrClosed)
	}
	return err
}

func (v *view) CloseWrite() error {
	defer v.change(func() { v.shut = true }) // a Write that is waiting is now refused
	return v.conn.CloseWrite()
}

func (v *view) Close() error {
	v.release()
	return v.conn.Close()
}

// release ends the calls that are waiting, and lets go of the input.
func (v *view) release() {
	v.change(func() {
		v.closeLocked()
		v.in.Consume(len(v.in.Bytes()))
	})
}

func (v *view) LocalAddr() net.Addr  { return v.conn.LocalAddr() }
func (v *view) RemoteAddr() net.Addr { return v.conn.RemoteAddr() }
