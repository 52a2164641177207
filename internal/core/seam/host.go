package seam

import (
	"context"
	"math/rand/v2"
	"runtime/pprof"
	"time"

	"github.com/eddy/eddy/internal/core/lazy"
)

// Real returns the Host of production. Each has an epoch of its own, since a package-level one would
// lie outside any testing/synctest bubble.
func Real() Host { return &realHost{epoch: time.Now()} }

type realHost struct{ epoch time.Time }

func (*realHost) Now() time.Time           { return time.Now() }
func (*realHost) Steady() time.Time        { return time.Now() }
func (*realHost) Skew() time.Duration      { return 0 }
func (h *realHost) Elapsed() time.Duration { return time.Since(h.epoch) }
func (h *realHost) Epoch() time.Time       { return h.epoch }
func (*realHost) Float64() float64         { return rand.Float64() }

func (h *realHost) Start(run func()) { h.Go(context.Background(), func(func()) { run() }) }

func (*realHost) Go(ctx context.Context, work func(rejoin func())) {
	go func() {
		grow(false)
		pprof.SetGoroutineLabels(ctx) // in place of those of the executor that started it
		work(func() {})
	}()
}

// grow gives a new goroutine, in one quick copy of an empty stack, the room that blocking work would take in several slow ones.
//
//go:noinline
func grow(touch bool) byte {
	if touch {
		var room [4 << 10]byte
		return room[rand.N(len(room))]
	}
	return 0
}

func (*realHost) Receive(ctx context.Context, work func(rejoin func())) {
	go func() {
		pprof.SetGoroutineLabels(ctx)
		work(func() {})
	}()
}

func (*realHost) WithCancel(ctx context.Context) Cancelable { return lazy.New(ctx) }

func (*realHost) AfterDone(ctx context.Context, fn func()) func() bool {
	return context.AfterFunc(ctx, fn)
}

func (*realHost) WithTimeout(ctx context.Context, d time.Duration) (context.Context, context.CancelFunc) {
	return context.WithTimeout(ctx, d)
}

func (*realHost) AfterFunc(d time.Duration, fn func()) func() bool {
	return time.AfterFunc(d, fn).Stop
}

// After returns the deadline that lies delay after now. A negative delay is zero, and the sum saturates.
func After(now, delay time.Duration) time.Duration {
	return now + min(max(delay, 0), Never-max(now, 0))
}

// OnCrash has fn called if a simulation crashes h's machine, unless stop is called first. It is for what the library must
// let go of although nothing there runs any more.
func OnCrash(h Host, fn func()) (stop func()) {
	if simulated, ok := h.(interface{ OnCrash(func()) func() }); ok {
		return simulated.OnCrash(fn)
	}
	return func() {}
}
