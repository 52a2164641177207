package executor

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/eddy/eddy/internal/core/seam"
	"github.com/eddy/eddy/internal/core/timers"
	"github.com/eddy/eddy/internal/core/trap"
	"github.com/eddy/eddy/promise"
)

// This file is how an actor gets its state, at first and after a failure.
//
// An init that cannot wait is called by the message that finds no state, so that this keeps its place among the
// executor's tasks. If that keeps failing, the actor is busy, and tries once a turn. An init that can wait is a routine.

// maxTriesInPlace is how many calls of init may fail in a row before the actor gives way to other work.
const maxTriesInPlace = 8

// hasState makes the state if need be. A panic in init costs the caller nothing unless it stops the actor. If
// hasState returns false, the actor is busy or will run no more messages.
func (a *Actor[S]) hasState() bool {
	for !a.ready && a.stage == actorAlive && !a.busy() {
		switch {
		case a.onLastTry():
			a.makeState() // whose panic is the caller's
		case a.tries >= maxTriesInPlace:
			a.retryNextTurn()
		default:
			var fault *promise.PanicError
			trap.Run(a.makeState, func(err *promise.PanicError) { fault = err })
			if fault != nil { // a panic: after a Goexit, the caller does this
				a.blame(fault)
				a.core().report(fault)
				a.crash(fault)
			}
		}
	}
	return a.ready
}

func (a *Actor[S]) retryNextTurn() {
	a.occupy(nil, withPause)
	a.e.Dispatch(func() {
		defer func() {
			if !a.ready && a.stage == actorAlive && !a.busy() {
				a.retryNextTurn()
			}
			a.advance()
		}()
		a.vacate()
		trap.Pass(a.makeState, a.crashed)
	})
}

func (a *Actor[S]) makeState() {
	a.tries = min(a.tries, maxTriesInPlace) + 1
	a.state = a.init(a)
	a.ready, a.tries = true, 0
}

// load is makeState for an init that can wait.
func (a *Actor[S]) load() {
	if !a.keeper.mayLoad() {
		return
	}
	a.tries = min(a.tries, maxTriesInPlace) + 1
	interrupted := false
	a.work(withInit, NotStopping, func(ctx context.Context) (err error) {
		if a.core().dropping() {
			return ErrShutdown
		}
		a.state, err = a.keeper.load(ctx, a)
		interrupted = errors.Is(err, context.Canceled) && errors.Is(context.Cause(ctx), errUnwanted)
		return err
	}, func(err error) {
		switch {
		case err == nil:
			a.ready, a.tries = true, 0
		case interrupted && a.unwanted():
		case a.core().dropping():
			a.crash(err)
		default:
			a.core().logFailure("eddy: an actor's init failed", err, "actor", a.name())
			a.crash(err)
		}
	})
}

func (a *Actor[S]) onLastTry() bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	return !a.mayRestartLocked(a.tries + 1)
}

// mayRestartLocked reports whether the actor survives a failure. failedInits counts those in a row, with this one.
func (a *Actor[S]) mayRestartLocked(failedInits uint8) bool {
	if waits := a.init == nil || a.hasChildrenLocked(); waits && a.core().aborting() {
		return false // its restart could keep a closed executor from terminating
	}
	return a.keeper.survives(a, failedInits)
}

// stoppingLocked reports whether Stop was called or a shutdown has begun. Once it is true, it stays so.
func (a *Actor[S]) stoppingLocked() bool { return a.refusal != nil || a.e.State() >= ShuttingDown }

func (a *Actor[S]) stopping() bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.stoppingLocked()
}

// crashed is crash for a fault that goes on to be reported by the executor.
func (a *Actor[S]) crashed(fault *promise.PanicError) {
	a.blame(fault)
	if fault.Value == nil {
		a.core().noteExit(fault.Actor)
	}
	a.crash(fault)
}

// crash restarts or stops the actor after a failure.
func (a *Actor[S]) crash(fault error) {
	var delay time.Duration
	a.mu.Lock()
	a.cancelTimersLocked()
	last := !a.mayRestartLocked(a.tries)
	a.restarts--
	if cfg := a.keeper.config(); last {
		a.stage = actorEnding
		a.refuseLocked(fmt.Errorf("%w: %w", ErrActorStopped, fault))
	} else if cfg.RestartWindow > 0 || cfg.RestartDelay > 0 {
		delay = a.tiesLocked().history.add(cfg, a.core().now())
	}
	a.mu.Unlock()
	a.dropState(StoppedByFailure, fault, func(err error) {
		switch {
		case last && err != nil:
			a.end(errors.Join(fault, err))
		case last:
			a.end(fault)
		case delay == 0 || !a.backOff(delay):
			a.restart()
		}
	})
}

// restart makes the state again. Where it does not, the next message does.
func (a *Actor[S]) restart() {
	if a.held == nil || a.held.tasks.len() == 0 {
		a.keeper.restart(a)
	}
}

// backOff makes the actor busy for delay, and then restarts it. It returns false if the actor is stopping.
func (a *Actor[S]) backOff(delay time.Duration) bool {
	if a.stopping() {
		return false
	}
	timer := a.core().after(delay, func() {})
	forget := a.core().whenDraining(func() { timer.Cancel() })
	if _, err := a.addTimer(new(timerNode), func() (*timers.Timer, error) { return timer, nil }); err != nil {
		timer.Cancel()
	}
	a.occupy(nil, withPause)
	timer.Future().OnComplete(func(struct{}, error) {
		forget()
		a.vacate()
		if !a.stopping() {
			a.restart()
		}
		a.advance()
	})
	return true
}

// A restartHistory holds times of [seam.Host.Elapsed].
type restartHistory struct {
	recent  []time.Duration // the failures within the window, oldest first
	delay   time.Duration   // before the last restart
	resumed time.Duration   // when that was over
}

func (h *restartHistory) within(window, now time.Duration) int {
	old, _ := slices.BinarySearch(h.recent, now-window+1)
	h.recent = h.recent[old:]
	return len(h.recent)
}

// add notes a restart, and returns the wait before it.
func (h *restartHistory) add(cfg ActorConfig, now time.Duration) time.Duration {
	if cfg.RestartWindow > 0 {
		if h.recent = append(h.recent, now); now-h.resumed >= cfg.RestartWindow {
			h.delay = 0
		}
	}
	h.delay = min(max(seam.After(h.delay, h.delay), cfg.RestartDelay), cfg.longestDelay())
	h.resumed = seam.After(now, h.delay)
	return h.delay
}
