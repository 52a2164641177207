package executor

import (
	"sync/atomic"

	"github.com/eddy/eddy/internal/core/goroutine"
	"github.com/eddy/eddy/internal/core/list"
)

// routines is what an executor knows of its routines.
type routines struct {
	count    atomic.Int64 // that have started and not ended
	holding  atomic.Bool  // busy was above zero at the end of the last turn
	aborting atomic.Bool  // a shutdown has given up on them

	// Only the executor's goroutine uses these.
	live   list.List[*routine]
	busy   int    // how many are not idle
	unmark func() // the thread; nil until the goroutine has started a routine
	halted bool   // see [seam.Core.Halt]
}

func (rs *routines) leaveThread() {
	if rs.unmark != nil {
		rs.unmark()
		rs.unmark = nil
	}
}

func (e *Executor) addRoutine(r *routine) {
	rs := &e.routines
	if rs.unmark == nil && !e.cfg.Unlocked {
		rs.unmark = goroutine.EnterThread(&e.local)
	}
	r.creator = e.number.Load()
	rs.live.Push(&r.node)
	rs.busy++
	rs.count.Add(1)
}

func (e *Executor) removeRoutine(r *routine) {
	rs := &e.routines
	rs.live.Remove(&r.node)
	rs.busy--
	rs.count.Add(-1)
}

// checkRoutines ends a turn. It tells coordinators whether routines hold the shutdown, and wakes those that it has
// given up on. None of those is suspended again, so they all end in their next step.
func (e *Executor) checkRoutines() {
	rs := &e.routines
	if holding := rs.busy > 0 || e.unsavedActors > 0; holding != rs.holding.Load() {
		rs.holding.Store(holding)
	}
	if rs.live.Front() != nil && rs.aborting.Load() {
		for r := range rs.live.All() {
			r.Wake()
		}
	}
}

// unwindIfHalted ends them all at once, for an executor that will take no more turns.
func (e *Executor) unwindIfHalted() {
	if !e.routines.halted {
		return
	}
	e.routines.aborting.Store(true)
	for node := e.routines.live.Front(); node != nil; node = e.routines.live.Front() {
		node.Value.resume()
	}
}
