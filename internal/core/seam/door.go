package seam

import "context"

// A Door is the one way around the public API, and that API forces it. A loop and a simulation have to plug things
// into an executor that only executor.New can make, and a group has to reach inside executors that the user made.
// So executor.Config and executor.Executor each embed a Door under a lower-case alias, which exports nothing. Only
// packages that may import this one can open it.
type Door[S any] struct{ seams Seams[S] }

func (d *Door[S]) open() *Seams[S]            { return &d.seams }
func (d *Door[S]) memberIn(group Clock) Clock { return d.seams.Core.MemberIn(group) }
func (d *Door[S]) shortcut() *Shortcut        { return &d.seams.Shortcut }
func (d *Door[S]) host() Host                 { return d.seams.Host }
func (d *Door[S]) tracer() Tracer             { return d.seams.Tracer }

// Of returns the seams of an *executor.Config, to plug things in, or of an *executor.Executor, to use its Core.
func Of[S any](holder interface{ open() *Seams[S] }) *Seams[S] { return holder.open() }

// An executor is a promise.Executor. It has a Door unless it is the user's own, or nil.
type executor interface{ InLoop() bool }

// TracerOf returns the Tracer of ex, or nil.
func TracerOf(ex executor) Tracer {
	if door, ok := ex.(interface{ tracer() Tracer }); ok {
		return door.tracer()
	}
	return nil
}

// HostOf returns the Host of ex, or nil.
func HostOf(ex executor) Host {
	if door, ok := ex.(interface{ host() Host }); ok {
		return door.host()
	}
	return nil
}

// AfterDone is [Host.AfterDone] of the Host of ex, if it has one.
func AfterDone(ctx context.Context, ex executor, fn func()) (stop func() bool) {
	if host := HostOf(ex); host != nil {
		return host.AfterDone(ctx, fn)
	}
	return context.AfterFunc(ctx, fn)
}

// MemberIn is [Core.MemberIn] of ex, or nil.
func MemberIn(group Clock, ex executor) Clock {
	if door, ok := ex.(interface{ memberIn(Clock) Clock }); ok {
		return door.memberIn(group)
	}
	return nil
}
