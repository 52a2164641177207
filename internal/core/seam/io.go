package seam

import (
	"time"
)

// IO is the part of a turn that makes an executor an event loop. Only the executor's goroutine calls it,
// except that an executor which never started calls Close from wherever it was shut down.
//
// A callback may end the goroutine with runtime.Goexit. Serve or Flush is then called again on the next
// goroutine, and must carry on where it was.
type IO interface {
	// Deadline is the [Host.Elapsed] time by which another turn is needed: zero if at once, or [Never].
	Deadline() time.Duration
	// Poll looks for events without blocking, and reports whether there are any to serve.
	Poll() bool
	// Serve handles the events, and returns how long this turn's tasks may take.
	Serve() (taskBudget time.Duration)
	// Flush sends what the turn wrote.
	Flush()
	// Shutdown announces a later stage than any before. It runs no callback.
	Shutdown(Stage)
	// Close releases the poller, and returns how many channels were cut off at the Aborting stage.
	Close() (aborted int, err error)
}

// Bounds on how long the tasks of one turn take before I/O and timers get their chance. One task always runs.
const (
	MinTaskBudget = 100 * time.Microsecond
	MaxTaskBudget = 2 * time.Millisecond
)

// A Stage is what a shutdown asks of the channels. Stages only advance, and may be skipped.
type Stage uint8

// The stages, in order.
const (
	Serving    Stage = iota
	Draining         // shutdown has begun: stop listening and tell the connections
	Dismissing       // all is quiet: close the connections gracefully
	Aborting         // time is up
)

// Core travels hidden in an executor, for the loop and the group around it. S is executor.Service and P is
// *promise.PanicError.
type Core[S, P any] interface {
	Host() Host
	// Call runs a user's callback on the executor's goroutine, as activity. If it does not return, the fault
	// is reported and then passed to failed.
	Call(fn func(), failed func(P))
	// Touch counts the current turn as activity, which restarts a quiet period.
	Touch()
	// Spent reports, at the end of a callback, that no other is going to run before the executor sleeps. False
	// says nothing. It spares a simulation the steps in which nothing happens.
	Spent() bool
	// Wake makes the executor take another turn. Any goroutine may call it, and the methods below.
	Wake()
	// Hold keeps the executor from closing until Release. It fails once the stage is Aborting.
	Hold() error
	Release()
	// Deadline is [Timers.Deadline] of the executor's timers.
	Deadline() time.Duration
	// Load is the number of tasks waiting or running, plus the number of holds.
	Load() int
	SetParent(S)
}
