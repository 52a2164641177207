package loop

import (
	"context"
	"fmt"
	"net"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/eddy/eddy/executor"
	"github.com/eddy/eddy/internal/core/goroutine"
)

// This file is how a view's calls wait, and their deadlines.

// A waiter is what the views of connections and of datagram sockets share.
type waiter struct {
	// Fixed at construction.
	ch *channel
	// listens says that a routine which waits for input with no deadline is idle, as a server's is.
	listens bool

	// Guarded by mu, which also guards the view around it.
	mu            sync.Mutex
	parked        []goroutine.Parker
	spare         *goroutine.Sleeper // for the next goroutine that waits; or nil
	served        goroutine.Routine  // Serve's routine for the connection, or nil
	closed        bool               // by the view's Close
	reads, writes deadline
}

func (v *waiter) closeLocked() {
	v.closed = true
	v.reads.stop()
	v.writes.stop()
}

var errClosedByShutdown = fmt.Errorf("%w: %w", net.ErrClosed, executor.ErrShutdown)

// whyClosed is the reason that calls give once the channel has closed cleanly.
func (v *waiter) whyClosed() error {
	if l := v.ch.Loop(); l != nil && l.State() >= executor.ShuttingDown {
		return errClosedByShutdown
	}
	return net.ErrClosed
}

// A deadline is guarded by its view's mu. It has a timer only once a call has had to wait, and one that is set for
// sooner stays. So to put it off before each request costs little.
type deadline struct {
	at        time.Time
	timerAt   time.Time
	stopTimer func() bool // nil if no timer is set
}

func (d *deadline) stop() {
	if d.stopTimer != nil {
		d.stopTimer()
		d.stopTimer = nil
	}
}

// A clock is an executor's, which is virtual in a simulation, or else package time's.
type clock interface {
	Steady() time.Time
	Skew() time.Duration
	AfterFunc(d time.Duration, fn func()) (stop func() bool)
}

type realClock struct{}

func (realClock) Steady() time.Time   { return time.Now() }
func (realClock) Skew() time.Duration { return 0 }

func (realClock) AfterFunc(d time.Duration, fn func()) func() bool { return time.AfterFunc(d, fn).Stop }

// clock returns the loop's on an executor. A goroutine lives on the real clock even in a simulation.
func (v *waiter) clock() clock {
	if l := v.ch.Loop(); l != nil && goroutine.OnExecutor() {
		return l.reactor.host
	}
	return realClock{}
}

func (v *waiter) setTimerLocked(d *deadline) {
	if d.at.IsZero() || d.stopTimer != nil && !d.timerAt.After(d.at) {
		return
	}
	d.stop()
	clock := v.clock()
	d.timerAt = d.at
	d.stopTimer = clock.AfterFunc(d.at.Sub(clock.Steady()), func() { v.change(d.stop) })
}

func (v *waiter) SetDeadline(at time.Time) error      { return v.setDeadlines(at, &v.reads, &v.writes) }
func (v *waiter) SetReadDeadline(at time.Time) error  { return v.setDeadlines(at, &v.reads) }
func (v *waiter) SetWriteDeadline(at time.Time) error { return v.setDeadlines(at, &v.writes) }

func (v *waiter) setDeadlines(at time.Time, deadlines ...*deadline) error {
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.closed {
		return v.ch.opError("set", net.ErrClosed)
	}
	if !at.IsZero() {
		at = at.Add(-v.clock().Skew())
	}
	for _, d := range deadlines {
		d.at = at
	}
	v.wakeLocked()
	return nil
}

func (v *waiter) change(edit func()) {
	v.mu.Lock()
	defer v.mu.Unlock()
	edit()
	v.wakeLocked()
}

func (v *waiter) wakeLocked() {
	for i, p := range v.parked {
		p.Wake()
		v.parked[i] = nil
	}
	v.parked = v.parked[:0]
}

// awaitLocked returns nil once ready is true.
func (v *waiter) awaitLocked(op string, d *deadline, ready func() bool) (err error) {
	for err == nil {
		switch {
		case v.closed:
			err = net.ErrClosed
		case !d.at.IsZero() && !v.clock().Steady().Before(d.at):
			err = os.ErrDeadlineExceeded
		case ready():
			return nil
		default:
			err = v.waitLocked(d)
		}
	}
	return v.ch.opError(op, err)
}

// waitLocked returns after the next change, or for no reason.
func (v *waiter) waitLocked(d *deadline) error {
	p, err := goroutine.Park(v.spare)
	if err != nil {
		return err
	}
	v.setTimerLocked(d)
	if !slices.Contains(v.parked, p) {
		v.parked = append(v.parked, p)
	}
	switch p := p.(type) {
	case *goroutine.Sleeper:
		v.spare = nil
		defer func() { v.spare = p }()
	case goroutine.Routine:
		// A shutdown has its own rules for a connection, and ends this wait by closing it. If the connection has moved,
		// its loop may be no part of the shutdown, and then nothing but the routine would make that wait for a transfer.
		if p == v.served && (d == &v.reads || v.ch.Loop().InLoop()) || v.listens && d == &v.reads && d.at.IsZero() {
			p.SetIdle(true)
			defer p.SetIdle(false)
		}
	}
	v.mu.Unlock()
	defer v.mu.Lock()
	return p.Suspend(context.Background())
}

// noteFailure lets a shutdown end a routine that keeps calling a view whatever it returns.
func noteFailure(err *error) {
	if *err != nil {
		goroutine.NoteFailure()
	}
}
