package executor

import (
	"cmp"
	"context"

	"github.com/eddy/eddy/internal/core/trap"
	"github.com/eddy/eddy/promise"
)

// A chore is a routine that the library starts on a user's behalf, and that must not be refused: an actor's init or
// stop, or a batcher's flush.
type chore struct {
	served
	actor func() string // gives the name; or nil
}

// newChore returns a chore that runs fn, and then done with its error or its panic.
func (e *Executor) newChore(actor func() string, fn func(context.Context) error, done func(error)) *chore {
	c := &chore{served{fn: fn, done: done}, actor}
	c.init(e, context.Background(), c)
	return c
}

func (c *chore) queue() {
	c.e.Dispatch(func() {
		if c.e.State() < Terminated {
			c.start()
			return
		}
		// Nothing could resume a routine any more, so it runs as a listener does, and its waits fail.
		ctx, cancel := context.WithCancelCause(context.Background())
		cancel(ErrShutdown)
		trap.Pass(func() { c.err = c.fn(ctx) }, func(fault *promise.PanicError) {
			c.blame(fault)
			c.complete(fault)
		})
		c.complete(nil)
	})
}

func (c *chore) blame(fault *promise.PanicError) {
	if c.actor != nil {
		fault.Actor = cmp.Or(fault.Actor, c.actor())
	}
}

// logFailure logs the error of a chore. A panic has been reported already.
func (e *Executor) logFailure(message string, err error, args ...any) {
	if _, panicked := err.(*promise.PanicError); !panicked { //nolint:errorlint // one that is wrapped was another's
		e.Logger().Error(message, append(args, "error", err)...)
	}
}
