package executor

import (
	"cmp"
	"context"
	"runtime"
	"sync"
	"sync/atomic"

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
	return cmp.Or(err, ctx.Err())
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
// While it waits it has a goroutine, so between an executor's own routines a future is cheaper.
func Receive[T any](ctx context.Context, ch <-chan T) (v T, ok bool, err error) {
	if ctx == nil {
		return v, false, errNilContext
	}
	select {
	case v, ok = <-ch:
		if !ok {
			goroutine.NoteFailure()
		}
		return v, ok, nil
	default:
	}
	p, err := goroutine.Park(nil)
	switch r, inRoutine := p.(*routine); {
	case err != nil:
		return v, false, cmp.Or(ctx.Err(), err)
	case ch == nil:
		for err == nil {
			err = p.Suspend(ctx)
		}
		return v, false, err
	case inRoutine:
		return receive(ctx, r, ch)
	}
	var crashed <-chan struct{}
	if s := goroutine.Stepped(); s != nil {
		crashed = s.Crashed()
		defer s.Proceed()
	}
	select {
	case <-crashed:
		return v, false, ErrShutdown
	case v, ok = <-ch:
		return v, ok, nil
	case <-ctx.Done():
		return v, false, ctx.Err()
	}
}

// receive leaves the waiting to a goroutine. When the routine stops waiting it stops that goroutine, and waits the
// moment that this takes: a value that was received meanwhile must not be lost.
func receive[T any](ctx context.Context, r *routine, ch <-chan T) (v T, ok bool, err error) {
	var (
		receiving sync.Mutex // is held by the goroutine for as long as it may take from ch
		received  bool
		published atomic.Bool
	)
	stopped, stop := context.WithCancel(context.Background())
	defer stop()
	defer seam.OnCrash(r.e.seams.Host, stop)()
	r.e.seams.Host.Go(stopped, func(rejoin func()) {
		if receiving.Lock(); stopped.Err() == nil {
			select {
			case v, ok = <-ch:
				received = true
			case <-stopped.Done():
			}
		}
		receiving.Unlock()
		if rejoin(); stopped.Err() == nil {
			published.Store(true)
			r.Wake()
		}
	})
	for err == nil && !published.Load() {
		err = r.Suspend(ctx)
	}
	stop()
	receiving.Lock()
	defer receiving.Unlock()
	if received {
		return v, ok, nil
	}
	return v, false, err
}

// UntilShutdown returns a context that ends with ctx, or when s begins to shut down, with [ErrShutdown] as its cause.
// A routine's own context lasts until the shutdown's timeout, so that it can finish its work. Use this one for the
// waits that should end at once, such as that for the next job. Call cancel when it is no longer needed.
func UntilShutdown(ctx context.Context, s Service) (_ context.Context, cancel context.CancelFunc) {
	e, err := checkCall(ctx, s, false)
	if ctx == nil {
		ctx = context.Background()
	}
	ctx, end := context.WithCancelCause(ctx)
	if err != nil {
		end(err)
		return ctx, func() {}
	}
	stop := e.whenDraining(func() { end(ErrShutdown) })
	return seam.WithEnding(ctx, e.expectEnd), func() {
		stop()
		end(nil)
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
