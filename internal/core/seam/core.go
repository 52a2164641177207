package seam

import (
	"context"
	"log/slog"
	"time"

	"github.com/eddy/eddy/internal/core/goroutine"
)

// Core is the executor as the loop, the group and the simulation around it see it. S is executor.Service.
type Core[S any] interface {
	// Call runs a user's callback on the executor's goroutine, as activity. If the callback does not return, the
	// *promise.PanicError is reported and then passed to failed.
	Call(fn func(), failed func(error))
	// Log is for lines that a peer can cause. Those of one kind are limited. Any goroutine may call it.
	Log(level slog.Level, kind, message string, args ...any)
	// NoteActivity counts the current turn as activity, which restarts a quiet period.
	NoteActivity()
	// WillSleep reports, after a callback or a flush, that no callback is going to run before the executor sleeps. False
	// says nothing. It spares a simulation the steps in which nothing happens.
	WillSleep() bool

	// OwesEndings reports, during [IO.Flush], whether AfterTurn tasks of this turn have yet to run: a backlog, or those of
	// the callbacks that Flush has made. No byte may be sent before RunEndings has run them.
	OwesEndings() bool
	RunEndings()
	// CountConn tells a shutdown that one connection's use has changed.
	CountConn(from, to Use)
	// Horizon is the [Host.Elapsed] time of a shutdown's timeout, or of what stands for it; or [Never].
	Horizon() time.Duration
	// Dropping reports whether ShutdownNow has been called.
	Dropping() bool
	// Async starts a routine as executor.Async does, but for a channel: no bound on tasks refuses it.
	Async(ctx context.Context, fn func(context.Context) error, done func(error))
	// Halt is for a simulation that is about to end the executor's goroutine for good, with runtime.Goexit. It cancels
	// the functions of executor.Go, and no fault is reported from then on.
	Halt()
	// Local returns what the executor's goroutine knows itself by.
	Local() *goroutine.Local

	// Wake makes the executor take another turn. Any goroutine may call it, and the methods below.
	Wake()
	// AddChannel keeps the executor from closing until RemoveChannel. It fails from the Aborting stage on.
	AddChannel() error
	RemoveChannel()
	Stage() Stage
	// Unfinished returns the error that a graceful shutdown would have if it gave up now, or nil.
	Unfinished() error
	// Holding says what a shutdown is waiting for, and Lost returns the errors of its stop hooks.
	Holding() Holding
	Lost() error
	// Deadline is the [Host.Elapsed] time of the executor's earliest timer, or [Never].
	Deadline() time.Duration
	// Load is the number of tasks that are waiting or running, plus the number of channels.
	Load() int
	// SetParent notes that the executor is in the group parent, as member or inside it.
	SetParent(parent, member S)
	// MemberIn returns that member if group is that parent, and otherwise nil.
	MemberIn(group Clock) Clock
}

// Holding is what keeps an executor from closing.
type Holding struct {
	Routines  bool          // some wait, and are not idle
	Circle    bool          // one of those waits for itself, by way of others
	Hold      time.Duration // the [Host.Elapsed] time at which the oldest was taken, or [Never]
	StopHooks bool          // some have yet to begin
}

// A Clock is a scheduled.Scheduler, as far as this package can name one.
type Clock interface{ Now() time.Time }

// A Stage is a step of a shutdown. Stages only advance. executor/stages.go says when each comes, and what it does.
type Stage uint8

// The stages, in order.
const (
	Serving Stage = iota
	Draining
	Dismissing // only the I/O layer is ever in it
	EndingPauses
	Stopping
	ClosingChannels
	Aborting
	Closed
	Finishing
	Terminated
)

// A Use is what a connection means to a shutdown.
type Use uint8

// The uses.
const (
	Uncounted Use = iota // It is closed once all is quiet.
	Idle                 // Likewise, but it was accepted, and so is drained halfway to the timeout.
	Expected             // A request may be on its way. All is not quiet, but nothing is cut if the timeout comes.
	Busy                 // All is not quiet.
	Uses
)
