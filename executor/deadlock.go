package executor

import (
	"context"
	"sync"
	"sync/atomic"

	"github.com/eddy/eddy/internal/core/list"
	"github.com/eddy/eddy/internal/core/waits"
)

// This file finds the Await that would close a circle through an actor:
//
//	a routine → the future that it awaits → the actor that is to reply → the routine that has that actor → …
//
// Each routine says what it awaits, and then searches from there. So of those that close a circle together, at least
// the last finds it. Only a routine that an actor waits for can be in such a circle, and only those search.

// awaiting is the edge from a routine to a future.
type awaiting struct {
	hasActor bool // fixed before the routine starts

	// Guarded by mu.
	awaited bool // the routine has an actor, or a search has reached it
	leaving bool // it has ended, and its actor is about to pass to another
	mu      sync.Mutex
	future  waits.Node      // or nil
	done    <-chan struct{} // ends the wait
	own     context.Context // in place of that, if it is the routine's own, which may have no channel
	mark    waits.Mark

	insists atomic.Bool // it awaits the actors that its own owns; if that closes circles, a wait in each of them fails
	doomed  atomic.Bool // this is such a wait; it is written under mu
}

// futureLocked returns the future, or nil if the wait is about to fail.
func (w *awaiting) futureLocked() waits.Node {
	select {
	case <-w.done:
		return nil
	default:
	}
	if w.doomed.Load() || w.own != nil && w.own.Err() != nil {
		return nil
	}
	return w.future
}

// end comes before the routine lets go of its actor, if it has one. What waits for that will wait for another routine.
func (w *awaiting) end() {
	if w.hasActor {
		w.mu.Lock()
		defer w.mu.Unlock()
		w.leaving = true
		w.mark.Clear()
	}
}

// BeginAwait implements [goroutine.Routine].
func (r *routine) BeginAwait(ctx context.Context, future waits.Node) bool {
	w, own, done := &r.awaiting, r.ctx, (<-chan struct{})(nil)
	if ctx != own {
		own, done = nil, ctx.Done()
	}
	w.mu.Lock()
	w.future, w.done, w.own = future, done, own
	search, mark := w.awaited, w.mark
	w.mu.Unlock()
	if !search || ctx.Err() != nil {
		return true
	}
	return !waits.Wait{From: r, To: future, Mark: mark, Insists: w.insists.Load()}.MustFail()
}

// EndAwait implements [goroutine.Routine].
func (r *routine) EndAwait() {
	w := &r.awaiting
	w.mu.Lock()
	w.future, w.done, w.own = nil, nil, nil
	if w.doomed.Load() {
		w.doomed.Store(false)
	}
	w.mu.Unlock()
}

// WaitsFor implements [waits.Node].
func (r *routine) WaitsFor(s *waits.Search) waits.Node {
	w := &r.awaiting
	w.mu.Lock()
	defer w.mu.Unlock()
	w.awaited = true
	if w.leaving {
		s.MayChange()
	}
	if !s.Enter(&w.mark) {
		return nil
	}
	return w.futureLocked()
}

// StillWaitsFor implements [waits.Quitter].
func (r *routine) StillWaitsFor(future waits.Node) bool {
	w := &r.awaiting
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.futureLocked() == future
}

// Break implements [waits.Breaker].
func (r *routine) Break(future waits.Node) bool {
	w := &r.awaiting
	w.mu.Lock()
	waiting, insists := w.future == future, w.insists.Load()
	if waiting && !insists {
		w.doomed.Store(true)
	}
	w.mu.Unlock()
	if waiting && !insists {
		r.Wake()
	}
	return !waiting || !insists
}

func (r *routine) waitsForItself() bool {
	r.awaiting.mu.Lock()
	future := r.awaiting.futureLocked()
	r.awaiting.mu.Unlock()
	return future != nil && waits.Reaches(future, func(n waits.Node) bool { return n == waits.Node(r) })
}

// markAwaited says that an actor waits for r, which has yet to start, until r has ended.
func (r *routine) markAwaited() { r.awaiting.hasActor, r.awaiting.awaited = true, true }

// insist says whether r is about to await the actors that its own owns.
func (r *routine) insist(on bool) { r.awaiting.insists.Store(on) }

// A scopeWork is a scope as what its Wait waits for.
type scopeWork Scope

func (sc *scopeWork) WaitsFor(s *waits.Search) waits.Node {
	sc.mu.Lock()
	sc.awaited = true
	needed := s.Enter(&sc.mark)
	sc.mu.Unlock()
	if !needed {
		return nil
	}
	var at *list.Node[*routine]
	return s.Each(func() waits.Node {
		sc.mu.Lock()
		defer sc.mu.Unlock()
		if at != nil && at.Listed() {
			at = sc.routines.After(at)
		} else { // if its place is lost, the search skips those that it has seen
			at = sc.routines.Front()
		}
		if at == nil {
			return nil
		}
		return at.Value
	})
}
