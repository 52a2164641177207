package loop

import (
	"cmp"
	"errors"
	"net"
	"time"

	"github.com/eddy/eddy/internal/core/seam"
	"github.com/eddy/eddy/internal/transport"
	"github.com/eddy/eddy/netpoll"
)

// A Listener accepts connections. When it cannot, for lack of descriptors or memory, it logs that once and keeps
// trying at growing intervals. It closes when its loop begins to shut down.
type Listener struct {
	channel

	// Fixed at construction.
	addr    net.Addr
	handler *Handler
	conn    *settings
	worker  func() *Loop

	// Guarded by mu, so that any goroutine can close it.
	acceptor transport.Acceptor
	closed   bool

	// Only the loop uses these.
	backoff    time.Duration // zero unless accepting has failed, and not caught up since
	backingOff bool
}

const (
	maxAccepts = 64 // in one turn
	maxPicks   = 8  // calls of Worker for one connection
	minBackoff = 5 * time.Millisecond
	maxBackoff = 250 * time.Millisecond
)

// Listen listens on a "tcp", "tcp4", "tcp6" or "unix" address, as [net.Listen] does, and serves the connections on
// this loop. A host name has to be looked up, which suspends a routine and blocks a goroutine. In any other callback
// of an executor it gives [promise.ErrWouldBlock].
//
// On the network "local" the address is any name, which [Loop.Dial] reaches from inside this process only. An empty
// one is replaced by a name that is not in use.
func (l *Loop) Listen(network, address string, h *Handler, cfg ConnConfig) (*Listener, error) {
	return l.ListenWith(network, address, ListenConfig{Handler: h, Conn: cfg})
}

// ListenWith is [Loop.Listen] with more to configure.
func (l *Loop) ListenWith(network, address string, cfg ListenConfig) (*Listener, error) {
	conn, err := cfg.complete()
	if err != nil {
		return nil, err
	}
	at, err := l.bindable(network, address, streamNetworks)
	if err != nil {
		return nil, err
	}
	if cfg.ReusePort && at.network[:3] != "tcp" {
		return nil, at.opError("listen", errors.New("ReusePort needs TCP"))
	}
	if cfg.ReplaceStale && at.network != "unix" {
		return nil, at.opError("listen", errors.New("ReplaceStale needs a Unix socket"))
	}
	options := transport.ListenOptions{Options: conn.Socket, ReusePort: cfg.ReusePort, ReplaceStale: cfg.ReplaceStale}
	acceptor, err := l.reactor.network.Listen(at.network, at.address, options)
	if err != nil {
		return nil, err
	}
	ln := newListener(acceptor, cfg, conn)
	if cfg.Backlog > 0 {
		err = acceptor.SetBacklog(cfg.Backlog)
	}
	if err = cmp.Or(err, conn.front.join(ln)); err == nil {
		err = l.register(&ln.channel, nil)
	}
	if err != nil {
		ln.abort(err)
		return nil, at.opError("listen", err)
	}
	return ln, nil
}

func newListener(acceptor transport.Acceptor, cfg ListenConfig, conn *settings) *Listener {
	ln := &Listener{addr: acceptor.LocalAddr(), handler: cmp.Or(cfg.Handler, &Handler{}), conn: conn, worker: cfg.Worker, acceptor: acceptor}
	ln.node.Value = ln
	return ln
}

// Addr returns the address that the listener is bound to.
func (ln *Listener) Addr() net.Addr { return ln.addr }

// Close stops listening, and leaves the accepted connections alone. The address is free when it returns.
// A second call returns [net.ErrClosed].
func (ln *Listener) Close() error {
	if err := ln.firstClose(); err != nil {
		return err
	}
	return ln.closeNow()
}

func (ln *Listener) closeNow() error {
	ln.abort(nil)
	ln.mu.Lock()
	defer ln.mu.Unlock()
	return ln.closeAcceptorLocked()
}

func (ln *Listener) closeAcceptorLocked() error {
	if ln.closed {
		return nil
	}
	ln.closed = true
	return ln.closeError(nil, ln.acceptor.Close())
}

func (ln *Listener) addresses() (local, remote net.Addr) { return ln.addr, nil }
func (ln *Listener) endpoint() transport.Endpoint        { return guarded{ln.acceptor, &ln.channel} }

func (ln *Listener) releaseLocked(cause error) error { return cmp.Or(cause, ln.closeAcceptorLocked()) }

func (ln *Listener) retire() { ln.conn.front.leave(ln) }

// reportClosed logs, since a listener has no callback, and a server must not stop accepting in silence.
func (ln *Listener) reportClosed(r *reactor, cause error) {
	if cause != nil {
		r.caller.run(&ln.channel, func() { r.loop.Logger().Error("eddy: a listener has failed", "error", cause) })
	}
}

func (ln *Listener) applyPending(r *reactor) {
	left, _ := ln.conn.front.timeLeft(r.host)
	if r.stage != seam.Serving || left <= 0 {
		ln.abort(nil)
		return
	}
	ln.opened(nil)
	if ln.takeAlarm() {
		ln.backingOff = false
	}
	ln.setAlarm(r, seam.After(r.now(), left))
	if ln.backingOff || !ln.conn.front.hasRoom() {
		ln.want(0)
	} else {
		ln.want(netpoll.Readable)
	}
}

func (ln *Listener) ready(r *reactor, _ netpoll.Events) {
	for i := 0; i < maxAccepts && !ln.backingOff; i++ {
		if !ln.conn.front.reserve() {
			ln.requestUpdate() // to tell the poller
			return
		}
		stream, err := ln.accept()
		if err != nil {
			ln.conn.front.release(false)
		}
		switch {
		case err == nil:
			r.meters.accepted.Add(1)
			ln.handOver(r, newConn(stream, ln.handler, ln.conn))
		case errors.Is(err, netpoll.ErrAgain):
			ln.unread, ln.backoff = false, 0
			return
		case errors.Is(err, net.ErrClosed) && ln.conn.front.isDraining():
			ln.abort(nil)
			return
		case errors.Is(err, net.ErrClosed):
			ln.abort(ln.opError("accept", err))
			return
		default:
			ln.backOff(r, err)
		}
	}
}

func (ln *Listener) accept() (transport.Stream, error) {
	ln.mu.Lock()
	defer ln.mu.Unlock()
	if ln.requested(requestAbort) {
		return nil, net.ErrClosed
	}
	return ln.acceptor.Accept()
}

// handOver gives c to its loop. A loop that refuses a channel closes it, so a worker is first asked to stay open, and
// if it has stopped since it was picked, another is picked.
func (ln *Listener) handOver(r *reactor, c *Conn) {
	var refused *Loop
	for picks := 1; ; picks++ {
		to := ln.pickWorker(r, c)
		switch {
		case to == nil:
			c.abort(ErrAborted)
		case to == r.loop || to == refused || picks == maxPicks || c.requested(requestAbort):
			_ = to.register(&c.channel, nil) // a failure closes it, and nobody has seen it yet
		case to.reactor.core.AddChannel() == nil:
			_ = to.register(&c.channel, nil) // likewise
			to.reactor.core.RemoveChannel()
		default:
			refused = to
			continue
		}
		return
	}
}

func (ln *Listener) pickWorker(r *reactor, c *Conn) *Loop {
	to := r.loop
	if ln.worker != nil {
		r.caller.run(&c.channel, func() { to = ln.worker() }) // a panic costs this connection only
	}
	return to
}

// backOff leaves the backlog alone for a while. It stays readable, so to keep asking would be to spin.
func (ln *Listener) backOff(r *reactor, err error) {
	if ln.backoff == 0 {
		r.loop.Logger().Error("eddy: cannot accept; backing off", "error", ln.opError("accept", err))
	}
	ln.backingOff, ln.backoff = true, min(max(2*ln.backoff, minBackoff), maxBackoff)
	ln.setAlarm(r, r.now()+ln.backoff)
	ln.requestUpdate()
}

// guarded is the endpoint of a channel whose methods use it from any goroutine, under the channel's lock.
type guarded struct {
	transport.Endpoint
	ch *channel
}

func (g guarded) Want(events netpoll.Events) error {
	g.ch.mu.Lock()
	defer g.ch.mu.Unlock()
	if g.ch.requested(requestAbort) {
		return nil
	}
	return g.Endpoint.Want(events)
}
