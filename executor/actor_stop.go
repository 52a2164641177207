package executor

import (
	"cmp"
	"context"
	"fmt"

	"github.com/eddy/eddy/internal/core/waits"
	"github.com/eddy/eddy/promise"
)

// Stop cancels the actor's timers and refuses further sends. The messages already queued still run. Then the actors
// that it owns are stopped, its hook runs, and the state is let go. An init that no message waits for has its context
// ended. Stop returns [Actor.Stopped].
func (a *Actor[S]) Stop() *promise.Future[struct{}] {
	a.mu.Lock()
	defer a.mu.Unlock()
	stopped := a.stoppedLocked(true)
	if a.closeLocked() {
		a.posted++
		a.e.Dispatch(a.unpost) // the last message to finish ends the actor
	}
	return stopped
}

// closeLocked begins to stop the actor, and reports whether that had not begun. A call of advance must follow.
func (a *Actor[S]) closeLocked() bool {
	if a.refusal != nil {
		return false
	}
	a.refuseLocked(ErrActorStopped)
	a.cancelTimersLocked() // in the same step: a message that finishes next ends the actor, and takes the state
	return true
}

func (a *Actor[S]) refuseLocked(why error) {
	a.refusal = why
	a.mailbox.close()
}

func (a *Actor[S]) stoppedEarly() bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.ties != nil && a.ties.woundDown
}

// refused returns why sends are refused, or nil.
func (a *Actor[S]) refused() error {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.refusal
}

// Stopped returns a future that succeeds when the actor has finished stopping. It fails if a panic or a failed init
// stopped the actor, if its hook failed, or with [ErrShutdown] if its executor terminated first. It cannot be canceled.
func (a *Actor[S]) Stopped() *promise.Future[struct{}] {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.stoppedLocked(a.refusal != nil)
}

func (a *Actor[S]) stoppedLocked(stopping bool) *promise.Future[struct{}] {
	t := a.tiesLocked()
	if t.stopped != nil {
		return t.stopped.Future()
	}
	p := promise.New[struct{}](a.listeners())
	p.SetUncancelable()
	t.stopped = p
	*waits.SourceOf(p.Future()) = (*replier[S])(a)
	if a.stage == actorEnded {
		p.Complete(struct{}{}, t.fault)
		return p.Future()
	}
	t.forgetStopped = a.core().whenTerminated(func() { p.Reject(ErrShutdown) }, nil)
	if t.forgetStopped == nil && !stopping { // a Stop is carried out even after termination, as a listener is
		p.Reject(ErrShutdown)
	}
	return p.Future()
}

// endIfDone ends an actor whose mailbox is closed and empty, unless it has other messages.
func (a *Actor[S]) endIfDone() {
	a.mu.Lock()
	done := a.posted == 0 && a.stage == actorAlive
	if done {
		a.stage = actorEnding
	}
	a.mu.Unlock()
	if done {
		a.dropState(cmp.Or(a.why, StoppedByCall), nil, a.end)
	}
}

// windDown stops the actor for a shutdown. An owner may still have work for it, so that stops first, or if this is not its
// turn, runs the messages that it has.
func (a *Actor[S]) windDown() {
	a.mu.Lock()
	owner := a.ties.owner
	if wait, limited := lastCall(a.core()); limited && a.stage != actorEnded {
		a.ties.hurry = a.core().after(wait, a.hurry)
	}
	if a.refusal == nil {
		a.why, a.ties.woundDown = StoppedByShutdown, true
	}
	a.mu.Unlock()
	switch {
	case owner == nil || owner.Executor().State() != ShuttingDown || a.core().aborting():
		a.Stop()
	case owner.stopOrder() > 0:
		owner.Stop()
	case !owner.afterMessages(func() { a.Stop() }):
		a.Stop()
	}
}

// stopOrder returns the actor's place among the stop hooks, or zero if a shutdown does not stop it.
func (a *Actor[S]) stopOrder() uint64 {
	if order := a.keeper.turn(); order > 0 {
		return order
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.ties == nil {
		return 0
	}
	return a.ties.order
}

// dropState stops the actors that this one owns, gives the state to the hook, and calls done with the hook's error.
func (a *Actor[S]) dropState(why StopReason, cause error, done func(error)) {
	state, children := a.state, a.stopChildren()
	hooked := a.ready && a.keeper.unloads()
	a.state, a.ready = nil, false
	if !hooked && len(children) == 0 {
		done(nil)
		return
	}
	a.work(withHook, why, func(ctx context.Context) error {
		a.awaitChildren(ctx, children)
		if !hooked {
			return nil
		}
		return a.keeper.unload(ctx, state, cause)
	}, func(err error) {
		if !hooked {
			err = nil
		} else if err != nil {
			a.core().logLoss("eddy: an actor's stop hook failed", err, "actor", a.name())
			a.core().noteLoss(fmt.Errorf("%s: %w", a.hookName(), err))
		}
		done(err)
	})
}

// end is the actor's last step. The fault is nil after a clean stop.
func (a *Actor[S]) end(fault error) {
	a.init = nil
	defer a.keeper.ended()
	a.mu.Lock()
	defer a.mu.Unlock()
	a.stage = actorEnded
	if fault != nil {
		a.tiesLocked().fault = fault
		a.refuseLocked(fmt.Errorf("%w: %w", ErrActorStopped, fault))
	}
	if t := a.ties; t != nil && a.e != nil {
		t.owner = nil
		if t.turn != nil {
			a.core().endTurn(t.turn)
		}
		if t.hurry != nil {
			t.hurry.Cancel()
		}
		a.announceStopLocked(fault)
	}
}

// announceStopLocked completes the future of Stopped, if anyone has asked for that.
func (a *Actor[S]) announceStopLocked(fault error) {
	t := a.ties
	if t.forgetStopped != nil {
		t.forgetStopped()
		t.forgetStopped = nil
	}
	if t.stopped != nil {
		t.stopped.Complete(struct{}{}, fault)
	}
}
