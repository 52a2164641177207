package executor

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"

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
	mu      sync.Mutex
	future  waits.Node      // or nil
	done    <-chan struct{} // ends the wait
	awaited bool            // the routine has an actor, or a search has reached it

	insists atomic.Bool // it awaits the actors that its own owns; if that closes a circle, another's wait fails
	doomed  atomic.Bool // this is such a wait; it is written under mu
}

// BeginAwait implements [goroutine.Routine].
func (r *routine) BeginAwait(ctx context.Context, future waits.Node) bool {
	w, done := &r.awaiting, ctx.Done()
	w.mu.Lock()
	w.future, w.done = future, done
	search := w.awaited
	w.mu.Unlock()
	if !search || ctx.Err() != nil {
		return true
	}
	s := &waits.Search{IsTarget: func(n waits.Node) bool { return n == waits.Node(r) }}
	switch {
	case !s.Visit(future):
		return true
	case s.Break == nil || !w.insists.Load():
		return false
	}
	s.Break()
	return true
}

// EndAwait implements [goroutine.Routine].
func (r *routine) EndAwait() {
	w := &r.awaiting
	w.mu.Lock()
	if w.future, w.done = nil, nil; w.doomed.Load() {
		w.doomed.Store(false)
	}
	w.mu.Unlock()
}

// WaitsFor implements [waits.Node].
func (r *routine) WaitsFor(s *waits.Search) bool {
	w := &r.awaiting
	w.mu.Lock()
	future, done := w.future, w.done
	w.awaited = true
	w.mu.Unlock()
	if !s.Visit(future) {
		return false
	}
	select {
	case <-done:
		return false
	default:
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.future != future || w.doomed.Load() { // it has given up meanwhile
		return false
	}
	if s.Break == nil && !w.insists.Load() {
		s.Break = func() { r.doom(future) }
	}
	return true
}

// doom makes r's wait fail, if that is still for future.
func (r *routine) doom(future waits.Node) {
	w := &r.awaiting
	w.mu.Lock()
	w.doomed.Store(w.future == future)
	w.mu.Unlock()
	r.Wake()
}

// markAwaited says that an actor waits for r, which has yet to start.
func (r *routine) markAwaited() { r.awaiting.awaited = true }

// insist says whether r is about to await the actors that its own owns.
func (r *routine) insist(on bool) { r.awaiting.insists.Store(on) }

// A scopeWork is a scope as what its Wait waits for.
type scopeWork Scope

func (sc *scopeWork) WaitsFor(s *waits.Search) bool {
	sc.mu.Lock()
	routines := slices.Collect(sc.routines.All())
	sc.awaited = true
	sc.mu.Unlock()
	return slices.ContainsFunc(routines, func(r *routine) bool { return s.Visit(r) })
}
