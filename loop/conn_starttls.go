package loop

import (
	"cmp"
	"crypto/tls"
	"errors"
	"io"
	"net"

	"github.com/eddy/eddy/internal/transport"
	"github.com/eddy/eddy/promise"
)

// An upgrade is a call of StartTLS. A markTLS in the output says where the clear bytes end.
type upgrade struct {
	tls     *tls.Config
	client  bool
	promise *promise.Promise[struct{}]
}

// StartTLS secures a connection that has been clear so far. What was written before goes out in the clear, and what is
// written afterwards waits for the handshake. Every byte that has not been consumed belongs to the handshake, and no
// handler sees it: those beyond what the running OnData consumes, and those that a view has yet to return from Read.
// A [bufio.Reader] on a view may have taken some already, so discard that.
//
// A connection that was accepted is the server, and one that was dialed is the client. An adopted one is the client if
// cfg has a ServerName or InsecureSkipVerify. Everything else is as for [ConnConfig.TLS].
//
// The future succeeds after the handshake, and the listeners that it has by then run before the next OnData. It cannot
// be canceled. If cfg is not valid or the handshake fails, the connection closes with that error, so that nothing meant
// for TLS is sent or taken in the clear. One that takes no more writes is closed too.
// On a connection that has TLS already, the future fails and nothing changes.
func (c *Conn) StartTLS(cfg *tls.Config) *promise.Future[struct{}] {
	u := &upgrade{tls: c.cfg.namingServer(cfg), promise: c.newPromise()}
	u.client = c.cfg.dialed || c.cfg.front == nil && cfg != nil && (cfg.ServerName != "" || cfg.InsecureSkipVerify)
	var err error
	switch {
	case c.cfg.TLS != nil || c.requested(requestStartTLS) || c.status.has(statusSecured):
		err = errSecured
	case cfg == nil:
		err = errors.New("loop: the configuration given to StartTLS is nil")
		c.abort(err)
	case !u.client && !canServe(cfg):
		err = errors.New("loop: a server's StartTLS needs Certificates, GetCertificate or GetConfigForClient")
		c.abort(err)
	default:
		err = c.queueUpgrade(u)
	}
	if err != nil && !errors.Is(err, errSecured) { // what has not been consumed was meant for TLS
		c.requests.set(requestTLSRefused)
		c.requestEnd(requestClose)
	}
	if err != nil {
		u.promise.Reject(err)
	}
	return u.promise.Future()
}

var errSecured = errors.New("loop: the connection has TLS already")

func (c *Conn) queueUpgrade(u *upgrade) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	switch c.catchUpLocked(); {
	case c.requested(requestCloseWrite | requestClose | requestAbort):
		return c.opError("handshake", net.ErrClosed)
	case c.requested(requestStartTLS) || c.status.has(statusSecured):
		return errSecured
	}
	c.ownExtras().upgrade = u
	c.markLocked(markTLS)
	c.request(requestStartTLS)
	return nil
}

// awaitUpgrade begins the handshake once the clear bytes are sent.
func (c *Conn) awaitUpgrade(r *reactor) {
	c.mu.Lock()
	due, waiting, writeErr := c.output.Mark() == markTLS, c.peekExtras().upgrade != nil, c.peekExtras().writeErr
	c.mu.Unlock()
	switch {
	case !waiting || c.requested(requestAbort):
	case writeErr != nil:
		c.abort(writeErr)
	case due && c.in != inputReading:
		c.abort(c.opError("handshake", cmp.Or(c.peekExtras().readErr, io.ErrUnexpectedEOF)))
	case due:
		c.onLife(r, lifeStartTLS)
	case c.requested(requestClose | requestCloseWrite):
		c.startCloseTimeout(r)
	}
}

func (c *Conn) beginUpgrade(r *reactor) {
	c.mu.Lock()
	c.removeMarkLocked()
	u := c.peekExtras().upgrade
	c.mu.Unlock()
	var unread []byte
	if v := views.Get(c); v != nil {
		unread = v.takeUnread()
	}
	c.secure(r, u.tls, u.client, unread)
	c.scanned, c.wanted = 0, unknownInterest // the handshake asks the poller by itself
	c.requestUpdate()
}

func (c *Conn) finishUpgrade(r *reactor) {
	c.status.set(statusSecured)
	c.startClocks(r)
	c.mu.Lock()
	defer c.mu.Unlock()
	x := c.ownExtras()
	x.upgrade.promise.Resolve(struct{}{})
	x.upgrade = nil
	r.loop.Dispatch(func() { // behind the listeners
		c.requests.clear(requestStartTLS)
		c.requestUpdate()
	})
}

// endIfNothingAtRisk does not wait for a handshake only to close, unless that could cost the peer bytes.
func (c *Conn) endIfNothingAtRisk(r *reactor) {
	switch state, _, err := c.wire.Delivery(); {
	case err != nil:
		c.abort(c.opError("write", err))
	case state != transport.Unconfirmed:
		c.endIfNothingWritten(r)
	}
}
