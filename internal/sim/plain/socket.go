// Package plain gives ordinary Go a [net.Conn] and a [net.Listener] on a simulated network, inside a testing/synctest bubble.
//
// Such goroutines run when they like, so they do not move bytes themselves. They leave a request in the socket, which asks for
// a step, and the simulation takes that once they are all at rest. What a kernel does at once is done at once here too, since the caller
// may hold a mutex that keeps the others from coming to rest: a Write that has room returns, and Close or a deadline ends a wait.
package plain

import (
	"net"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"github.com/eddy/eddy/internal/transport"
	"github.com/eddy/eddy/netpoll"
)

// A Host is one life of a machine.
type Host struct {
	Network transport.Network
	Dead    <-chan struct{} // every call fails once it is closed
	Room    int             // the bytes that Write takes without a wait

	// Enlist returns a function that has step called as one of the simulation's, and that any goroutine may call with locks
	// held. The name puts sockets that were made at the same moment in an order.
	Enlist func(name string, step func()) (ask func())
}

// A socket is what connections and listeners share.
type socket struct {
	// Fixed at construction.
	host    *Host
	network string
	ask     func()

	// A step is due while these have an event in common. Whoever adds to either looks at both afterwards.
	ready, wanted atomic.Uint32

	mu      sync.Mutex
	changed chan struct{} // nil unless somebody waits
	closed  bool
}

// The events.
const (
	readable = uint32(netpoll.Readable)
	writable = uint32(netpoll.Writable)
	always   = 1 << 31
)

func (s *socket) init(h *Host, network, name string, step func()) {
	s.host, s.network = h, network
	s.ready.Store(always)
	s.ask = h.Enlist(name, step)
}

func (s *socket) Ready(events netpoll.Events) { s.Notify(events) }

func (s *socket) Notify(events netpoll.Events) {
	s.ready.Or(uint32(events))
	s.askIfDue()
}

func (s *socket) want(events uint32) {
	s.wanted.Store(events)
	s.askIfDue()
}

func (s *socket) askIfDue() {
	if s.ready.Load()&s.wanted.Load() != 0 {
		s.ask()
	}
}

// try calls op if the event is ready, and reports whether that came to anything.
func (s *socket) try(event uint32, op func() error) (done bool, err error) {
	if s.ready.And(^event)&event == 0 {
		return false, nil
	}
	if err = op(); err == netpoll.ErrAgain { //nolint:errorlint // a transport does not wrap it
		return false, nil
	}
	s.ready.Or(event)
	return true, err
}

func (s *socket) tellLocked() {
	if s.changed != nil {
		close(s.changed)
		s.changed = nil
	}
}

// checkLocked returns why a call must fail, if it must.
func (s *socket) checkLocked(deadline time.Time) error {
	select {
	case <-s.host.Dead:
		return errDead
	default:
	}
	switch {
	case s.closed:
		return net.ErrClosed
	case !deadline.IsZero() && time.Until(deadline) <= 0:
		return os.ErrDeadlineExceeded
	}
	return nil
}

type deadError struct{}

func (deadError) Error() string { return "the host has crashed, or the run has ended" }
func (deadError) Unwrap() error { return net.ErrClosed }

var errDead error = deadError{}

// waitLocked returns after the next change, or when checkLocked has something to say, or done is closed.
func (s *socket) waitLocked(deadline time.Time, done <-chan struct{}) {
	if s.changed == nil {
		s.changed = make(chan struct{})
	}
	changed := s.changed
	s.mu.Unlock()
	defer s.mu.Lock()
	var expired <-chan time.Time
	if !deadline.IsZero() {
		timer := time.NewTimer(time.Until(deadline))
		defer timer.Stop()
		expired = timer.C
	}
	select {
	case <-changed:
	case <-expired:
	case <-done:
	case <-s.host.Dead:
	}
}
