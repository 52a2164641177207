package testkit

import (
	"context"
	"slices"
	"sync"
	"time"
)

// A watcher is the library waiting for a context to end. It is polled between steps, since context.AfterFunc would
// call it on a goroutine of its own, at a moment that no tape records.
type watcher struct {
	*activity
	ctx context.Context
}

func (s *Sim) watch(ctx context.Context, m *member, fn func()) (stop func() bool) {
	o := s.originOf("context ends")
	w := &watcher{ctx: ctx, activity: once(func() {
		s.beginCallback(m.track, o)
		fn()
	})}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.watchers = append(s.watchers, w)
	return func() bool {
		s.mu.Lock()
		defer s.mu.Unlock()
		i := slices.Index(s.watchers, w)
		if i >= 0 {
			s.watchers = slices.Delete(s.watchers, i, i+1)
		}
		return i >= 0 || s.withdraw(w.activity)
	}
}

// noticeContexts reports whether anything is ready.
func (s *Sim) noticeContexts() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.watchers = slices.DeleteFunc(s.watchers, func(w *watcher) bool {
		ended := w.ctx.Err() != nil
		if ended {
			s.enqueue(w.activity)
		}
		return ended
	})
	return len(s.ready) > 0
}

// WithTimeout is [context.WithTimeout] of the background context, on the virtual clock.
func (s *Sim) WithTimeout(d time.Duration) (context.Context, context.CancelFunc) {
	c := &timeout{deadline: s.Now().Add(d), done: make(chan struct{})}
	if d <= 0 {
		c.end(context.DeadlineExceeded)
	}
	stop := s.after(d, func() { c.end(context.DeadlineExceeded) })
	return c, func() {
		stop()
		c.end(context.Canceled)
	}
}

type timeout struct {
	deadline time.Time
	done     chan struct{}

	mu       sync.Mutex
	err      error
	children []*func()
}

func (c *timeout) Deadline() (time.Time, bool) { return c.deadline, true }
func (c *timeout) Done() <-chan struct{}       { return c.done }
func (c *timeout) Value(any) any               { return nil }

func (c *timeout) Err() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.err
}

// AfterFunc is how package context ends derived contexts. Without it, that would take a goroutine each.
func (c *timeout) AfterFunc(fn func()) (stop func() bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.err != nil {
		go fn() // the caller holds a lock that fn takes
	} else {
		c.children = append(c.children, &fn)
	}
	return func() bool {
		c.mu.Lock()
		defer c.mu.Unlock()
		before := len(c.children)
		c.children = slices.DeleteFunc(c.children, func(child *func()) bool { return child == &fn })
		return len(c.children) < before
	}
}

func (c *timeout) end(err error) {
	c.mu.Lock()
	children := c.children
	if c.err == nil {
		c.err, c.children = err, nil
		close(c.done)
	}
	c.mu.Unlock()
	for _, fn := range children {
		(*fn)()
	}
}
