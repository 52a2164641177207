package group

import (
	"errors"
	"net"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"github.com/eddy/eddy/loop"
	"github.com/eddy/eddy/promise"
)

// A Listener is a [Server] that is listening. It closes when either of the server's groups begins to shut down.
type Listener struct {
	listeners []*loop.Listener
	closed    atomic.Bool // by the user

	mu      sync.Mutex
	unwatch []func()
}

// Addr returns the address that the server is bound to.
func (ln *Listener) Addr() net.Addr { return ln.listeners[0].Addr() }

// Close stops listening, and leaves the accepted connections alone. The address is free when it returns.
// A second call returns [net.ErrClosed].
func (ln *Listener) Close() error {
	if ln.closed.Swap(true) {
		return &net.OpError{Op: "close", Net: ln.Addr().Network(), Addr: ln.Addr(), Err: net.ErrClosed}
	}
	return ln.stop()
}

func (ln *Listener) stop() error {
	ln.mu.Lock()
	defer ln.mu.Unlock()
	for _, unwatch := range ln.unwatch {
		unwatch()
	}
	ln.unwatch = nil
	var errs []error
	for _, one := range ln.listeners {
		if err := one.Close(); !errors.Is(err, net.ErrClosed) {
			errs = append(errs, err)
		}
	}
	return errors.Join(errs...)
}

// PauseAccept leaves further clients waiting in the backlog, until [Listener.ResumeAccept].
func (ln *Listener) PauseAccept() { ln.listeners[0].PauseAccept() }

// ResumeAccept undoes [Listener.PauseAccept].
func (ln *Listener) ResumeAccept() { ln.listeners[0].ResumeAccept() }

// Drain is [loop.Listener.Drain] for the whole server.
func (ln *Listener) Drain(timeout time.Duration) *promise.Future[struct{}] {
	drained := ln.listeners[0].Drain(timeout)
	drained.OnComplete(func(struct{}, error) {
		if timeout >= 0 {
			_ = ln.stop() // only the groups have yet to forget it
		}
	})
	return drained
}

// Files is [loop.Listener.File] for each of the server's sockets, of which there are several only with ReusePort. A
// child process gives them to [net.FileListener], and the results to [Server.Adopt].
func (ln *Listener) Files() (files []*os.File, err error) {
	for _, one := range ln.listeners {
		f, err := one.File()
		if err != nil {
			for _, f := range files {
				_ = f.Close() // err says more
			}
			return nil, err
		}
		files = append(files, f)
	}
	return files, nil
}
