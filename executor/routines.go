package executor

import (
	"slices"
	"sync/atomic"

	"github.com/eddy/eddy/internal/core/goroutine"
)

// routines is what an executor knows of its routines.
type routines struct {
	count    atomic.Int64 // that have started and not ended
	aborting atomic.Bool  // a shutdown has given up on them

	// Only the executor's goroutine uses these.
	hurried   bool   // they have been told of aborting
	unmark    func() // the thread; nil until the goroutine has started a routine
	lastWatch *watch // or nil
	stacks    stacks
	probe     *stackOfWait // is set while a dump resumes a routine only to learn its stack
	halted    bool         // see [seam.Core.Halt]
}

func (rs *routines) leaveThread() {
	if rs.unmark != nil {
		rs.unmark()
		rs.unmark = nil
	}
}

func (e *Executor) addRoutine() {
	rs := &e.routines
	if rs.unmark == nil && !e.cfg.Unlocked {
		rs.unmark = goroutine.EnterThread(&e.local)
	}
	rs.count.Add(1)
}

// hurryRoutines wakes those that a shutdown has given up on. None is suspended again, so once is enough.
func (e *Executor) hurryRoutines() {
	e.routines.hurried = true
	e.mu.Lock()
	own := slices.Collect(e.account.entries[ownWork].All())
	e.mu.Unlock()
	e.giveUpOn(own)
}

// unwindIfHalted ends them all at once, for an executor that will take no more turns.
func (e *Executor) unwindIfHalted() {
	if e.routines.halted {
		e.routines.aborting.Store(true)
		e.hurryRoutines()
	}
}
