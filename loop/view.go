package loop

import (
	"cmp"
	"crypto/tls"
	"io"
	"net"
	"os"
	"sync"
	"time"

	"github.com/eddy/eddy/internal/core/goroutine"
	"github.com/eddy/eddy/internal/transport/buffer"
	"github.com/eddy/eddy/promise"
)

const (
	viewAhead = 64 << 10 // a view stops reading once it holds this much
	viewPiece = 32 << 10 // and hands over a long write in pieces of this size
)

// NetConn returns a blocking view of c, for code that wants a [net.Conn]. It becomes c's handler and resumes reading,
// so call it once: in a callback, or while reads are paused, lest input go to the old handler first.
//
// The view reads about 64 KiB ahead. Write returns when the kernel has the bytes, as in package net. Close is
// [Conn.Close], and there is a CloseWrite too, and with TLS a ConnectionState. On an executor's goroutine, Write
// only queues the bytes, and a call that would wait returns [promise.ErrWouldBlock].
func (c *Conn) NetConn() net.Conn {
	v := &view{conn: c}
	v.changed.L = &v.mu
	c.requests.set(requestKeepReading)
	c.SetHandler(&Handler{
		OnData: v.onData,
		OnEOF:  func(*Conn) { v.change(func() { v.readErr = io.EOF }) },
	})
	c.requests.set(requestRepeatEOF)
	c.Closed().OnComplete(func(_ struct{}, err error) {
		v.change(func() {
			v.writeErr = cmp.Or(err, c.opError("write", net.ErrClosed))
			v.readErr = cmp.Or(v.readErr, err, c.opError("read", net.ErrClosed))
		})
	})
	c.ResumeRead()
	if c.cfg.TLS != nil {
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
	conn *Conn

	// Guarded by mu.
	mu                sync.Mutex
	changed           sync.Cond
	in                buffer.Input
	readErr, writeErr error                     // the first follows what is left of in
	closed, shut      bool                      // by Close and by CloseWrite
	writing           bool                      // a Write is under way, and its pieces have to stay together
	flushed           *promise.Future[struct{}] // for all that the view has written, once a Write has had to wait; or nil
	reads, writes     deadline
}

// A deadline is guarded by its view's mu.
type deadline struct {
	at    time.Time
	timer *time.Timer
}

func (d *deadline) passed() bool { return !d.at.IsZero() && !time.Now().Before(d.at) }

func (d *deadline) set(v *view, at time.Time) {
	if d.timer != nil {
		d.timer.Stop()
	}
	if d.at, d.timer = at, nil; !at.IsZero() && !d.passed() {
		d.timer = time.AfterFunc(time.Until(at), func() { v.change(func() {}) })
	}
}

func (v *view) change(edit func()) {
	v.mu.Lock()
	defer v.mu.Unlock()
	edit()
	v.changed.Broadcast()
}

// awaitLocked returns nil once ready is true.
func (v *view) awaitLocked(op string, d *deadline, ready func() bool) error {
	for {
		switch {
		case v.closed:
			return v.conn.opError(op, net.ErrClosed)
		case d.passed():
			return v.conn.opError(op, os.ErrDeadlineExceeded)
		case ready():
			return nil
		case goroutine.OnExecutor():
			return v.conn.opError(op, promise.ErrWouldBlock)
		}
		v.changed.Wait()
	}
}

func (v *view) onData(c *Conn, in []byte) int {
	v.change(func() {
		if v.in.Append(in); len(v.in.Bytes()) >= viewAhead {
			c.PauseRead()
		}
	})
	return len(in)
}

func (v *view) Read(p []byte) (int, error) {
	v.mu.Lock()
	defer v.mu.Unlock()
	if len(p) == 0 && !v.closed {
		return 0, nil
	}
	if err := v.awaitLocked("read", &v.reads, func() bool { return len(v.in.Bytes()) > 0 || v.readErr != nil }); err != nil {
		return 0, err
	}
	n := copy(p, v.in.Bytes())
	if n == 0 {
		return 0, v.readErr
	}
	if v.in.Consume(n); len(v.in.Bytes()) <= viewAhead/2 && v.conn.requested(requestPause) {
		v.conn.ResumeRead()
	}
	return n, nil
}

// Write counts the bytes that it has queued even if it then fails at its deadline, since they are going to be sent.
func (v *view) Write(p []byte) (n int, err error) {
	v.mu.Lock()
	defer v.mu.Unlock()
	if err := v.awaitLocked("write", &v.writes, func() bool { return !v.writing }); err != nil {
		return 0, err
	}
	v.writing = true
	defer func() {
		v.writing = false
		v.changed.Broadcast()
	}()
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
	if n == 0 || goroutine.OnExecutor() {
		return n, nil
	}
	return n, v.flushLocked()
}

// flushLocked waits until the kernel has taken what was written.
func (v *view) flushLocked() error {
	if v.flushed == nil || v.flushed.IsDone() {
		v.flushed = v.conn.Flush()
		v.flushed.OnComplete(func(struct{}, error) { v.change(func() {}) })
	}
	flushed := v.flushed
	err := v.awaitLocked("write", &v.writes, func() bool { return flushed.IsDone() || v.shut })
	switch _, outcome := flushed.Result(); {
	case flushed.IsDone() && (outcome == nil || err == nil):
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
	v.change(func() {
		v.closed = true
		v.reads.set(v, time.Time{})
		v.writes.set(v, time.Time{})
		v.in.Consume(len(v.in.Bytes()))
	})
	return v.conn.Close()
}

func (v *view) LocalAddr() net.Addr  { return v.conn.LocalAddr() }
func (v *view) RemoteAddr() net.Addr { return v.conn.RemoteAddr() }

func (v *view) SetDeadline(at time.Time) error      { return v.setDeadlines(at, &v.reads, &v.writes) }
func (v *view) SetReadDeadline(at time.Time) error  { return v.setDeadlines(at, &v.reads) }
func (v *view) SetWriteDeadline(at time.Time) error { return v.setDeadlines(at, &v.writes) }

func (v *view) setDeadlines(at time.Time, deadlines ...*deadline) (err error) {
	v.change(func() {
		if v.closed {
			err = v.conn.opError("set", net.ErrClosed)
			return
		}
		for _, d := range deadlines {
			d.set(v, at)
		}
	})
	return err
}
