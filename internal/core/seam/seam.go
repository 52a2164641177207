// Package seam states what can be plugged into an executor, and what the executor offers in return.
// It is how one implementation of queue, timers and lifecycle serves as a plain executor, as an event loop
// and under simulation.
package seam

import (
	"context"
	"math"
	"time"
)

// Never is the deadline, or the timeout, of something that is not going to happen.
const Never = time.Duration(math.MaxInt64)

// Seams is what is plugged into one executor, and what it offers in return. A nil field means what a plain executor
// does. S is executor.Service, which this package cannot import.
type Seams[S any] struct {
	Host     Host
	Waiter   Waiter
	IO       IO
	Tracer   Tracer
	Observer Observer
	Order    Order

	// KeepPolling replaces adaptive spinning: an executor with nothing to do polls for as long as it says so.
	KeepPolling func(idle time.Duration) bool

	// These are filled in by executor.New, except for Shortcut.Loop.
	Core     Core[S]
	Shortcut Shortcut
}

// A Host provides an executor with time, goroutines and randomness. Any goroutine may call it, and with locks
// held, so it never calls a function it was given before returning.
type Host interface {
	// Now is the time of day, which jumps when the clock is set.
	Now() time.Time
	// Steady is for measuring: the difference of two readings is the time that has passed, also between Hosts.
	Steady() time.Time
	// Skew is how far Now is ahead of Steady. It is zero in production, where one reading holds both clocks.
	Skew() time.Duration
	// Elapsed is the monotonic time since Epoch. Deadlines are kept in this form.
	Elapsed() time.Duration
	Epoch() time.Time
	// AfterFunc calls fn after d, outside any executor, unless stop is called first.
	AfterFunc(d time.Duration, fn func()) (stop func() bool)

	// Start starts a goroutine that runs an executor's callbacks.
	Start(run func())
	// Go starts a goroutine for work that may block until ctx ends. The work calls rejoin before it publishes a
	// result, and a simulation holds it there until its step comes.
	Go(ctx context.Context, work func(rejoin func()))
	// Receive is Go for work that only waits for channels.
	Receive(ctx context.Context, work func(rejoin func()))
	// WithCancel is [context.WithCancelCause].
	WithCancel(ctx context.Context) Cancelable
	// WithTimeout is [context.WithTimeout] on the Host's clock.
	WithTimeout(ctx context.Context, d time.Duration) (context.Context, context.CancelFunc)
	// AfterDone is [context.AfterFunc], except that a simulation makes fn one of its steps.
	AfterDone(ctx context.Context, fn func()) (stop func() bool)

	// Float64 returns a random number in [0, 1).
	Float64() float64
}

// A Cancelable is a context with its [context.CancelCauseFunc].
type Cancelable interface {
	context.Context
	Cancel(cause error)
	// Upstream returns the context to watch, for a caller that hears of Cancel in some other way.
	Upstream() context.Context
}

// A Waiter is where an executor sleeps.
type Waiter interface {
	// Sleep returns after timeout, or Wake, or for no reason. It must not hold a P meanwhile.
	Sleep(timeout time.Duration)
	// Wake ends the current Sleep, or else the next. Any goroutine may call it.
	Wake()
}

// An Observer brackets every callback that an executor runs, and stands in for the chance that real time brings.
type Observer interface {
	Begin()
	End()
	// Flushed follows a turn's flush.
	Flushed()
	// Overran says whether a turn's tasks have used up their budget. It is asked between two, if another phase has work.
	Overran() bool
}
