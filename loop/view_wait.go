package loop

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"os"
	"sync"
	"time"

	"github.com/eddy/eddy/executor"
	"github.com/eddy/eddy/internal/core/goroutine"
	"github.com/eddy/eddy/internal/core/list"
	"github.com/eddy/eddy/internal/core/seam"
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
	spare         *goroutine.Sleeper // for the next goroutine that waits; or nil
	served        *serving           // or nil
	closed        bool               // by the view's Close
	blocks        bool               // a goroutine has waited in it
	reads, writes side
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

// A side is a view's reads, or its writes, and is guarded by its mu. The calls take turns, first come first served, so a
// change wakes only one of them.
//
// The deadline has a timer only once a call has had to wait, and one that is set for sooner stays. So to put it off
// before each request costs little.
type side struct {
	line    list.List[goroutine.Waker] // the calls that wait for their turn
	taken   bool                       // a call has its turn
	waiting bool                       // that call is at the front of the line, until the next change

	at        time.Time
	unreal    bool // at stands for a time of the real clock, on a simulation's
	timerAt   time.Time
	stopTimer func() bool // nil if no timer is set
}

func (d *side) stop() {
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

func (v *waiter) setTimerLocked(d *side) {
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

func (v *waiter) setDeadlines(at time.Time, sides ...*side) error {
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.closed {
		return v.ch.opError("set", net.ErrClosed)
	}
	if !at.IsZero() {
		at = at.Add(-v.clock().Skew())
	}
	for _, d := range sides {
		d.at, d.unreal = at, false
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
	for _, d := range [...]*side{&v.reads, &v.writes} {
		if d.waiting {
			d.waiting = false
			d.wakeFirst()
		}
	}
}

func (d *side) wakeFirst() {
	first := d.line.Front()
	d.line.Remove(first)
	first.Value.Wake()
}

// awaitLocked returns nil once it is the caller's turn and ready is true.
func (v *waiter) awaitLocked(op string, d *side, ready func() bool) error {
	if err := v.takeTurnLocked(op, d); err != nil {
		return err
	}
	defer v.endTurnLocked(d)
	return v.untilLocked(op, d, ready)
}

// takeTurnLocked needs no deadline of its own: when that passes, each call in the line fails in its turn.
func (v *waiter) takeTurnLocked(op string, d *side) error {
	if !d.taken {
		d.taken = true
		return nil
	}
	p, err := goroutine.Park(nil)
	if v.closed {
		err = net.ErrClosed
	}
	if err != nil {
		return v.ch.opError(op, err)
	}
	d.line.Push(p.Node())
	failed := true
	defer func() { // even after a Goexit
		if failed && !d.line.Remove(p.Node()) {
			v.endTurnLocked(d)
		}
	}()
	for p.Node().Listed() {
		if err := v.suspendLocked(p, d); err != nil {
			return v.ch.opError(op, err)
		}
	}
	failed = false
	return nil
}

func (v *waiter) endTurnLocked(d *side) {
	d.taken = d.line.Front() != nil
	if d.taken {
		d.wakeFirst()
	}
	v.ch.updateIfWatched()
}

// untilLocked is for the call whose turn it is. It returns nil once ready is true.
func (v *waiter) untilLocked(op string, d *side, ready func() bool) (err error) {
	for err == nil {
		v.translateLocked(d)
		switch {
		case v.closed:
			err = net.ErrClosed
		case !d.at.IsZero() && !v.clock().Steady().Before(d.at):
			err = os.ErrDeadlineExceeded
			v.complainLocked(d)
		case ready():
			return nil
		default:
			err = v.waitLocked(d)
		}
	}
	return v.ch.opError(op, err)
}

// translateLocked gives a simulated routine a deadline that can pass, in place of one from time.Now. Only such a time
// has a monotonic reading. It is rounded up, so that the real clock does not change the run.
func (v *waiter) translateLocked(d *side) {
	if d.at == d.at.Round(0) || v.tracer() == nil || !goroutine.OnExecutor() { //nolint:staticcheck // Equal ignores that reading
		return
	}
	left := time.Until(d.at)
	d.at, d.unreal = v.clock().Steady(), left > 0
	if d.unreal {
		d.at = d.at.Add(left.Truncate(time.Second)).Add(time.Second)
	}
}

func (v *waiter) complainLocked(d *side) {
	if tracer := v.tracer(); d.unreal && tracer != nil && goroutine.OnExecutor() {
		tracer.Complain("this call's deadline is from time.Now, which does not move with the simulation: " +
			"take the time from the loop's Now, or set Config.Bubble")
	}
}

func (v *waiter) tracer() seam.Tracer {
	if l := v.ch.Loop(); l != nil {
		return l.reactor.tracer
	}
	return nil
}

// waitLocked returns after the next change, or for no reason.
func (v *waiter) waitLocked(d *side) error {
	p, err := goroutine.Park(v.spare)
	if err != nil {
		return err
	}
	v.setTimerLocked(d)
	d.line.PushFront(p.Node())
	d.waiting = true
	sleeper, _ := p.(*goroutine.Sleeper)
	if sleeper != nil {
		v.spare, v.blocks = nil, true
	}
	defer func() {
		d.line.Remove(p.Node())
		d.waiting, v.spare = false, cmp.Or(sleeper, v.spare)
	}()
	return v.suspendLocked(p, d)
}

func (v *waiter) suspendLocked(p goroutine.Parker, d *side) error {
	s := v.served
	served := s != nil && p == goroutine.Parker(s.routine)
	// A shutdown has its own rules for a connection, and ends this wait by closing it. If the connection has moved,
	// its loop may be no part of the shutdown, and then nothing but the routine would make that wait for a transfer.
	reader := d == &v.reads && (s != nil && s.home.InLoop() || v.listens && d.at.IsZero())
	if r, ok := p.(goroutine.Routine); ok && (reader || served && v.ch.Loop().InLoop()) {
		r.SetIdle(true)
		defer r.SetIdle(false)
	}
	if served && d == &v.reads {
		s.reading = true
		defer func() { s.reading = false }()
	}
	v.ch.updateIfWatched()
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
