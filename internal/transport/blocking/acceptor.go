package blocking

import (
	"cmp"
	"errors"
	"net"
	"os"
	"sync"
	"time"

	"github.com/eddy/eddy/internal/transport"
	"github.com/eddy/eddy/netpoll"
)

const maxAccepted = 16 // ahead of the channel; the rest wait in the listener's own backlog

// An acceptor has a goroutine while it has room for another connection.
type acceptor struct {
	endpoint

	// Fixed at construction.
	listener      net.Listener
	closeListener func() error
	local         net.Addr
	options       netpoll.Options

	// Guarded by mu.
	accepted []*stream
	err      error // follows them
	busy     bool
}

// AdoptListener takes over nl. Its connections are adopted with o.
func AdoptListener(nl net.Listener, o netpoll.Options) transport.Acceptor {
	if timed, ok := nl.(interface{ SetDeadline(time.Time) error }); ok {
		_ = timed.SetDeadline(time.Time{}) // if it is closed, Accept will say so
	}
	return &acceptor{listener: nl, closeListener: sync.OnceValue(transport.ListenerCloser(nl)), local: nl.Addr(), options: o}
}

func (a *acceptor) LocalAddr() net.Addr { return a.local }

func (a *acceptor) Attach(_ *transport.Poller, sink transport.Sink) error {
	return a.attach(sink, a.acceptAhead)
}

// Accept tries again as it returns an error. So if the trouble lasts, the next call has an error too, and the
// channel does not take an ErrAgain in between for a recovery.
func (a *acceptor) Accept() (transport.Stream, error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	defer a.acceptAhead()
	if len(a.accepted) > 0 {
		s := a.accepted[0]
		a.accepted[0], a.accepted = nil, a.accepted[1:]
		return s, nil
	}
	err := cmp.Or(a.err, netpoll.ErrAgain)
	if !errors.Is(err, net.ErrClosed) {
		a.err = nil
	}
	return nil, err
}

func (a *acceptor) hasRoom() bool { return !a.closed && a.err == nil && len(a.accepted) < maxAccepted }

func (a *acceptor) acceptAhead() {
	if !a.busy && a.hasRoom() {
		a.busy = true
		a.spawnLocked(a.fill)
	}
}

func (a *acceptor) fill() {
	for a.hasRoom() {
		var s *stream
		var err error
		a.unlocked(func() { s, err = a.next() })
		switch {
		case err != nil:
			a.err = bare(err)
		case a.closed:
			a.turnAway(s)
		default:
			a.accepted = append(a.accepted, s)
		}
		a.notify(netpoll.Readable)
	}
	a.busy = false
}

func (a *acceptor) next() (*stream, error) {
	keepNonblocking(a.listener)
	nc, err := a.listener.Accept()
	if err != nil {
		return nil, err
	}
	s, err := adopt(nc, a.options)
	if err != nil {
		_ = reset(nc) // err says more
	}
	return s, err
}

// turnAway resets a connection that the channel never saw, as a kernel does with its backlog.
func (a *acceptor) turnAway(s *stream) {
	a.spawnLocked(func() { a.unlocked(func() { _ = reset(s.conn) }) })
}

func (a *acceptor) SetBacklog(n int) error { return transport.SetBacklog(a.listener, n) }

func (a *acceptor) File() (*os.File, error) {
	socket, ok := a.listener.(interface{ File() (*os.File, error) })
	if !ok {
		return nil, transport.ErrNoSocket
	}
	f, err := socket.File()
	if unix, ok := a.listener.(*net.UnixListener); ok && err == nil {
		unix.SetUnlinkOnClose(false)
	}
	return f, bare(err)
}

// Stop implements [transport.Stopper].
func (a *acceptor) Stop() {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.spawnLocked(func() { a.unlocked(func() { _ = a.closeListener() }) }) // Close reports it
}

// Close waits for the listener's own, since the address must be free when it returns. But package net's waits for an
// accept that is under way, which may not end if another holder has cleared O_NONBLOCK, so the wait is bounded.
func (a *acceptor) Close() error {
	a.mu.Lock()
	wait := a.closeAside(a.closeListener)
	for _, s := range a.accepted {
		a.turnAway(s)
	}
	a.accepted = nil
	a.retire()
	a.mu.Unlock()
	if err := wait(); !errors.Is(err, net.ErrClosed) { // whoever gave it to Adopt may have closed it
		return err
	}
	return nil
}
