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
// The view reads about 64 KiB ahead. Write waits while c is unwritable, and returns when the bytes are queued; Close
// is [Conn.Close]; and there is a CloseWrite too, and with TLS a ConnectionState. On an executor's goroutine, a call
// that would wait returns [promise.ErrWouldBlock].
func (c *Conn) NetConn() net.Conn {
	v := &view{conn: c}
	v.changed.L = &v.mu
	c.requests.set(requestKeepReading)
	c.SetHandler(&Handler{
		OnData:     v.onData,
		OnEOF:      func(*Conn) { v.change(func() { v.readErr = io.EOF }) },
		OnWritable: func(*Conn, bool) { v.change(func() {}) },
	})
	if c.status.has(statusInputDone) {
		v.change(func() { v.readErr = io.EOF })
	}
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
	conn    *Conn
	writing sync.Mutex // keeps the pieces of one Write together

	mu                sync.Mutex
	changed           sync.Cond
	in                buffer.Input
	readErr, writeErr error // the first follows what is left of in
	closed            bool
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

// await returns nil once ready does. The caller holds mu.
func (v *view) await(op string, d *deadline, ready func() bool) error {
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
	if err := v.await("read", &v.reads, func() bool { return len(p) == 0 || len(v.in.Bytes()) > 0 || v.readErr != nil }); err != nil {
		return 0, err
	}
	n := copy(p, v.in.Bytes())
	if n == 0 && len(p) > 0 {
		return 0, v.readErr
	}
	if v.in.Consume(n); len(v.in.Bytes()) <= viewAhead/2 && v.conn.requested(requestPause) {
		v.conn.ResumeRead()
	}
	return n, nil
}

func (v *view) Write(p []byte) (n int, err error) {
	if !goroutine.OnExecutor() {
		v.writing.Lock()
	} else if !v.writing.TryLock() {
		return 0, v.conn.opError("write", promise.ErrWouldBlock)
	}
	defer v.writing.Unlock()
	c := v.conn
	for more := true; more; more = n < len(p) {
		piece := p[n:][:min(len(p)-n, viewPiece, c.cfg.MaxOutput)]
		fits := func() bool { return len(piece) <= c.cfg.MaxOutput-c.Unsent() }
		if !fits() { // MaxOutput is so small that OnWritable may never be called
			c.Flush().OnComplete(func(struct{}, error) { v.change(func() {}) })
		}
		v.mu.Lock()
		err := v.await("write", &v.writes, func() bool {
			return !c.status.has(statusUnwritable) && fits() || c.requested(requestCloseWrite) || v.writeErr != nil
		})
		err = cmp.Or(err, v.writeErr)
		v.mu.Unlock()
		if err != nil {
			return n, err
		}
		written, err := c.Write(piece)
		if n += written; err != nil {
			return n, err
		}
	}
	return n, nil
}

func (v *view) CloseWrite() error {
	defer v.change(func() {}) // a Write that is waiting is now refused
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
