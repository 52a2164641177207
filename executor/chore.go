package executor

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"

	"github.com/eddy/eddy/internal/core/seam"
	"github.com/eddy/eddy/promise"
)

// A chore is a routine that the library starts on a user's behalf, and that no bound refuses: a connection's, a stop
// hook, an actor's init, or a batcher's flush.
type chore struct {
	routine
	actor func() string // gives the name; or nil
	fn    func(context.Context) error
	done  func(error)
	err   error
}

// newChore returns a chore that runs fn, and then done with its error or its panic.
func (e *Executor) newChore(ctx context.Context, actor func() string, fn func(context.Context) error, done func(error)) *chore {
	c := &chore{actor: actor, fn: fn, done: done}
	c.init(e, ctx, c)
	return c
}

// queue has the chore started before the executor terminates. If it is too late for that, fn is never called.
func (c *chore) queue() {
	if !c.dispatch(seam.Terminated) {
		c.e.Dispatch(func() { c.done(ErrShutdown) })
	}
}

func (*chore) begin() bool            { return true }
func (c *chore) call()                { c.err = c.fn(c.ctx) }
func (c *chore) complete(fault error) { c.done(cmp.Or(fault, c.err)) }

func (c *chore) function() string {
	if c.actor != nil {
		return fmt.Sprintf("of actor %q", c.actor())
	}
	return nameOf(c.fn)
}

func (c *chore) blame(fault *promise.PanicError) {
	if c.actor != nil {
		fault.Actor = cmp.Or(fault.Actor, c.actor())
	}
}

// logFailure logs the error of a chore. A panic has been reported already. Only the lines that name lost state have no limit.
func (e *Executor) logFailure(message string, lost bool, err error, args ...any) {
	_, panicked := err.(*promise.PanicError) //nolint:errorlint // one that is wrapped was another's
	switch args = append(args, "error", err); {
	case panicked:
	case lost:
		e.Logger().Error(message, args...)
	default:
		e.logLimited(slog.LevelError, message, message, args...)
	}
}
