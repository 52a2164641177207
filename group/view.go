package group

import (
	"cmp"
	"context"
	"errors"
	"net"
	"sync"

	"github.com/eddy/eddy/executor"
	"github.com/eddy/eddy/loop"
)

const viewBacklog = 4096

var errBacklog = errors.New("group: too many connections are waiting for Accept")

// NetListener is [Server.Listen] for code that wants a [net.Listener], such as [net/http.Serve]. Accept returns each
// connection's [loop.Conn.NetConn], and [net.ErrClosed] once the listener has closed or a shutdown has begun.
// Up to 4,096 connections wait for it, and further ones are reset. Accept suspends a routine and blocks a goroutine,
// and in any other callback it fails if it would have to wait.
//
// A shutdown cannot tell whether such a connection is idle, and so waits for it to be closed. For net/http, call
// SetKeepAlivesEnabled(false) or Shutdown on the server once its Serve has returned.
//
// The views do the handling, so of the server's Handler only OnHandshakeError may be set.
func (s Server) NetListener(network, address string) (net.Listener, error) {
	v := &listenerView{backlog: make(chan net.Conn, viewBacklog)}
	handler := &loop.Handler{OnOpen: v.enqueue}
	if h := s.Handler; h != nil {
		if h.OnOpen != nil || h.OnData != nil || h.OnEOF != nil || h.OnWritable != nil || h.OnIdle != nil ||
			h.OnReadIdle != nil || h.OnWriteIdle != nil || h.OnShutdown != nil || h.OnClose != nil {
			return nil, errors.New("group: NetListener would ignore the callbacks of Server.Handler")
		}
		handler.OnHandshakeError = h.OnHandshakeError
	}
	s.Handler = handler
	var err error
	if v.listener, err = s.Listen(network, address); err != nil {
		return nil, err
	}
	v.listener.listeners[0].Closed().OnComplete(func(struct{}, error) { v.stop() })
	return v, nil
}

type listenerView struct {
	listener *Listener

	mu      sync.Mutex // held to send on backlog, and to close it
	backlog chan net.Conn
	stopped bool
}

func (v *listenerView) enqueue(c *loop.Conn) {
	v.mu.Lock()
	defer v.mu.Unlock()
	switch {
	case v.stopped:
		c.Abort(net.ErrClosed)
	case len(v.backlog) == cap(v.backlog):
		c.Abort(errBacklog)
	default:
		v.backlog <- c.NetConn()
	}
}

func (v *listenerView) Accept() (net.Conn, error) {
	nc, ok, err := executor.Receive(context.Background(), v.backlog)
	if !ok {
		return nil, &net.OpError{Op: "accept", Net: v.Addr().Network(), Addr: v.Addr(), Err: cmp.Or(err, net.ErrClosed)}
	}
	return nc, nil
}

func (v *listenerView) Addr() net.Addr { return v.listener.Addr() }

func (v *listenerView) Close() error {
	defer v.stop()
	return v.listener.Close()
}

func (v *listenerView) stop() {
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.stopped {
		return
	}
	v.stopped = true
	close(v.backlog)
	for nc := range v.backlog {
		_ = nc.Close() // its first
	}
}
