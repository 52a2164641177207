package executor

import (
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/eddy/eddy/internal/core/seam"
)

// This file owns the shutdown. Its stages are:
//
//	Draining         at the call: hooks run, repeating timers end, and everything else works on
//	EndingPauses     once all is quiet: the pauses that are due too late fail
//	Stopping         once it is quiet again, or halfway to the timeout: the stop hooks run, a step at a time
//	ClosingChannels  once it is quiet again: the channels are closed gracefully, and dials fail
//	Aborting         at the timeout: holds are given up, busy channels are aborted, and waits fail
//	Closed           once no channel is left: work is refused, and timers and Go functions fail
//	Finishing        straight after: the accepted tasks run, routines and stop hooks finish, and a few rounds of listeners
//	Terminated       after those: the poller is closed, and the report is published
//
// A stop hook that is added after Stopping, or has not had its turn by Aborting, still gets its step. Halfway to the
// timeout, whatever the stage, the I/O layer is told of Dismissing, and closes each accepted connection once it is idle.
//
// nextStageLocked says when a stage comes, and enterLocked what it does. A group plugs in by giving its members one
// coordinator, which takes them through the stages together. A loop plugs in through [seam.IO.Shutdown], which tells
// it of those that concern channels; loop/shutdown.go has what its channels then do.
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
	stage        seam.Stage
	ioStage      seam.Stage     // the last stage that concerns channels
	graceful     bool           // the first call had a timeout above zero
	recheck      bool           // a step of stop hooks may be due, though the executor is not idle
	horizon      time.Duration  // a pause that is due by then is waited for
	halfway      time.Duration  // to the timeout, if there is one
	coordinators []*coordinator // one for each set of executors that it was shut down with; only appended to
	lastActive   time.Time      // kept only while ShuttingDown

	report         Report
	keptByOthers   bool // it was idle at the timeout, and another was not
	cut            census
	cutting        *census // stands for cut while functions have left the account and are not in it yet; or nil
	losses         []error // of stop hooks and flushes; no more than maxNamed
	moreLosses     int
	lostMessages   int         // to actors
	stopStuckWatch func() bool // or nil
	stopSlowWatch  func() bool // or nil
}

// A status is what a coordinator finds when it looks at all its members at one instant.
type status struct {
	quiet    bool // the quiet period has passed, now or earlier
	paused   bool // it has passed, but there are pauses to end
	stopping bool // stop hooks have begun, and the members have not been idle with none left since
	idle     bool // no member has anything queued, running or due
	channels int
	dismiss  bool // it is time to drain the accepted connections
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
		idle := e.idleLocked()
		s.report.TimedOut = (!all.quiet || !idle) && !e.dropping.Load()
		s.keptByOthers = s.report.TimedOut && idle && !all.idle
		return seam.Aborting
	case all.timedOut && e.account.channels == 0: // every OnClose comes before Closed
		return seam.Closed
	case all.quiet:
		return seam.ClosingChannels
	case all.stopping:
		return seam.Stopping
	case all.paused:
		return seam.EndingPauses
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
	s.stage = stage
	switch stage {
	case seam.Draining:
		e.state.Store(int32(ShuttingDown))
		e.announceLocked(stage)
		inline := e.fireLocked(stage)
		return e.coverLocked(func() {
			for _, hook := range inline {
				hook.Run()
			}
			e.timers.Fail(ErrShutdown, false)
		})
	case seam.EndingPauses:
		pauses := slices.Collect(e.account.entries[timedWork].All())
		for _, w := range pauses {
			e.noteCutLocked(w, w.work.describe())
			s.report.CanceledTimers++
			e.account.setIdle(w, false) // until it has failed, and its listeners are queued
		}
		return func() {
			for _, w := range pauses {
				w.work.giveUp()
			}
		}
	case seam.ClosingChannels:
		e.announceLocked(stage)
	case seam.Aborting:
		e.cutLocked(heldWork) // before anything is cut short, since that would release some
		e.routines.aborting.Store(true)
		e.watchForStuckLocked()
		e.stopAloneLocked()
		e.announceLocked(stage)
	case seam.Closed:
		e.cutLocked(heldWork)
		e.cutLocked(timedWork)
		e.routines.aborting.Store(true)
		e.state.Store(int32(Closed))
		return func() {
			e.timers.Fail(ErrShutdown, true)
			e.abandonFunctions()
			e.enter(seam.Finishing)
		}
	case seam.Finishing:
		e.signalLocked()
		if !e.started {
			return e.terminate
		}
	case seam.Terminated:
		e.state.Store(int32(Terminated))
		if s.stopStuckWatch != nil {
			s.stopStuckWatch()
		}
		if s.stopSlowWatch != nil {
			s.stopSlowWatch()
		}
	}
	return nil
}

// coverLocked keeps the executor from seeming quiet to another call until rest has been done. A check must follow.
func (e *Executor) coverLocked(rest func()) func() {
	w := &workEntry{work: unnamed}
	e.account.add(w, 0)
	return func() {
		rest()
		e.mu.Lock()
		defer e.mu.Unlock()
		e.account.remove(w)
		if len(e.shutdown.coordinators) > 1 {
			e.recheckLocked()
		}
	}
}

// recheckLocked has the coordinators look at all their members after the next turn.
func (e *Executor) recheckLocked() {
	e.shutdown.recheck = true
	e.signalLocked()
}

// stopAloneLocked begins the next step of stop hooks, if one is due, for an executor that waits for no other any more.
func (e *Executor) stopAloneLocked() bool {
	e.hooks.recall()
	due := e.account.counts[stopWork] == 0 && e.hooks.haveStops()
	if due {
		beginStepLocked([]*Executor{e}, false, false)
	}
	return due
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
	e.shutdown.ioStage = stage
	if e.started {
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
	return e.incoming.len == 0 && (!e.working.Load() || e.aside.Load()) && e.account.holding == 0 && e.account.conns[seam.Busy] == 0
}

// maxLastBatches bounds the Finishing stage. The first batch holds the last of the accepted tasks. The others are
// for their listeners, and theirs, which had better run on the executor but must not hold it open.
const maxLastBatches = 8

// checkShutdown ends a turn, and returns the phase that follows.
//
// A coordinator looks at working after it has set the state; this looks at the state after it has cleared working.
// So a coordinator that found the executor busy always checks again.
func (e *Executor) checkShutdown() phase {
	if !e.routines.hurried && e.routines.aborting.Load() {
		e.hurryRoutines()
	}
	if e.active && e.State() >= ShuttingDown {
		e.mu.Lock()
		e.shutdown.lastActive = e.seams.Host.Steady()
		e.mu.Unlock()
	}
	if e.working.Load() {
		e.active = e.leftover()
		e.working.Store(e.active)
	}
	if e.State() < ShuttingDown {
		return waiting
	}
	e.checkCoordinators()

	e.mu.Lock()
	ioStage, over := e.shutdown.ioStage, e.shutdown.stage >= seam.Aborting && e.finishLocked()
	e.mu.Unlock()
	if ioStage > e.ioStage && e.seams.IO != nil {
		e.ioStage = ioStage
		e.seams.IO.Shutdown(ioStage)
	}
	if over {
		return finished
	}
	return waiting
}

// finishLocked ends a turn from Aborting on, and reports whether it was the last.
func (e *Executor) finishLocked() (over bool) {
	if e.shutdown.stage == seam.Finishing && !e.leftover() && e.account.counts[ownWork] == 0 {
		e.lastBatches++
		over = e.incoming.len == 0 || e.lastBatches > maxLastBatches
	}
	if over {
		e.cutLocked(stopWork)
	}
	if e.stopAloneLocked() {
		e.lastBatches = 0
		return false
	}
	return over
}

func (e *Executor) checkCoordinators() {
	e.mu.Lock()
	coordinators, recheck := e.shutdown.coordinators, e.shutdown.recheck
	e.shutdown.recheck = false
	e.mu.Unlock()
	for _, c := range coordinators {
		c.checkFor(e, recheck)
	}
}

// terminate is the last thing that the goroutine does, if there ever was one.
func (e *Executor) terminate() {
	var aborted int
	var closeErr error
	if io := e.seams.IO; io != nil {
		aborted, closeErr = io.Close()
	}
	e.alarm.Close()
	_, canceled := e.timers.Counts()
	e.meters.stop(e.seams.Host.Elapsed())
	e.stalls.end()

	e.mu.Lock()
	report := e.shutdown.report
	report.AbortedChannels, report.Dropped = aborted, int(e.meters.dropped.Load())
	left := int(max(e.queued.Load(), 0))
	report.CanceledTimers += canceled
	report.TimedOut = report.TimedOut || e.shutdown.ioStage == seam.Aborting && aborted > 0 && !e.dropping.Load()
	cut, err := e.outcomeLocked(report, e.shutdown.cut, left)
	report.Dropped += left + e.shutdown.lostMessages
	e.shutdown.report = report
	e.enterLocked(seam.Terminated)
	finals := e.fireLocked(seam.Terminated)
	e.mu.Unlock()
	for _, hook := range finals {
		hook.Run()
	}
	if report.TimedOut && len(cut) > 0 {
		e.Logger().Warn("eddy: the shutdown timed out", "holding", strings.Join(cut, "; "))
	}
	e.endLog()
	e.terminated.Complete(report, errors.Join(err, closeErr))

	e.orphanListeners()
	e.checkCoordinators() // others may have been waiting for this one to be quiet
}
