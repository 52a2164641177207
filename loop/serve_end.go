package loop

import (
	"context"
	"errors"
	"io"
	"net"
	"slices"
	"time"

	"github.com/eddy/eddy/executor"
	"github.com/eddy/eddy/internal/core/goroutine"
	"github.com/eddy/eddy/internal/core/seam"
	"github.com/eddy/eddy/promise"
)

// This file is how a served connection ends: with which error, and in which order.

// noteReadErrorLocked notes a Read that has failed only because the connection has ended cleanly, or is about to.
func (v *view) noteReadErrorLocked(err error) {
	c := v.conn
	core := c.Loop().reactor.core
	idleAtTimeout := errors.Is(err, executor.ErrShutdown) && core.Stage() >= seam.Aborting && !core.Dropping() && !c.isHeld()
	v.served.readEnd = v.served.readEnd || errors.Is(err, io.EOF)
	if s := v.served; idleAtTimeout || errors.Is(err, net.ErrClosed) {
		s.told, s.toldItself = true, s.toldItself || goroutine.Mine().Running() == s.routine
	}
}

// isEchoLocked reports whether err, from the routine, only passes on that the input or the connection has ended. A
// context's error does if it was the routine's first news of that. After its own Read's error or a Close, it says that work
// was lost.
func (v *view) isEchoLocked(err error) bool {
	s, canceled := v.served, errors.Is(err, context.Canceled)
	_, cause := s.released.Future().Result()
	op, _ := errors.AsType[*net.OpError](err)
	switch {
	case err == io.EOF: //nolint:errorlint // a wrapped EOF is not a clean one
		return true
	case cause != nil && !errors.Is(cause, promise.ErrPending):
		return errors.Is(err, cause) || isOnlyEnd(err)
	case canceled && (s.toldItself || v.closed):
		return false
	}
	heard := s.told || errors.Is(err, goroutine.ErrQuiet) || cause == nil && (canceled || op != nil && op.Op == "serve")
	return heard && isOnlyEnd(err)
}

// isOnlyEnd reports whether each of the errors that err is made of says that something has ended.
func isOnlyEnd(err error) bool {
	type joined interface {
		error
		Unwrap() []error
	}
	if parts, ok := errors.AsType[joined](err); ok {
		return !slices.ContainsFunc(parts.Unwrap(), func(part error) bool { return !isOnlyEnd(part) })
	}
	ends := []error{net.ErrClosed, executor.ErrShutdown, context.Canceled, goroutine.ErrQuiet}
	return slices.ContainsFunc(ends, func(end error) bool { return errors.Is(err, end) })
}

func (v *view) endServing(fn server, err error) {
	c, s := v.conn, v.served
	v.mu.Lock()
	if err != nil && v.isEchoLocked(err) {
		err = nil
	}
	s.returned = true
	if !c.closeAfterServing(err) {
		s.err = err
	}
	parting, peerGone := s.parting, s.readEnd || v.readErr != nil && !errors.Is(v.readErr, io.EOF) || v.writeErr != nil || c.requested(requestAbort)
	v.mu.Unlock()
	if err != nil && c.handler.Load().OnClose == nil && (!peerGone || !isHangUp(err)) {
		s.home.reactor.logServeFailure(c, fn, err)
	}
	v.release()
	if parting {
		c.part()
	}
}

// lateRoutine is how long a routine may outlive its connection before Closed, or a Drain that has timed out, stops waiting
// for it. It may well be waiting for whatever waits for those.
const lateRoutine = time.Second

// awaitRoutine tells the routine that its connection has closed, and reports whether OnClose has to wait for it. v may be nil.
func (v *view) awaitRoutine(r *reactor) (parting bool) {
	if v == nil || v.served == nil {
		return false
	}
	c, s := v.conn, v.served
	v.mu.Lock()
	defer v.mu.Unlock()
	s.parting = !s.returned && (s.home == r.loop || r.stage < seam.Aborting)
	if s.parting {
		s.released.Complete(struct{}{}, c.cause)
		s.timer, _ = r.timers.Schedule(lateRoutine, c.completeClosed) // housekeeping is never refused
	}
	return s.parting
}

// giveUpOnRoutines is for the timeout of a shutdown, which cannot hurry the routines of other loops.
func (r *reactor) giveUpOnRoutines() {
	for k := range r.parting.All() {
		if c, ok := k.(*Conn); ok && views.Get(c).served.home != r.loop {
			c.part()
		}
	}
}

// addOutcome comes before OnClose. v may be nil.
func (v *view) addOutcome() {
	if v == nil || v.served == nil {
		return
	}
	c, s := v.conn, v.served
	if s.timer != nil {
		s.timer.Cancel()
	}
	v.mu.Lock()
	defer v.mu.Unlock()
	c.mu.Lock()
	defer c.mu.Unlock()
	switch {
	case s.err == nil || errors.Is(c.cause, s.err):
	case c.cause == nil || errors.Is(s.err, c.cause):
		c.cause = s.err
	default:
		c.cause = errors.Join(c.cause, s.err)
	}
}

// retire follows OnClose. v may be nil.
func (v *view) retire() {
	if v != nil && v.served != nil {
		v.served.released.Complete(struct{}{}, v.conn.cause)
	}
}

// Closed returns the future that completes when the connection has closed, after its OnClose and with the same error. It
// cannot be canceled. Its listeners run on the loop that has the connection by then.
//
// OnClose waits for the routine of [Serve]. The future does so for a second at most, and not at all if it is the routine
// that asks.
func (c *Conn) Closed() *promise.Future[struct{}] {
	if caller, v := goroutine.Mine().Running(), views.Get(c); caller != nil && v != nil && v.served != nil {
		v.mu.Lock()
		defer v.mu.Unlock()
		if caller == v.served.routine {
			return v.served.released.Future()
		}
	}
	return c.channel.Closed()
}

// closeAfterServing is Close with err as the outcome. It reports false if the connection has ended already.
func (c *Conn) closeAfterServing(err error) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.requested(requestAbort) {
		return false
	}
	if err != nil {
		c.ownExtras().serveErr = err
	}
	c.catchUpLocked()
	c.request(requestClose)
	return true
}

func (c *Conn) serveError() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.peekExtras().serveErr
}
