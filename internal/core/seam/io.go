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
	// Shutdown announces Draining, Dismissing, ClosingChannels and Aborting, each at most once. It runs no callback.
	Shutdown(Stage)
	// Describe returns up to limit lines on the connections that are busy, and one for the rest.
	Describe(limit int) []string
	// Close releases the poller, and returns how many channels the shutdown had to abort.
	Close() (aborted int, err error)
}

// Bounds on how long the tasks of one turn take before I/O and timers get their chance. One task always runs.
const (
	MinTaskBudget = 100 * time.Microsecond
	MaxTaskBudget = 2 * time.Millisecond
)
