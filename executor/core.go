package executor

import (
	"time"

	"github.com/eddy/eddy/internal/core/seam"
	"github.com/eddy/eddy/promise"
)

// core is the executor as the loop and the group around it see it. [seam.Core] documents the methods.
type core struct{ e *Executor }

func (c core) Host() seam.Host { return c.e.seams.Host }
func (c core) Touch()          { c.e.touch() }
func (c core) Wake()           { c.e.wake() }

func (c core) Call(fn func(), failed func(*promise.PanicError)) { c.e.call(fn, failed) }

func (c core) Deadline() time.Duration { return c.e.timers.Deadline() }

func (c core) Spent() bool {
	e := c.e
	return e.phase == runningTasks && e.State() == Running && !e.leftover() && !e.signaled.Load() &&
		e.deadline() > e.seams.Host.Elapsed()
}

func (c core) Hold() error {
	c.e.mu.Lock()
	defer c.e.mu.Unlock()
	if c.e.State() >= Closed || c.e.shutdown.stage == seam.Aborting {
		return ErrShutdown
	}
	c.e.shutdown.holds++
	return nil
}

func (c core) Release() {
	c.e.mu.Lock()
	defer c.e.mu.Unlock()
	c.e.shutdown.holds--
	if c.e.State() == ShuttingDown {
		c.e.signal()
	}
}

func (c core) Load() int {
	c.e.mu.Lock()
	defer c.e.mu.Unlock()
	return int(c.e.accepted-c.e.meters.tasks.ended()) + c.e.shutdown.holds
}

func (c core) SetParent(parent Service) {
	c.e.mu.Lock()
	defer c.e.mu.Unlock()
	c.e.parent = parent
}
