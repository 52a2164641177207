package executor

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/eddy/eddy/internal/core/list"
	"github.com/eddy/eddy/promise"
)

// A relative is an actor of any type, as its owner or its child knows it.
type relative interface {
	Executor() *Executor
	Stop() *promise.Future[struct{}]
	stopOrder() uint64
	takeTurnOf(order uint64)
	afterMessages(fn func()) bool
}

// Own makes owner responsible for child, which may be on any executor. When owner stops or restarts, child is stopped
// first, and owner's hook waits for it. So an init that makes and owns children makes them afresh at each restart.
//
// If child fails for good, onFailure runs as a message of owner, with the error of child's [Actor.Stopped]. If onFailure
// is nil, owner fails in turn, as at a panic. A child that stops cleanly is forgotten.
//
// A shutdown stops child in owner's turn, if that has a stop hook too. So child's hook can use only what was there before owner.
//
// If owner has run its last message, Own stops child and returns [ErrActorStopped].
func Own[S, C any](owner *Actor[S], child *Actor[C], onFailure func(state *S, err error)) error {
	switch {
	case owner == nil || child == nil:
		return errNilActor
	case &owner.mu == &child.mu:
		return errors.New("executor: an actor cannot own itself")
	}
	node, err := owner.adopt(child)
	if err != nil {
		child.Stop()
		return err
	}
	child.mu.Lock()
	child.tiesLocked().owner = owner
	child.mu.Unlock()
	if order := owner.stopOrder(); order > 0 {
		child.takeTurnOf(order)
	}
	child.Stopped().OnComplete(func(_ struct{}, err error) {
		child.Stop() // its executor may have terminated while it was waiting for its owner
		if err == nil || owner.e.State() >= Closed {
			owner.disown(node)
			return
		}
		owner.Post(func(state *S) {
			switch {
			case !owner.disown(node): // it belonged to an earlier state
			case onFailure != nil:
				onFailure(state, err)
			default:
				err = fmt.Errorf("executor: the owned actor %q failed: %w", child.name(), err)
				owner.core().logFailure("eddy: an actor failed with one that it owns", err, "actor", owner.name())
				owner.crash(err)
			}
		})
	})
	return nil
}

// takeTurnOf has a shutdown stop the actor, and all that it owns, along with an owner.
func (a *Actor[S]) takeTurnOf(order uint64) {
	var children []relative
	a.mu.Lock()
	if t := a.tiesLocked(); t.order != order {
		t.order, children = order, slices.Collect(t.children.All())
		if t.turn != nil {
			a.core().moveTurn(t.turn, order)
		}
	}
	a.mu.Unlock()
	for _, c := range children {
		c.takeTurnOf(order)
	}
}

func (a *Actor[S]) afterMessages(fn func()) bool { return a.Post(func(*S) { fn() }) }

func (a *Actor[S]) adopt(c relative) (*list.Node[relative], error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.stage != actorAlive {
		return nil, a.refusal
	}
	node := &list.Node[relative]{Value: c}
	a.tiesLocked().children.Push(node)
	return node, nil
}

// disown reports whether the child was still the actor's.
func (a *Actor[S]) disown(node *list.Node[relative]) bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.ties.children.Remove(node)
}

// stopChildren stops them all at once, and returns the futures for that.
func (a *Actor[S]) stopChildren() (stopped []*promise.Future[struct{}]) {
	var children []relative
	a.mu.Lock()
	if a.ties != nil {
		children = slices.Collect(a.ties.children.Drain())
	}
	a.mu.Unlock()
	for _, c := range children {
		stopped = append(stopped, c.Stop())
	}
	return stopped
}

// awaitChildren is for the routine that has the actor, after stopChildren. If it cannot wait, it must go on all the same.
func (a *Actor[S]) awaitChildren(ctx context.Context, stopped []*promise.Future[struct{}]) {
	if w := a.holder.Load(); len(stopped) > 0 {
		w.insist(true)
		defer w.insist(false)
		_, _ = promise.Settled(a.e, stopped...).Await(ctx)
	}
}

func (a *Actor[S]) hasChildrenLocked() bool { return a.ties != nil && a.ties.children.Front() != nil }
