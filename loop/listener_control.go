package loop

import (
	"net"
	"os"
	"time"

	"github.com/eddy/eddy/internal/core/setting"
	"github.com/eddy/eddy/internal/transport"
	"github.com/eddy/eddy/promise"
)

// PauseAccept leaves further clients waiting in the backlog, until [Listener.ResumeAccept].
func (ln *Listener) PauseAccept() { ln.conn.front.setPaused(true) }

// ResumeAccept undoes [Listener.PauseAccept].
func (ln *Listener) ResumeAccept() { ln.conn.front.setPaused(false) }

// Drain stops listening, and closes each accepted connection as soon as it is idle, while the loops go on. Every
// connection gets OnShutdown first. It is busy while it has a [Conn.Hold], a handshake that has begun, unconsumed input,
// unsent output or a pause, or a routine of [Serve] that is anywhere but in Read. With any other view it is busy from
// its first byte until it is closed. One that has sent nothing yet, or whose routine has read something and not
// answered, gets a second's grace. Of the requests that come between a routine's answer and its next Read, only the first
// is served.
//
// The future completes when the last connection has closed, and cannot be canceled. Those that are busy at the timeout
// are aborted, and the future then fails with an error that counts them and matches [os.ErrDeadlineExceeded]. A later call
// can shorten the wait. Drain may follow Close.
func (ln *Listener) Drain(timeout time.Duration) *promise.Future[struct{}] {
	if err := setting.NotNegative("loop: Drain's timeout", timeout); err != nil {
		return promise.Rejected[struct{}](&follower{ch: &ln.channel}, err)
	}
	drained, listeners := ln.conn.front.drain(ln, timeout)
	for _, each := range listeners {
		if !each.stopGently() {
			_ = each.closeNow() // Closed has the outcome
		}
	}
	return drained
}

// stopGently reports whether the listener has to stay for connections that its transport has accepted ahead.
func (ln *Listener) stopGently() bool {
	ln.mu.Lock()
	defer ln.mu.Unlock()
	s, ok := ln.acceptor.(transport.Stopper)
	if ok = ok && ln.Loop() != nil && !ln.requested(requestAbort); ok {
		s.Stop()
		ln.requestUpdate()
	}
	return ok
}

// File returns a duplicate of the listener's socket, for a child process to inherit and give to [net.FileListener].
// While any duplicate is open the kernel keeps the backlog, so a restart refuses no client. From now on, Close leaves
// a Unix socket's file in place. The caller closes the result.
//
// A listener that has no socket gives [errors.ErrUnsupported].
func (ln *Listener) File() (*os.File, error) {
	ln.mu.Lock()
	defer ln.mu.Unlock()
	if ln.requested(requestAbort) {
		return nil, ln.opError("file", net.ErrClosed)
	}
	f, err := ln.acceptor.File()
	if err != nil {
		return nil, ln.opError("file", err)
	}
	return f, nil
}
