// Package deadline is a context with a timeout on a clock other than package time's.
package deadline

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/eddy/eddy/internal/core/list"
)

// A Context ends when its parent does, or when it is told to. Contexts derived from it end within the same call, so
// that a simulation needs no goroutine for them.
type Context struct {
	context.Context // the parent
	at              time.Time
	done            chan struct{}

	mu       sync.Mutex
	err      error
	children list.List[func()]
}

// New returns a context that is due to end d after now. The caller sets a timer for Expire, and calls Start.
func New(parent context.Context, now time.Time, d time.Duration) *Context {
	c := &Context{Context: parent, at: now.Add(d), done: make(chan struct{})}
	if at, ok := parent.Deadline(); ok && at.Before(c.at) {
		c.at = at
	}
	if c.Err() == nil && d <= 0 {
		c.Expire()
	}
	return c
}

// Start watches the parent with afterDone, and returns the function that cancels c. The timer is stopped when c ends.
func (c *Context) Start(stopTimer func() bool, afterDone func(context.Context, func()) (stop func() bool)) context.CancelFunc {
	stopWatching := func() bool { return false }
	if c.Context.Done() != nil {
		stopWatching = afterDone(c.Context, func() { c.End(c.Context.Err()) })
	}
	stop := func() {
		stopTimer()
		stopWatching()
	}
	if c.whileLive(stop) == nil {
		stop()
	}
	return func() { c.End(context.Canceled) }
}

// Deadline implements [context.Context].
func (c *Context) Deadline() (time.Time, bool) { return c.at, true }

// Done implements [context.Context].
func (c *Context) Done() <-chan struct{} { return c.done }

// Err does not wait to be told that the parent has ended.
func (c *Context) Err() error {
	if err := c.Context.Err(); err != nil {
		c.End(err)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.err
}

// AfterFunc is how package context ends derived contexts.
func (c *Context) AfterFunc(fn func()) (stop func() bool) {
	node := c.whileLive(fn)
	if node == nil {
		go fn() // the caller holds a lock that fn takes
		return func() bool { return false }
	}
	return func() bool {
		c.mu.Lock()
		defer c.mu.Unlock()
		return c.children.Remove(node)
	}
}

// whileLive has fn called when c ends. It returns nil if that is past.
func (c *Context) whileLive(fn func()) *list.Node[func()] {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.err != nil {
		return nil
	}
	node := &list.Node[func()]{Value: fn}
	c.children.Push(node)
	return node
}

// Expire ends c with [context.DeadlineExceeded].
func (c *Context) Expire() { c.End(context.DeadlineExceeded) }

// End ends c with err, unless it has ended.
func (c *Context) End(err error) {
	c.mu.Lock()
	if c.err == nil {
		c.err = err
		close(c.done)
	}
	children := slices.Collect(c.children.Drain())
	c.mu.Unlock()
	for _, fn := range children {
		fn()
	}
}
