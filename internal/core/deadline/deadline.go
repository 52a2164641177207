// Package deadline is a context with a timeout on a clock other than package time's.
package deadline

import (
	"cmp"
	"context"
	"sync"
	"time"
)

// A Context ends when its parent does, or when it is told to. Contexts derived from it end within the same call, so
// that a simulation needs no goroutine for them.
//
// Package context promises that only for its own contexts, once a [context.WithValue] comes between. So a Context is
// one of those, made from a source that decides when and why it ends.
type Context struct {
	context.Context
	cancel context.CancelFunc // is never needed, since the source ends the context
	source source
	ending sync.Once

	mu      sync.Mutex
	cleanUp func() // is set by Start, and taken by whoever finds the context ended
}

// New returns a context that is due to end d after now. The caller sets a timer for Expire, and calls Start.
func New(parent context.Context, now time.Time, d time.Duration) *Context {
	c := &Context{source: source{Context: parent, at: now.Add(d), done: make(chan struct{})}}
	if at, ok := parent.Deadline(); ok && at.Before(c.source.at) {
		c.source.at = at
	}
	c.Context, c.cancel = context.WithCancel(&c.source)
	if c.Err() == nil && d <= 0 {
		c.Expire()
	}
	return c
}

// Start watches the parent with afterDone, and returns the function that cancels c. The timer is stopped when c ends.
func (c *Context) Start(stopTimer func() bool, afterDone func(context.Context, func()) (stop func() bool)) context.CancelFunc {
	cancel := func() { c.End(context.Canceled) }
	stopWatching := func() bool { return false }
	if parent := c.source.Context; parent.Done() != nil {
		stopWatching = afterDone(parent, cancel)
	}
	c.mu.Lock()
	c.cleanUp = func() {
		stopTimer()
		stopWatching()
	}
	c.mu.Unlock()
	if c.Context.Err() != nil {
		c.runCleanUp()
	}
	return cancel
}

// Err does not wait to be told that the parent has ended. So it may call the functions that were given to Start.
func (c *Context) Err() error {
	if err := c.Context.Err(); err != nil {
		return err
	}
	if err := c.source.Context.Err(); err != nil {
		c.end(err)
	}
	return c.Context.Err()
}

// Expire ends c with [context.DeadlineExceeded].
func (c *Context) Expire() { c.End(context.DeadlineExceeded) }

// End ends c with err, unless it has ended. If the parent has, the parent's error and cause come first.
func (c *Context) End(err error) { c.end(cmp.Or(c.Err(), err)) }

// end must not ask the parent again, or each level of nesting would double the cost.
func (c *Context) end(err error) {
	c.ending.Do(func() { c.source.end(err) })
	c.runCleanUp()
}

func (c *Context) runCleanUp() {
	c.mu.Lock()
	cleanUp := c.cleanUp
	c.cleanUp = nil
	c.mu.Unlock()
	if cleanUp != nil {
		cleanUp()
	}
}

// A source has the parent's values, and one child, which it ends with an error of its own choice.
type source struct {
	context.Context // the parent
	at              time.Time
	done            chan struct{}
	err             error  // is set before done is closed
	endChild        func() // with err
}

func (s *source) Deadline() (time.Time, bool) { return s.at, true }
func (s *source) Done() <-chan struct{}       { return s.done }

func (s *source) Err() error {
	select {
	case <-s.done:
		return s.err
	default:
		return nil
	}
}

// AfterFunc is called by package context, once, when it makes the child.
func (s *source) AfterFunc(fn func()) (stop func() bool) {
	s.endChild = fn
	return func() bool { return false }
}

func (s *source) end(err error) {
	s.err = err
	close(s.done)
	s.endChild()
}
