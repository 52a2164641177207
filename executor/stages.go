package executor

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/eddy/eddy/internal/core/list"
	"github.com/eddy/eddy/internal/core/seam"
)

// This file owns the shutdown. Its stages are:
//
//	Draining         at the call: hooks are queued, repeating timers end, and everything else works on
//	                 once all is quiet but for transfers: the hooks of OnQuiet are queued, and the wait begins again
//	                 once it is quiet again, or halfway to the timeout: actors that have stop hooks are wound down
//	ClosingIdle      once all is quiet but for transfers to slow peers: the connections that are at rest are closed
//	ClosingChannels  once all is quiet: the channels that are left are closed gracefully
//	Aborting         at the timeout: holds are given up, the channels that are left are aborted, and waits fail
//	Closed           once no channel is left: work is refused, and timers and Go functions fail
//	Finishing        straight after: the accepted tasks run, routines and busy actors finish, and a few rounds of listeners
//	Terminated       after those: the poller is closed, and the report is published
//
// nextStageLocked says when a stage comes, and enterLocked what it does. A group plugs in by giving its members one
// coordinator, which takes them through the stages together. A loop plugs in through [seam.IO.Shutdown], which tells
// it of the first four; loop/shutdown.go has what its channels then do.
//
// Locks are taken in this order, and no user's code runs under any of them:
//
//  1. a group's, a directory's, an actor's or a dial's
//  2. a coordinator's
//  3. a channel's, and then its transport's
//  4. a timer queue's
//  5. a future's; a derived future's before its input's
//  6. an executor's; several in the order of their ranks
//  7. a poller's, or a simulation's

// shutdown is how far an executor's shutdown has come. The executor's mu guards it.
type shutdown struct {
	stage          seam.Stage
	ioStage        seam.Stage // the last stage that concerns channels
	hooks          []task
	quietHooks     []task
	windDowns      list.List[func()] // see wards.go
	finals         list.List[func()]
	losses         losses
	contexts       list.List[context.CancelCauseFunc] // of UntilShutdown
	coordinators   []*coordinator                     // one for each set of executors that it was shut down with; only appended to
	channels       int                                // the executor stays open while it has any
	transfers      int                                // of those, how many are in the middle of sending
	lastActive     time.Time                          // kept only while ShuttingDown
	report         Report
	abandoned      map[string]int // what the report counts, by its description
	stopStuckWatch func() bool    // or nil
}

// A status is what a coordinator finds when it looks at all its members at one instant.
type status struct {
	quiet    bool // the quiet period has passed with no transfer under way, now or earlier
	waiting  bool // it has passed, but there are transfers
	idle     bool // no member has anything queued, running or due
	channels int
	timedOut bool
}

// nextStageLocked returns the stage that e is due for, which may be the one that it is in.
func (e *Executor) nextStageLocked(all status) seam.Stage {
	s := &e.shutdown
	switch {
	case s.stage >= seam.Closed:
	case all.quiet && all.idle && all.channels == 0:
		return seam.Closed
	case all.timedOut && s.stage < seam.Aborting:
		s.report.TimedOut = (!all.quiet || !e.idleLocked()) && !e.dropping.Load()
		return seam.Aborting
	case all.timedOut && s.channels == 0: // every OnClose comes before Closed
		return seam.Closed
	case all.quiet:
		return seam.ClosingChannels
	case all.waiting:
		return seam.ClosingIdle
	}
	return s.stage
}

// enterLocked moves e on to stage, unless it is there or beyond. It returns the rest of the stage's work, or nil. The
// caller does that once it holds no executor's lock, since the executor's own goroutine may be in a long task.
func (e *Executor) enterLocked(stage seam.Stage) (rest func()) {
	s := &e.shutdown
	if stage <= s.stage {
		return nil
	}
	switch s.stage = stage; stage {
	case seam.Draining:
		e.state.Store(int32(ShuttingDown))
		e.announceLocked(stage)
		e.queueHooksLocked(&s.hooks)
		contexts := slices.Collect(s.contexts.Drain())
		return func() {
			for _, cancel := range contexts {
				cancel(ErrShutdown)
			}
			e.timers.Fail(ErrShutdown, true)
		}
	case seam.ClosingIdle, seam.ClosingChannels:
		e.announceLocked(stage)
	case seam.Aborting:
		e.abandonHoldsLocked()
		e.routines.aborting.Store(true)
		e.watchForStuckLocked()
		e.queueHooksLocked(&s.quietHooks)
		e.queueWindDownsLocked()
		e.announceLocked(stage)
	case seam.Closed:
		e.abandonHoldsLocked()
		e.routines.aborting.Store(true)
		e.state.Store(int32(Closed))
		return func() {
			e.timers.Fail(ErrShutdown, false)
			e.abandonFunctions()
			e.enter(seam.Finishing)
		}
	case seam.Finishing:
		if e.signalLocked(); !e.started {
			return e.terminate
		}
	case seam.Terminated:
		e.state.Store(int32(Terminated))
		if s.stopStuckWatch != nil {
			s.stopStuckWatch()
		}
	}
	return nil
}

// queueHooksLocked empties a list of hooks into the queue, and reports whether there were any.
func (e *Executor) queueHooksLocked(hooks *[]task) bool {
	queued := *hooks
	*hooks = nil
	for _, hook := range queued {
		e.pushLocked(hook)
	}
	return len(queued) > 0
}

func (e *Executor) enter(stage seam.Stage) {
	e.mu.Lock()
	rest := e.enterLocked(stage)
	e.mu.Unlock()
	if rest != nil {
		rest()
	}
}

// announceLocked has the I/O layer told of stage at the end of the next turn.
func (e *Executor) announceLocked(stage seam.Stage) {
	if e.shutdown.ioStage = stage; e.started {
		e.signalLocked()
	}
}

// idleLocked reports whether e has nothing queued, running or due, and nothing holds it.
func (e *Executor) idleLocked() bool {
	if e.State() == Terminated {
		return true
	}
	// Timers come before working: a turn sets working, and then takes the due timers from the heap.
	if e.timers.Deadline() <= e.seams.Host.Elapsed() {
		e.signalLocked() // so that a turn follows, and another check, even if the timer is canceled
		return false
	}
	// And working comes before routines: a turn says whether they hold the shutdown, and then clears working.
	return e.incoming.len == 0 && !e.working.Load() && !e.routines.holding.Load() &&
		e.functions.Front() == nil && e.holds.Front() == nil
}

// maxLastBatches bounds the Finishing stage. The first batch holds the last of the accepted tasks. The others are
// for their listeners, and theirs, which had better run on the executor but must not hold it open.
const maxLastBatches = 8

// checkShutdown ends a turn, and returns the phase that follows.
//
// A coordinator looks at working after it has set the state; this looks at the state after it has cleared working.
// So a coordinator that found the executor busy always checks again.
func (e *Executor) checkShutdown() phase {
	e.checkRoutines()
	if e.active {
		if e.State() >= ShuttingDown {
			e.mu.Lock()
			e.shutdown.lastActive = e.seams.Host.Steady()
			e.mu.Unlock()
		}
		e.active = e.leftover()
		e.working.Store(e.active)
	}
	if e.State() < ShuttingDown {
		return waiting
	}
	e.checkCoordinators()

	e.mu.Lock()
	stage, ioStage, queued := e.shutdown.stage, e.shutdown.ioStage, e.incoming.len
	e.mu.Unlock()
	if ioStage > e.ioStage && e.seams.IO != nil {
		e.ioStage = ioStage
		e.seams.IO.Shutdown(ioStage)
	}
	if stage == seam.Finishing && !e.leftover() && e.routines.live.Front() == nil && e.heldActors == 0 {
		if e.lastBatches++; queued == 0 || e.lastBatches > maxLastBatches {
			return finished
		}
	}
	return waiting
}

func (e *Executor) checkCoordinators() {
	e.mu.Lock()
	coordinators := e.shutdown.coordinators
	e.mu.Unlock()
	for _, c := range coordinators {
		c.checkFor(e)
	}
}

// terminate is the last thing that the goroutine does, if there ever was one.
func (e *Executor) terminate() {
	var aborted int
	var err error
	if io := e.seams.IO; io != nil {
		aborted, err = io.Close()
	}
	e.alarm.Close()
	_, canceled := e.timers.Counts()
	e.meters.stop(e.seams.Host.Elapsed())
	if e.unsavedActors > 0 {
		e.noteLoss(fmt.Errorf("executor: the stop hooks of %d actors have not run: %w", e.unsavedActors, ErrShutdown))
	}

	e.mu.Lock()
	report, outOfTime, abandoned := e.shutdown.report, e.shutdown.ioStage == seam.Aborting, e.shutdown.abandoned
	e.enterLocked(seam.Terminated)
	finals, err := slices.Collect(e.shutdown.finals.Drain()), e.shutdown.losses.joinTo(err)
	e.mu.Unlock()
	for _, final := range finals {
		final()
	}
	report.AbortedChannels, report.CanceledTimers, report.Dropped = aborted, canceled, int(e.meters.dropped.Load())
	report.TimedOut = report.TimedOut || outOfTime && aborted > 0 && !e.dropping.Load()
	if report.TimedOut {
		e.logTimeout(report, abandoned)
	}
	e.terminated.Complete(report, err)

	e.orphanListeners()
	e.checkCoordinators() // others may have been waiting for this one to be quiet
}
