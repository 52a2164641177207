package testkit

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime"
	"sync/atomic"
	"time"

	"github.com/eddy/eddy/executor"
	"github.com/eddy/eddy/internal/core/list"
	"github.com/eddy/eddy/internal/core/seam"
	"github.com/eddy/eddy/internal/core/site"
	"github.com/eddy/eddy/internal/transport"
	"github.com/eddy/eddy/promise"
)

// A member is what a simulation plugs into one executor: its Host, Waiter, Observer and Tracer.
type member struct {
	sim      *Sim
	life     *life
	track    string // its name in a trace, which no other has
	executor *executor.Executor
	core     seam.Core[executor.Service]
	network  transport.Network      // of a loop
	main     atomic.Pointer[func()] // what each of its threads runs
	thread   atomic.Pointer[thread] // that serves the executor
	woken    atomic.Bool            // by another goroutine, just before Sleep could say which thread that is
	untraced func()                 // what Trace returns when the journal keeps no details
}

// newMember makes cfg that of a simulated executor.
func (s *Sim) newMember(host string, cfg *executor.Config) *member {
	cfg.Name = cmp.Or(cfg.Name, "eddy")
	m := &member{sim: s, life: s.boot(cmp.Or(host, cfg.Name)), track: cfg.Name}
	m.untraced = func() { m.running(origin{}) }
	cfg.Manual = false
	cfg.Unlocked, cfg.Spin, cfg.CPUs, cfg.OnThread = true, -1, nil, nil
	if cfg.OnPanic == nil {
		cfg.OnPanic = func(err error) { s.failTest(m.track, err) }
	}
	if cfg.Logger == nil {
		cfg.Logger = s.logger()
	}
	var plug interface {
		seam.Host
		seam.Waiter
		seam.Observer
		seam.Tracer
	} = m
	if s.veil != nil {
		plug = veiledMember{m, s.veil}
	}
	*seam.Of(cfg) = seam.Seams[executor.Service]{Host: plug, Waiter: plug, Observer: plug, Tracer: plug, Order: &s.order}
	return m
}

func (m *member) join(e *executor.Executor) {
	s := m.sim
	m.executor, m.core = e, seam.Of(e).Core
	s.mu.Lock()
	defer s.mu.Unlock()
	for n := 2; s.tracks[m.track] != nil && !s.tracks[m.track].crashed; n++ {
		m.track = fmt.Sprintf("%s#%d", e.Name(), n)
	}
	s.members, s.tracks[m.track] = append(s.members, m), m.life
}

// failTest is the default OnPanic. A Goexit in a test that has failed or was skipped came from that very call.
func (s *Sim) failTest(track string, err error) {
	if s.over.Load() {
		return
	}
	s.halted.Store(true)
	if fault, ok := errors.AsType[*promise.PanicError](err); ok && (fault.Value != nil || !s.t.Failed() && !s.t.Skipped()) {
		s.t.Errorf("testkit: on %s, %v\n%s", track, fault, fault.Stack)
	}
}

func (m *member) Now() time.Time    { return m.Steady().Add(m.Skew()) }
func (m *member) Steady() time.Time { return epoch.Add(m.sim.elapsed()) }
func (m *member) Skew() time.Duration {
	return read(&m.sim.skew) + read(&m.life.host.skew)
}
func (m *member) Elapsed() time.Duration { return m.sim.elapsed() }
func (m *member) Epoch() time.Time       { return epoch.Add(m.Skew()) }

func (m *member) Start(run func()) {
	m.main.Store(&run)
	m.sim.start(m.life, run)
}

// OnCrash is for [seam.OnCrash].
func (m *member) OnCrash(fn func()) (stop func()) {
	node := &list.Node[func()]{Value: fn}
	m.sim.mu.Lock()
	defer m.sim.mu.Unlock()
	m.life.onCrash.Push(node)
	return func() {
		m.sim.mu.Lock()
		defer m.sim.mu.Unlock()
		m.life.onCrash.Remove(node)
	}
}

func (m *member) Network() transport.Network { return m.network }

func (m *member) AfterFunc(d time.Duration, fn func()) func() bool { return m.sim.after(m.life, d, fn) }

func (m *member) Go(ctx context.Context, work func(rejoin func())) {
	m.sim.spawn(&function{ctx: ctx}, m, work)
}

func (m *member) Receive(ctx context.Context, work func(rejoin func())) {
	m.sim.spawn(&function{ctx: ctx, receives: true}, m, work)
}

func (m *member) WithCancel(ctx context.Context) seam.Cancelable { return m.sim.withCancel(ctx) }

func (m *member) Complain(what string) {
	if !m.sim.over.Load() {
		m.sim.halted.Store(true)
		m.sim.t.Errorf("testkit: on %s, at %s: %s", m.track, site.Caller(), what)
	}
}

func (m *member) AfterDone(ctx context.Context, fn func()) func() bool {
	return m.sim.watch(ctx, m, fn)
}

func (m *member) WithTimeout(ctx context.Context, d time.Duration) (context.Context, context.CancelFunc) {
	return m.sim.withTimeout(ctx, m, d)
}

func (m *member) Crashed() <-chan struct{} { return m.life.over }

func (m *member) Choose(n int) int {
	m.sim.mu.Lock()
	defer m.sim.mu.Unlock()
	return m.sim.chooser.tape.On(laneOrder).Uniform(n)
}

func (m *member) Float64() float64 {
	const levels = 16
	return float64(m.sim.Choose(levels)) / levels
}

func (m *member) Sleep(timeout time.Duration) {
	m.thread.Store(m.sim.running)
	wire{m.sim}.Reading(0)
	if m.woken.Swap(false) {
		timeout = 0
	}
	m.sim.pause(timeout)
	m.woken.Store(false)
}

func (m *member) Wake() {
	m.woken.Store(true)
	if th := m.thread.Load(); th != nil {
		m.sim.wake(&th.activity, 0)
	}
}

func (m *member) Begin() {
	th := m.sim.running
	if th.depth == 0 {
		m.beginStep(th)
	}
	th.depth++
}

// beginStep sees to it that a step has one callback at most.
func (m *member) beginStep(th *thread) {
	s := m.sim
	if th.called || s.leavesGap() {
		s.pause(0)
	}
	th.called = true
	s.beginCallback(m.track, origin{})
}

// End yields before the executor decides what to run next, so that it decides with what others have done meanwhile.
func (m *member) End() { m.end(m.core.WillSleep()) }

func (m *member) end(willSleep bool) {
	s := m.sim
	th := s.running
	th.depth--
	if th.depth == 0 && !s.over.Load() && !willSleep {
		s.pause(0)
	}
}

// Flushed may yield for the same reason, and so a reply may come before its sender's next turn.
func (m *member) Flushed() {
	if m.sim.sent.Load() {
		m.flushed(m.core.WillSleep())
	}
}

func (m *member) flushed(willSleep bool) {
	if s := m.sim; !willSleep && s.leavesGap() {
		s.pause(0)
	}
}

// leavesGap reports whether the step is to end because it has sent something.
func (s *Sim) leavesGap() bool {
	return s.sent.Load() && s.sent.Swap(false) && !s.over.Load() && s.givesWay(switchGap)
}

func (m *member) Overran() bool { return m.sim.switches(switchBudget) }

func (m *member) Trace(kind seam.Kind, open func() bool) (running func()) {
	s := m.sim
	if open == nil && !s.journal.detailed {
		if kind == seam.Wake {
			return func() {}
		}
		return m.untraced
	}
	var near [3]uintptr // most tasks come straight from the user, and each frame unwound costs a tenth of a step
	if s.journal.detailed && kind == seam.Task {
		runtime.Callers(2, near[:])
	}
	o := s.originAt(kind, near[len(near)-1])
	if open != nil {
		s.keep(entry{o, m.track, m.life, open, s.elapsed()})
	}
	if !s.journal.detailed || kind == seam.Promise {
		return m.untraced
	}
	return func() { m.running(o) }
}

// running is told just before a traced callback. The listeners of a terminated executor come with no Begin.
func (m *member) running(o origin) {
	s := m.sim
	if th := s.running; th.depth == 0 && o.kind != seam.Wake {
		m.beginStep(th)
	}
	if s.journal.detailed {
		s.attribute(o)
	}
}
