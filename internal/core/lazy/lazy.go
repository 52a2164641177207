// Package lazy has a context that costs next to nothing until somebody asks for its Done channel. Most short routines never do.
package lazy

import (
	"context"
	"sync"
	"sync/atomic"
	"time"
)

// A Context behaves as one from [context.WithCancelCause], and makes such a one when it has to.
type Context struct {
	parent context.Context
	state  atomic.Pointer[state] // nil while it is neither made nor canceled
}

// A state is that of a context which has been made, or was canceled before that and before its parent ended.
type state struct {
	once   sync.Once
	ctx    context.Context
	cancel context.CancelCauseFunc
}

// canceled is the state after a Cancel with no cause.
var canceled = new(state)

// New returns a context that ends with parent.
func New(parent context.Context) *Context { return &Context{parent: parent} }

// made returns the state, with a context of package context.
func (c *Context) made() *state {
	s := c.state.Load()
	for s == nil || s == canceled {
		fresh := new(state)
		if s == canceled {
			fresh.once.Do(func() { fresh.ctx, fresh.cancel = context.WithCancelCause(context.WithoutCancel(c.parent)) })
			fresh.cancel(nil)
		}
		c.state.CompareAndSwap(s, fresh)
		s = c.state.Load()
	}
	s.once.Do(func() { s.ctx, s.cancel = context.WithCancelCause(c.parent) })
	return s
}

// Cancel is the [context.CancelCauseFunc].
func (c *Context) Cancel(cause error) {
	if c.state.Load() == nil && cause == nil && c.parent.Err() == nil && c.state.CompareAndSwap(nil, canceled) {
		return
	}
	if c.state.Load() != canceled {
		c.made().cancel(cause)
	}
}

// Upstream returns the context to watch, for a caller that hears of Cancel in some other way.
func (c *Context) Upstream() context.Context { return c.parent }

// Deadline implements [context.Context].
func (c *Context) Deadline() (time.Time, bool) { return c.parent.Deadline() }

// Done implements [context.Context].
func (c *Context) Done() <-chan struct{} { return c.made().ctx.Done() }

// Err implements [context.Context].
func (c *Context) Err() error {
	switch s := c.state.Load(); {
	case s == canceled:
		return context.Canceled
	case s == nil && c.parent.Err() == nil:
		return nil
	}
	ctx := c.made().ctx
	if c.parent.Err() != nil { // which may still be telling its children, and whoever has heard of that must not find c alive
		<-ctx.Done()
	}
	return ctx.Err()
}

// Value implements [context.Context].
func (c *Context) Value(key any) any {
	if key == ancestorKey {
		return c.made().ctx.Value(key)
	}
	return c.parent.Value(key)
}

// ancestorKey is the key by which package context looks for a context of its own, to find a cause or to add a child.
var ancestorKey = func() any {
	var s spy
	_ = context.Cause(&s)
	return s.key
}()

type spy struct {
	context.Context
	key any
}

func (*spy) Err() error { return context.Canceled }

func (s *spy) Value(key any) any {
	s.key = key
	return nil
}
