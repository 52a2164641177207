package executor

import (
	"time"

	"github.com/eddy/eddy/internal/core/seam"
)

// This file is the task phase of a turn.
//
// The phase runs a round: the tasks that were queued when it began. Those that they queue make up the next round,
// which belongs to the next turn. But while the other phases would find nothing to do they are skipped, and one
// round follows another.

// A round is how far the task phase has come.
type round struct {
	left   int           // tasks, at the front of the batch; a turn that runs out of time leaves some for the next
	stopAt time.Duration // when they have had their budget

	// Reading the clock costs more than a short task, so that is done after 1, 2, 4 and so on of them.
	ran, lookAt int
	later       bool          // it is not the turn's first round
	now         time.Duration // at the last look
	turnAt      time.Duration // when a whole turn is due
	stale       bool          // turnAt may have moved closer
}

// look takes a reading of the clock, and settles when the next is due.
func (r *round) look(now time.Duration) {
	switch {
	case !r.later:
		r.lookAt += min(r.lookAt, firstRoundGap)
	case now-r.now < pollEvery:
		r.lookAt += min(r.lookAt, laterRoundGap)
	default: // a long computation that gives way between its pieces must be seen to do so
		r.ran, r.lookAt = 0, 1
	}
	r.now = now
}

// The most tasks between two looks at the clock: in a turn's first round, and in those that follow it at once.
const (
	firstRoundGap = 64
	laterRoundGap = 16
)

// beginTasks makes a round of all that is queued, unless the last turn left some of its round.
func (e *Executor) beginTasks() {
	r := &e.round
	if r.left == 0 {
		if e.signaled.Load() {
			e.takeIncoming()
		}
		r.left = e.batch.len
	}
	r.stopAt, r.ran, r.lookAt, r.later, r.stale = seam.Never, 0, 1, false, true
	if r.left > 1 {
		r.stopAt = e.seams.Host.Elapsed() + e.budget
	}
}

// takeIncoming moves the shared queue to the end of the batch.
func (e *Executor) takeIncoming() {
	e.mu.Lock()
	e.signaled.Store(false)
	if e.gatherer.Took(e.incoming.len); e.incoming.len > 0 {
		e.noteActivity() // under mu, so that a shutdown sees the tasks in one place or the other
		e.meters.newBatch = true
		e.batch.take(&e.incoming)
	}
	e.mu.Unlock()
}

// runTasks runs rounds until there is none, or it is time for the rest of the turn.
func (e *Executor) runTasks() {
	for r := &e.round; e.batch.len > 0 && !e.mustLeaveShelter(); {
		looked := r.ran == r.lookAt
		if looked {
			e.clock = e.seams.Host.Elapsed()
			r.look(e.clock)
			e.restoreLabel()
		}
		if r.left == 0 {
			if !e.skipToNextRound(looked) {
				return
			}
		} else if looked && r.now >= r.stopAt || e.seams.Observer != nil && e.overran() {
			return
		}
		r.left--
		r.ran++
		t := e.batch.pop()
		if wrapper, ok := t.(*timedTask); ok {
			var waited time.Duration
			t, waited = wrapper.unwrap(e.seams.Host.Elapsed())
			e.meters.waited(waited)
		}
		if end, ok := t.(ending); ok {
			e.endings.push(end.task)
		} else {
			e.run(t)
		}
	}
}

// overran asks a simulation, whose clock stands still in a task, whether the budget is spent.
func (e *Executor) overran() bool {
	return e.round.ran > 0 && (e.endings.len > 0 || e.passed(e.deadline())) && e.seams.Observer.Overran()
}

// skipToNextRound begins another round, if nothing else is due. The start of a shutdown is a signal like any other.
func (e *Executor) skipToNextRound(looked bool) bool {
	r := &e.round
	if e.endings.len > 0 || e.signaled.Load() || e.seams.Tracer != nil { // a simulation's clock can jump at any step
		return false
	}
	if r.stale {
		if r.turnAt, r.stale = min(e.deadline(), e.pollAt), false; !looked && r.turnAt != seam.Never {
			r.now = e.seams.Host.Elapsed() // a timer that has just been set may be due already
		}
	}
	if r.now >= r.turnAt {
		return false
	}
	if !r.later { // the first round's gap between looks may be too wide for those that follow
		r.ran, r.lookAt = 0, 1
	}
	r.left, r.stopAt, r.later = e.batch.len, r.now+e.budget, true
	return true
}

// runNext puts t at the front of the current round. Only the executor's callbacks may call it.
func (e *Executor) runNext(t task) {
	if e.State() == Terminated {
		e.dispatch(t)
		return
	}
	e.batch.pushFront(t)
	if e.round.left++; e.round.stopAt == seam.Never {
		e.round.stopAt = e.seams.Host.Elapsed() + e.budget
	}
}
