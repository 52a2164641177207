package executor

import (
	"cmp"
	"context"
	"runtime"

	"github.com/eddy/eddy/internal/core/cause"
	"github.com/eddy/eddy/internal/core/goroutine"
	"github.com/eddy/eddy/internal/core/seam"
)

// These are the waits that are not for a future. Like Await, each suspends a routine, blocks a goroutine that is no
// executor's, and returns [promise.ErrWouldBlock] in any other callback.

// Yield lets the executor run the work that is queued, and then goes on. Call it now and then in a routine that
// computes for long. It gives way even if ctx has ended, and then returns ctx's error.
func Yield(ctx context.Context) error {
	if ctx == nil {
		return errNilContext
	}
	p, err := goroutine.Park(nil)
	if r, ok := p.(*routine); ok {
		err = r.yield()
	} else if err == nil {
		runtime.Gosched()
	}
	return cmp.Or(err, cause.Of(ctx))
}

// maxStreak is how many calls that are ready a routine makes before it gives way, whatever the clock says. In a simulation
// that stands still.
const maxStreak = 1024

// Pace implements [goroutine.Routine]. The clock is read for few of the calls, and never for one that follows a wait.
func (r *routine) Pace() {
	r.stack.streak++
	if r.stack.streak < 2 || r.stack.streak > 8 && r.stack.streak%8 != 0 {
		return
	}
	now := r.e.seams.Host.Elapsed()
	if r.stack.streak == 2 {
		r.e.streakEnd = now + r.e.budget
	} else if now >= r.e.streakEnd || r.stack.streak >= maxStreak {
		r.stack.streak = 0
		_ = r.yield() // the call itself fails if it has to wait
	}
}

func (r *routine) yield() (err error) {
	if !r.queued.Swap(true) {
		r.e.dispatch(r)
		return r.Suspend(context.Background())
	}
	due := false // a wake-up that is left over from an earlier wait is further ahead in the queue
	r.e.Dispatch(func() {
		due = true
		r.Wake()
	})
	for !due && err == nil {
		err = r.Suspend(context.Background())
	}
	return err
}

// WaitDone is <-ctx.Done() for a routine. It returns ctx's error, or else why it could not wait.
func WaitDone(ctx context.Context) error {
	_, _, err := Receive[struct{}](ctx, nil)
	return err
}

// Receive is "v, ok := <-ch" for a routine. If ctx ends while it waits, it fails and takes nothing from ch. A value that is
// ready is taken even if ctx has ended, so a loop empties ch before it stops, unless it checks ctx.Err itself.
//
// While it waits it has a goroutine, so between routines a [Queue] is cheaper.
func Receive[T any](ctx context.Context, ch <-chan T) (v T, ok bool, err error) {
	if ctx == nil {
		return v, false, errNilContext
	}
	goroutine.Pace()
	select {
	case v, ok = <-ch:
		if !ok {
			goroutine.NoteFailure()
		}
		return v, ok, nil
	default:
	}
	return receiveSlowly(ctx, ch)
}

func receiveSlowly[T any](ctx context.Context, ch <-chan T) (v T, ok bool, err error) {
	err = selectSlowly(ctx, OnReceive(ch, func(received T, open bool) { v, ok = received, open }))
	return v, ok, err
}

// UntilShutdown returns a context that ends with ctx, or when s begins to shut down, with [ErrShutdown] as its cause.
// A routine's own context lasts until the shutdown's timeout, so that it can finish its work. Use this one for the
// waits that should end at once, such as that for the next job. Call cancel when it is no longer needed.
func UntilShutdown(ctx context.Context, s Service) (_ context.Context, cancel context.CancelFunc) {
	e, err := checkCall(ctx, s, false)
	if ctx == nil {
		ctx = context.Background()
	}
	if err != nil {
		ctx, end := context.WithCancelCause(ctx)
		end(err)
		return ctx, func() {}
	}
	open := e.seams.Host.WithCancel(ctx)
	stop := e.whenDraining(func() { open.Cancel(ErrShutdown) })
	return seam.WithEnding(open, e.expectEnd), func() {
		stop()
		open.Cancel(nil)
	}
}

// expectEnd is the [seam.Ending] of UntilShutdown.
func (e *Executor) expectEnd(ctx context.Context) (done func()) {
	w := &workEntry{work: unnamed, kind: blockingWork}
	e.open(w, seam.Closed)
	stop := e.whenDraining(func() {
		if ctx.Err() == nil { // it has only inherited the value
			e.settle(w)
		}
	})
	return func() {
		stop()
		e.settle(w)
	}
}
