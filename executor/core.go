package executor

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"time"

	"github.com/eddy/eddy/internal/core/goroutine"
	"github.com/eddy/eddy/internal/core/seam"
)

// core is the executor as the loop and the group around it see it. [seam.Core] documents the methods.
type core struct{ e *Executor }

func (c core) NoteActivity()                      { c.e.noteActivity() }
func (c core) Local() *goroutine.Local            { return &c.e.local }
func (c core) Dropping() bool                     { return c.e.dropping.Load() }
func (c core) OwesEndings() bool                  { return c.e.begun < c.e.due }
func (c core) RunEndings()                        { c.e.guard(c.e.runOwedEndings) }
func (c core) Unfinished() error                  { return c.e.unfinished() }
func (c core) Wake()                              { c.e.wake() }
func (c core) Call(fn func(), failed func(error)) { c.e.call(fn, failed) }
func (c core) Deadline() time.Duration            { return c.e.timers.Deadline() }

func (c core) Halt() {
	c.e.routines.halted = true
	c.e.abandonFunctions()
}

func (c core) Async(ctx context.Context, fn func(context.Context) error, done func(error)) {
	c.e.newChore(ctx, nil, fn, done).queue()
}

func (c core) WillSleep() bool {
	e := c.e
	return (e.phase == runningTasks || e.phase == checkingShutdown) && e.State() == Running && !e.leftover() && !e.signaled.Load() &&
		e.deadline() > e.seams.Host.Elapsed()
}

func (c core) Holding() seam.Holding {
	e, h := c.e, seam.Holding{Hold: seam.Never}
	var waiting []*routine
	e.mu.Lock()
	for w := range e.account.entries[ownWork].All() {
		if r, ok := w.work.(*routine); ok && !w.idle {
			waiting = append(waiting, r)
		}
	}
	if oldest := e.account.entries[heldWork].Front(); oldest != nil {
		h.Hold = oldest.Value.since
	}
	h.StopHooks = e.hooks.haveStops()
	e.mu.Unlock()
	const searches = 1000 // each may walk a line of all the others
	h.Routines = len(waiting) > 0
	h.Circle = e.State() >= ShuttingDown && slices.ContainsFunc(waiting[:min(len(waiting), searches)], (*routine).waitsForItself)
	return h
}

func (c core) Lost() error {
	c.e.mu.Lock()
	defer c.e.mu.Unlock()
	return errors.Join(c.e.shutdown.losses...)
}

func (c core) AddChannel() error {
	c.e.mu.Lock()
	defer c.e.mu.Unlock()
	if c.e.shutdown.stage >= seam.Aborting {
		return ErrShutdown
	}
	c.e.account.channels++
	return nil
}

func (c core) RemoveChannel() {
	c.e.mu.Lock()
	defer c.e.mu.Unlock()
	c.e.account.channels--
	if c.e.State() == ShuttingDown {
		c.e.signalLocked()
	}
}

func (c core) CountConn(from, to seam.Use) {
	c.e.mu.Lock()
	defer c.e.mu.Unlock()
	a := &c.e.account
	had := a.hasConns()
	a.conns[from]--
	a.conns[to]++
	if had != a.hasConns() {
		c.e.recheckLocked()
	}
}

func (c core) Horizon() time.Duration {
	c.e.mu.Lock()
	defer c.e.mu.Unlock()
	return c.e.shutdown.horizon
}

func (c core) Stage() seam.Stage {
	c.e.mu.Lock()
	defer c.e.mu.Unlock()
	return c.e.shutdown.stage
}

func (c core) Load() int {
	c.e.mu.Lock()
	defer c.e.mu.Unlock()
	ended := c.e.meters.tasks.ended()
	return int(c.e.acceptedLocked()-ended) + c.e.account.channels
}

func (c core) SetParent(parent, member Service) {
	c.e.mu.Lock()
	defer c.e.mu.Unlock()
	c.e.parent, c.e.member = parent, member
}

func (c core) MemberIn(group seam.Clock) seam.Clock {
	c.e.mu.Lock()
	defer c.e.mu.Unlock()
	if group != seam.Clock(c.e.parent) {
		return nil
	}
	return c.e.member
}

func (c core) Log(level slog.Level, kind, message string, args ...any) {
	c.e.logLimited(level, kind, message, args...)
}
