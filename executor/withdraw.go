package executor

import (
	"sync/atomic"

	"github.com/eddy/eddy/internal/core/waits"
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

// A bounded is a task of an executor that has MaxPending.
type bounded struct {
	task
	e     *Executor
	claim claim
}

func (b *bounded) Counted() bool                   { return b.claim.toRun() }
func (*bounded) WaitsFor(*waits.Search) waits.Node { return nil }

func (b *bounded) Run() {
	if !b.claim.withdrawn() {
		b.task.Run()
	}
}

func (b *bounded) Withdraw() {
	if b.claim.toWithdraw() {
		b.e.uncount()
	}
}
