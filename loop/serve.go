package loop

import (
	"cmp"
	"context"
	"errors"
	"net"
	"reflect"

	"github.com/eddy/eddy/executor"
	"github.com/eddy/eddy/internal/core/goroutine"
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
// refused. OnClose comes after fn has returned, and gets its error. With no OnClose that is logged, unless it only says that
// the peer has gone.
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
	routine    goroutine.Routine
	reading    bool // it is waiting in Read
	told       bool // a Read has failed because of a clean close
	toldItself bool // it was the routine's own
	readEnd    bool // a Read has returned io.EOF; until then, the peer may be waiting for its reply
	returned   bool
	parting    bool  // the connection has closed first, and waits for it
	err        error // that it returned when the connection had ended, and that says more

	timer *timers.Timer // while it is parting; only the connection's loop uses it
}

func (fn server) open(c *Conn) {
	if fn == nil {
		c.Abort(errors.New("loop: the function given to Serve is nil"))
		return
	}
	s := &serving{released: c.newPromise(), home: c.Loop()}
	v := newView(c, s)
	ctx := s.home.reactor.host.WithCancel(context.Background())
	s.released.Future().OnComplete(func(_ struct{}, err error) {
		if ctx.Err() == nil {
			ctx.Cancel(cmp.Or(err, v.closedError("serve")))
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
		v.endServing(fn, err)
		ctx.Cancel(nil)
	})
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
