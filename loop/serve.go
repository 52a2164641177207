package loop

import (
	"cmp"
	"context"
	"errors"
	"io"
	"net"
	"reflect"
	"time"

	"github.com/eddy/eddy/executor"
	"github.com/eddy/eddy/internal/core/goroutine"
	"github.com/eddy/eddy/internal/core/seam"
	"github.com/eddy/eddy/internal/core/timers"
	"github.com/eddy/eddy/promise"
)

// Serve returns a Handler that runs fn as a routine for each connection, and closes the connection when fn returns.
// nc is a view, as from [Conn.NetConn], whose calls suspend the routine. See [executor.Async] for what a routine may do.
//
// If fn returns nil, [io.EOF], or the error of a Read that met a clean close, the connection is closed as by [Conn.Close].
// After any other error, a panic or a [runtime.Goexit], the peer gets what was written and then a reset, so that it
// does not take that for the whole. A Unix socket has no reset, so there the peer cannot tell.
//
// ctx ends when the connection has closed, with the reason as its cause. For work that has to outlast the connection, use
// [context.WithoutCancel].
//
// The connection is idle only while fn is waiting in nc.Read or [executor.Queue.Take], or for a scope of routines that all are.
// So a drain or a shutdown lets it finish a request. When they close the connection, Read fails with an error that matches
// [executor.ErrShutdown]. Any other wait holds them up; [executor.UntilShutdown] tells it when to stop.
//
// The routine stays on the loop on which the connection opened, also after [Conn.MoveTo].
//
// You may set the Handler's callbacks, except OnOpen, OnData and OnEOF; a Handler in which one of those is replaced is
// refused. OnClose comes after fn has returned, and gets its error, which is not logged.
func Serve(fn func(ctx context.Context, nc net.Conn) error) *Handler {
	return &Handler{OnOpen: server(fn).open, OnData: servedData, OnEOF: servedEOF}
}

type server func(ctx context.Context, nc net.Conn) error

// These mark a Handler as Serve's, until OnOpen puts the view's in their place.
func servedData(*Conn, []byte) int { return 0 }
func servedEOF(*Conn)              {}

func sameCode[F any](f, g F) bool {
	return reflect.ValueOf(f).Pointer() == reflect.ValueOf(g).Pointer()
}

// check refuses a Handler that has only some of Serve's callbacks. h may be nil.
func (h *Handler) check() error {
	if h == nil {
		return nil
	}
	open, data, eof := sameCode(h.OnOpen, server(nil).open), sameCode(h.OnData, servedData), sameCode(h.OnEOF, servedEOF)
	switch {
	case !open && (data || eof):
		return errors.New("loop: the OnOpen of a Handler from Serve is replaced, so its function would never run; do that work at the start of the function")
	case open && (!data && h.OnData != nil || !eof && h.OnEOF != nil):
		return errors.New("loop: the OnData or OnEOF of a Handler from Serve is replaced, and would never be called, since the input goes to the function")
	}
	return nil
}

// A serving is the routine of one connection.
type serving struct {
	released *promise.Promise[struct{}] // is Closed, except that it does not wait for the routine
	home     *Loop

	// Guarded by the view's mu.
	routine  goroutine.Routine
	reading  bool // it is waiting in Read
	told     bool // a Read has failed because of a clean close
	returned bool
	parting  bool  // the connection has closed first, and waits for it
	err      error // that it returned when the connection had ended, and that says more

	timer *timers.Timer // while it is parting; only the connection's loop uses it
}

func (fn server) open(c *Conn) {
	if fn == nil {
		c.Abort(errors.New("loop: the function given to Serve is nil"))
		return
	}
	s := &serving{released: c.newPromise(), home: c.Loop()}
	v := newView(c, s)
	ctx, cancel := context.WithCancelCause(context.Background())
	s.released.Future().OnComplete(func(_ struct{}, err error) {
		if ctx.Err() == nil {
			cancel(cmp.Or(err, v.closedError("serve")))
		}
	})
	v.follow(s.released.Future())
	v.takeOver(*c.handler.Load())
	s.home.reactor.core.Async(ctx, func(ctx context.Context) error {
		v.change(func() { s.routine = goroutine.Mine().Running() })
		err := fn(ctx, v.netConn())
		if err == nil && context.Cause(ctx) == executor.ErrShutdown { //nolint:errorlint // the routine's own, not its connection's
			return executor.ErrShutdown // it was cut short, whatever it says
		}
		return err
	}, func(err error) {
		v.endServing(err)
		cancel(nil)
	})
}

// noteReadErrorLocked notes a Read that has failed only because the connection has ended cleanly, or is about to.
func (v *view) noteReadErrorLocked(err error) {
	c := v.conn
	core := c.Loop().reactor.core
	idleAtTimeout := errors.Is(err, executor.ErrShutdown) && core.Stage() >= seam.Aborting && !core.Dropping() && !c.isHeld()
	v.served.told = v.served.told || idleAtTimeout || errors.Is(err, net.ErrClosed)
}

// isEchoLocked reports whether err, from the routine, only passes on that the input or the connection has ended. A
// context's error does if it was the first news of that. After a Read's error or a Close, it says that work was lost.
func (v *view) isEchoLocked(err error) bool {
	closed := errors.Is(err, net.ErrClosed) || errors.Is(err, executor.ErrShutdown)
	canceled := errors.Is(err, context.Canceled)
	switch _, cause := v.served.released.Future().Result(); {
	case err == io.EOF || errors.Is(err, goroutine.ErrQuiet) || v.served.told && closed && !canceled: //nolint:errorlint // a wrapped EOF is not a clean one
		return true
	case errors.Is(cause, promise.ErrPending):
		return false
	case cause != nil:
		return closed || canceled || errors.Is(err, cause)
	}
	op, _ := errors.AsType[*net.OpError](err)
	return (canceled || op != nil && op.Op == "serve") && !v.served.told && !v.closed
}

func (v *view) endServing(err error) {
	c, s := v.conn, v.served
	v.mu.Lock()
	if err != nil && v.isEchoLocked(err) {
		err = nil
	}
	s.returned = true
	if !c.closeAfterServing(err) {
		s.err = err
	}
	parting := s.parting
	v.mu.Unlock()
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

// ConnOf returns the connection of which nc is a view, or nil if nc is none.
func ConnOf(nc net.Conn) *Conn {
	switch v := nc.(type) {
	case *view:
		return v.conn
	case secureView:
		return v.conn
	}
	return nil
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
