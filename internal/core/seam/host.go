package seam

import (
	"context"
	"math/rand/v2"
	"time"
)

// Real returns the Host of production. Each has an epoch of its own, since a package-level one would
// lie outside any testing/synctest bubble.
func Real() Host { return &realHost{epoch: time.Now()} }

type realHost struct{ epoch time.Time }

func (*realHost) Now() time.Time           { return time.Now() }
func (h *realHost) Elapsed() time.Duration { return time.Since(h.epoch) }
func (h *realHost) Epoch() time.Time       { return h.epoch }
func (*realHost) Start(run func())         { go run() }
func (*realHost) Float64() float64         { return rand.Float64() }

func (*realHost) Go(ctx context.Context, work func(context.Context)) { go work(ctx) }

func (*realHost) AfterFunc(d time.Duration, fn func()) func() bool {
	return time.AfterFunc(d, fn).Stop
}

// Rejoin is for work that [Host.Go] has given ctx, to call before it publishes its result. A simulation holds it
// there until its turn comes.
func Rejoin(ctx context.Context) {
	if sim, ok := ctx.(interface{ Rejoin() }); ok {
		sim.Rejoin()
	}
}

// After returns the deadline that lies delay after now. A negative delay is zero, and the sum saturates.
func After(now, delay time.Duration) time.Duration {
	return now + min(max(delay, 0), Never-max(now, 0))
}
