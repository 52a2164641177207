package testkit

import (
	"cmp"
	"context"
	"slices"
	"sync/atomic"
	"time"

	"github.com/eddy/eddy/internal/core/deadline"
	"github.com/eddy/eddy/internal/core/lazy"
	"github.com/eddy/eddy/internal/core/list"
	"github.com/eddy/eddy/internal/core/seam"
)

// This file notices that contexts have ended. context.AfterFunc would tell of that on a goroutine of its own, at a moment
// that no tape records, so the simulation looks between its steps. The contexts that eddy makes say when to look. Any other
// is polled.

// contexts is guarded by the Sim's mu.
type contexts struct {
	sources  map[<-chan struct{}]*source
	polled   list.List[*source]
	suspects []*source // may have ended since the last look
	watches  uint64    // so far
}

// A source is the Done channel of a context that is watched, or of its parent.
type source struct {
	done     <-chan struct{} // The context's Err will not do, since that of a timeout may take the Sim's lock.
	users    int
	watchers list.List[*watcher]
	children list.List[*source]
	node     list.Node[*source]
	in       *list.List[*source] // has node: the polled ones, or the parent's children; or nil
	parent   *source
	stop     func() bool // or nil
}

// A watcher is the library waiting for a context to end.
type watcher struct {
	*activity
	node   list.Node[*watcher]
	number uint64
}

// An ownContext ends only with its parent, or in a call that says so.
type ownContext struct {
	context.Context
	sim    *Sim
	parent context.Context // nil if its end is passed on by such a call
	cancel context.CancelCauseFunc

	watched    atomic.Bool
	interrupts atomic.Bool // it is that of a function that receives
}

type ownKey struct{ of *Sim }

func (c *ownContext) Value(key any) any {
	if key == (ownKey{c.sim}) {
		return c
	}
	return c.Context.Value(key)
}

func (c *ownContext) Cancel(cause error) {
	c.cancel(cause)
	c.ended()
	defer c.sim.hushed()()
	if c.interrupts.Swap(false) {
		c.sim.functions.interrupted.Store(true)
	}
}

func (c *ownContext) Upstream() context.Context { return c }

func (c *ownContext) ended() {
	undo := c.sim.hushed()
	watched := c.watched.Load()
	undo()
	if watched {
		done := c.Done()
		c.sim.aside(func() { c.sim.suspect(done) })
	}
}

func (s *Sim) withCancel(parent context.Context) seam.Cancelable {
	c := &ownContext{sim: s, parent: parent}
	if s.veil == nil {
		c.Context, c.cancel = context.WithCancelCause(parent)
	} else { // as in production, where a routine that does not wait takes no lock of its parent's
		own := lazy.New(parent)
		c.Context, c.cancel = own, own.Cancel
	}
	return c
}

func (s *Sim) suspect(done <-chan struct{}) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if src := s.contexts.sources[done]; src != nil {
		s.contexts.suspects = append(s.contexts.suspects, src)
		s.stirBubble()
	}
}

// sourceOf returns the source of ctx, for a user that is going to release it; or nil if ctx cannot end.
func (s *Sim) sourceOf(ctx context.Context) *source {
	if ctx == nil || ctx.Done() == nil {
		return nil
	}
	done, all := ctx.Done(), &s.contexts
	s.mu.Lock()
	src := all.sources[done]
	if src != nil {
		src.users++
		s.mu.Unlock()
		return src
	}
	if all.sources == nil {
		all.sources = map[<-chan struct{}]*source{}
	}
	src = &source{done: done, users: 1}
	src.node.Value, all.sources[done] = src, src
	s.mu.Unlock()

	in := &all.polled
	var parent *source
	if own, ok := ctx.Value(ownKey{s}).(*ownContext); ok && own.Done() == done {
		own.watched.Store(true)
		in = nil
		if parent = s.sourceOf(own.parent); parent != nil {
			in = &parent.children
		}
	} else if s.bubble != nil { // which can wait for that goroutine, and has to be woken by it
		in, src.stop = nil, context.AfterFunc(ctx, func() { s.suspect(done) })
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if src.parent, src.in = parent, in; in != nil {
		in.Push(&src.node)
	}
	return src
}

func (all *contexts) release(src *source) {
	for ; src != nil; src = src.parent {
		src.users--
		if src.users > 0 {
			return
		}
		delete(all.sources, src.done)
		if src.in != nil {
			src.in.Remove(&src.node)
		} else if src.stop != nil {
			src.stop()
		}
	}
}

func (s *Sim) watch(ctx context.Context, m *member, fn func()) (stop func() bool) {
	o := s.originOf("context ends")
	return s.onDone(ctx, once(m.life, func() {
		s.beginCallback(m.track, o)
		fn()
	}))
}

// onDone makes a ready when ctx ends.
func (s *Sim) onDone(ctx context.Context, a *activity) (stop func() bool) {
	w, src, all := &watcher{activity: a}, s.sourceOf(ctx), &s.contexts
	if src == nil {
		return func() bool { return true }
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	all.watches++
	w.node.Value, w.number, all.suspects = w, all.watches, append(all.suspects, src)
	src.watchers.Push(&w.node)
	return func() bool {
		s.mu.Lock()
		defer s.mu.Unlock()
		if !src.watchers.Remove(&w.node) {
			return s.withdrawLocked(a)
		}
		all.release(src)
		return true
	}
}

func isClosed(done <-chan struct{}) bool {
	select {
	case <-done:
		return true
	default:
		return false
	}
}

// noticeContexts reports whether anything is ready.
func (s *Sim) noticeContexts() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	all := &s.contexts
	for src := range all.polled.All() {
		if isClosed(src.done) {
			all.suspects = append(all.suspects, src)
		}
	}
	if len(all.suspects) > 0 {
		for _, w := range all.takeEnded() {
			s.enqueueLocked(w.activity)
		}
	}
	return len(s.ready) > 0
}

// takeEnded returns the watchers of the suspects that have ended, and of their descendants, oldest first.
func (all *contexts) takeEnded() (ended []*watcher) {
	for i := 0; i < len(all.suspects); i++ {
		src := all.suspects[i]
		if !isClosed(src.done) {
			continue
		}
		all.suspects = slices.AppendSeq(all.suspects, src.children.All())
		for w := range src.watchers.Drain() {
			ended = append(ended, w)
			all.release(src)
		}
	}
	clear(all.suspects)
	all.suspects = all.suspects[:0]
	slices.SortFunc(ended, func(a, b *watcher) int { return cmp.Compare(a.number, b.number) })
	return ended
}

// WithTimeout is [context.WithTimeout] of the background context, on the virtual clock.
func (s *Sim) WithTimeout(d time.Duration) (context.Context, context.CancelFunc) {
	return s.withTimeout(context.Background(), testClock{s}, d)
}

// A clock is a member, or the test's own.
type clock interface {
	Now() time.Time
	AfterFunc(d time.Duration, fn func()) (stop func() bool)
	AfterDone(ctx context.Context, fn func()) (stop func() bool)
}

type testClock struct{ *Sim }

func (c testClock) AfterFunc(d time.Duration, fn func()) func() bool {
	add := func(call func()) func() bool { return c.after(nil, d, call) }
	if c.veil != nil {
		return register(c.veil, fn, add)
	}
	return add(fn)
}

func (testClock) AfterDone(ctx context.Context, fn func()) func() bool {
	return context.AfterFunc(ctx, fn)
}

func (s *Sim) withTimeout(parent context.Context, on clock, d time.Duration) (context.Context, context.CancelFunc) {
	c := deadline.New(parent, on.Now(), d)
	own, stopTimer := &ownContext{Context: c, sim: s}, on.AfterFunc(d, c.Expire)
	return own, c.Start(func() bool {
		own.ended()
		return stopTimer()
	}, on.AfterDone)
}
