package executor

import (
	"sync/atomic"

	"github.com/eddy/eddy/promise"
)

// This file is how work that is canceled while it waits gives back its place within a bound. What stays in the queue is a
// husk that does nothing.

// A claim is taken once: by the executor as it starts the work, or by whoever withdraws it.
type claim struct{ state atomic.Uint32 }

const (
	claimedToRun = 1 + iota
	claimedToWithdraw
)

func (c *claim) toRun() bool      { return c.state.CompareAndSwap(0, claimedToRun) || !c.withdrawn() }
func (c *claim) toWithdraw() bool { return c.state.CompareAndSwap(0, claimedToWithdraw) }
func (c *claim) withdrawn() bool  { return c.state.Load() == claimedToWithdraw }

// uncount gives back the place of a task that has been withdrawn.
func (e *Executor) uncount() {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.accepted--
}

type withdrawable struct {
	task
	claim claim
}

func (w *withdrawable) Counted() bool { return w.claim.toRun() }

func (w *withdrawable) Run() {
	if !w.claim.withdrawn() {
		w.task.Run()
	}
}

// submitFor submits t, whose result p is.
func submitFor[T any](e *Executor, t task, p *promise.Promise[T]) error {
	if e.cfg.MaxPending == 0 {
		return e.submit(t, func() {})
	}
	w := &withdrawable{task: t}
	err := e.submit(w, func() {})
	if err == nil {
		p.OnCancel(func() {
			if w.claim.toWithdraw() {
				e.uncount()
			}
		})
	}
	return err
}
