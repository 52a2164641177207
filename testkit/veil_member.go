package testkit

import (
	"context"
	"time"

	"github.com/eddy/eddy/internal/core/goroutine"
	"github.com/eddy/eddy/internal/core/seam"
	"github.com/eddy/eddy/internal/transport"
)

// A veiledMember is a member as its executor sees it under a veil. The clocks and the contexts keep the veil by themselves.
type veiledMember struct {
	*member
	veil *veil
}

func (m veiledMember) Start(run func()) {
	call := m.veil.once(run)
	m.veil.aside(func() { m.member.Start(call) })
}

// register has add note fn, and returns the stop that add has returned.
func register(v *veil, fn func(), add func(call func()) (stop func() bool)) (stop func() bool) {
	call, theirs := v.once(fn), new(func() bool)
	v.aside(func() { *theirs = add(call) })
	return func() bool { return asked(v, func() bool { return (*theirs)() }) }
}

func (m veiledMember) AfterFunc(d time.Duration, fn func()) func() bool {
	return register(m.veil, fn, func(call func()) func() bool { return m.member.AfterFunc(d, call) })
}

func (m veiledMember) AfterDone(ctx context.Context, fn func()) func() bool {
	ctx.Done() // makes the channel on this side
	return register(m.veil, fn, func(call func()) func() bool { return m.member.AfterDone(ctx, call) })
}

func (m veiledMember) OnCrash(fn func()) func() {
	stop := register(m.veil, fn, func(call func()) func() bool {
		stop := m.member.OnCrash(call)
		return func() bool {
			stop()
			return true
		}
	})
	return func() { stop() }
}

func (m veiledMember) WithTimeout(ctx context.Context, d time.Duration) (context.Context, context.CancelFunc) {
	return m.sim.withTimeout(ctx, m, d)
}

func (m veiledMember) Go(ctx context.Context, work func(rejoin func())) {
	m.spawn(&function{ctx: ctx}, work)
}

func (m veiledMember) Receive(ctx context.Context, work func(rejoin func())) {
	m.spawn(&function{ctx: ctx, receives: true}, work)
}

// spawn keeps the goroutine until the run is over, or the next to get its ID would learn of it from package goroutine.
func (m veiledMember) spawn(f *function, work func(rejoin func())) {
	v, c := m.veil, m.veil.newCourier()
	c.last = func() {
		v.await(nil)
		goroutine.Leave()
	}
	call := c.carry(func() {
		goroutine.EnterStepped(veiledStepper{m, f})
		work(func() { v.aside(f.rejoin) })
	}, false)
	v.aside(func() { m.sim.spawn(f, m.member, func(func()) { call() }) })
}

type veiledStepper struct {
	veiledMember
	f *function
}

func (s veiledStepper) Wait(ready func() bool) bool {
	return asked(s.veil, func() bool { return s.f.Wait(ready) })
}
func (s veiledStepper) Woke()               { s.veil.aside(s.f.Woke) }
func (s veiledStepper) Proceed()            { s.veil.aside(s.f.Proceed) }
func (s veiledStepper) function() *function { return s.f }

func (m veiledMember) Choose(n int) int {
	return asked(m.veil, func() int { return m.member.Choose(n) })
}
func (m veiledMember) Overran() bool { return asked(m.veil, m.member.Overran) }
func (m veiledMember) Wake()         { m.veil.aside(m.member.Wake) }
func (m veiledMember) Begin()        { m.veil.aside(m.member.Begin) }

func (m veiledMember) Sleep(timeout time.Duration) { m.veil.aside(func() { m.member.Sleep(timeout) }) }

func (m veiledMember) End() {
	willSleep := m.core.WillSleep()
	m.veil.aside(func() { m.end(willSleep) })
}

func (m veiledMember) Flushed() {
	willSleep := m.core.WillSleep()
	m.veil.aside(func() { m.flushed(willSleep) })
}

// Trace keeps no ledger, since the run has been checked for leaks without the veil.
func (m veiledMember) Trace(kind seam.Kind, open func() bool) (running func()) {
	if open == nil && kind == seam.Wake {
		return func() {}
	}
	return func() { m.veil.aside(m.untraced) }
}

func (m veiledMember) Network() transport.Network { return veiledNetwork{m.veil, m.network} }

// A hushedOrder orders nothing else.
type hushedOrder struct{ counter seam.Counter }

func (o *hushedOrder) Next() uint64 {
	hush()
	defer unhush()
	return o.counter.Next()
}

func (o *hushedOrder) NextShared() uint64 {
	hush()
	defer unhush()
	return o.counter.NextShared()
}
