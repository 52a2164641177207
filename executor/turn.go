package executor

import (
	"time"

	"github.com/eddy/eddy/internal/core/seam"
)

// A phase is a part of a turn. One that runs callbacks can be entered again after a runtime.Goexit, and carries
// on where it was.
type phase int

const (
	waiting phase = iota
	servingIO
	runningTimers
	runningTasks
	endingTurn
	flushing
	checkingShutdown
	finished
)

// takeTurns is the executor's life. Each phase ends by fixing what the next may run, so none can be kept going
// by the work it makes.
func (e *Executor) takeTurns() {
	io := e.seams.IO
	for {
		switch e.phase {
		case waiting:
			e.showLife()
			e.restoreLabel()
			if e.routines.stacks.due.Load() {
				e.trimStacks()
			}
			e.wait()
			e.setAsideTimers()
			e.phase = servingIO
		case servingIO:
			if io != nil {
				e.budget = io.Serve()
			}
			e.phase = runningTimers
		case runningTimers:
			e.timers.RunDue()
			e.beginTasks()
			e.phase = runningTasks
		case runningTasks:
			if e.batch.len > 0 {
				e.guard(e.runTasks)
			}
			if e.mustLeaveShelter() {
				return
			}
			e.due, e.begun = e.endings.len, 0
			e.phase = endingTurn
		case endingTurn:
			if e.due > 0 {
				e.guard(e.runEndings)
			}
			e.phase = flushing
		case flushing:
			if io != nil {
				io.Flush()
			}
			e.phase = checkingShutdown
			if e.seams.Observer != nil && io != nil {
				e.seams.Observer.Flushed()
			}
		case checkingShutdown:
			e.phase = e.checkShutdown()
		case finished:
			return
		}
	}
}

func (e *Executor) setAsideTimers() {
	deadline := e.timers.Deadline()
	if deadline == seam.Never {
		return
	}
	if now := e.seams.Host.Elapsed(); deadline <= now {
		e.timers.SetAside(now)
	}
}

const (
	// minEndings is how many AfterTurn tasks a turn runs however long they take, so that a slow one, or a thread that
	// lost its CPU, does not part the others from their turn's flush.
	minEndings = 64
	// endingsPerLook is how many of the further ones run between two readings of the clock.
	endingsPerLook = 8
)

// runEndings runs the AfterTurn tasks that are due. Those beyond minEndings get a budget, and what is left when that
// is spent comes first at the end of the next turn.
func (e *Executor) runEndings() {
	for e.begun < e.due {
		switch {
		case e.begun == minEndings:
			e.endingsStopAt = e.seams.Host.Elapsed() + seam.MaxTaskBudget
		case e.begun > minEndings && e.begun%endingsPerLook == 0 && e.seams.Host.Elapsed() >= e.endingsStopAt:
			return
		}
		e.begun++
		e.run(e.endings.pop())
	}
}

// runOwedEndings runs those that are due, whatever that takes.
func (e *Executor) runOwedEndings() {
	for e.begun < e.due {
		e.begun++
		e.run(e.endings.pop())
	}
}

// noteActivity counts this turn as activity.
func (e *Executor) noteActivity() {
	if !e.active {
		e.active = true
		e.noteWorking()
	}
}

// noteWorking keeps a shutdown from finding the executor idle until this turn has ended.
func (e *Executor) noteWorking() {
	if !e.working.Load() {
		e.working.Store(true)
	}
}

// leftover reports whether the last turn left tasks for the next.
func (e *Executor) leftover() bool { return e.batch.len > 0 || e.endings.len > 0 }

// deadline returns the time by which another turn is needed even if no task arrives.
func (e *Executor) deadline() time.Duration {
	if io := e.seams.IO; io != nil {
		return min(e.timers.Deadline(), io.Deadline())
	}
	return e.timers.Deadline()
}
