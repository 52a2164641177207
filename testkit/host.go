package testkit

import (
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"github.com/eddy/eddy/internal/core/goroutine"
	"github.com/eddy/eddy/internal/core/list"
	"github.com/eddy/eddy/internal/core/seam"
)

// A host is a machine. It is known by its name, and outlasts its crashes.
type host struct {
	name  string
	index int          // in the order in which the hosts first booted
	skew  atomic.Int64 // a time.Duration by which its wall clock is ahead
	life  *life        // the latest; guarded by the Sim's mu
}

// A life is a host's time from a boot to a crash. The Sim's mu guards it.
type life struct {
	host            *host
	paused, crashed bool
	over            chan struct{} // closed by the crash
	held            []*activity   // would be ready, in this order
	onCrash         list.List[func()]
	plain           *Host       // or nil
	listens         atomic.Bool // it has done so at some time
}

// boot returns the life of a host, which begins now if it has none.
func (s *Sim) boot(name string) *life {
	name, _ = s.net.Name(name)
	s.mu.Lock()
	h := s.hosts[name]
	if h == nil {
		h = &host{name: name, index: len(s.hosts)}
		s.hosts[name] = h
	}
	again := h.life != nil && h.life.crashed
	if h.life == nil || again {
		h.life = &life{host: h, over: make(chan struct{})}
	}
	l := h.life
	s.mu.Unlock()
	if again {
		s.net.Boot(name)
		s.noteFault("", "%s boots", name)
	}
	return l
}

// lifeOf returns the latest life of a host, or nil if it has never booted.
func (s *Sim) lifeOf(name string) *life {
	name, _ = s.net.Name(name)
	s.mu.Lock()
	defer s.mu.Unlock()
	if h := s.hosts[name]; h != nil {
		return h.life
	}
	return nil
}

func (s *Sim) mustLifeOf(name string) *life {
	s.t.Helper()
	l := s.lifeOf(name)
	if l == nil {
		s.check(fmt.Errorf("no such host: %q has no loop and no executor", name))
	}
	return l
}

func (s *Sim) hasCrashed(l *life) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return l.crashed
}

func (s *Sim) isStopped(l *life) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return l.crashed || l.paused
}

// Crash ends a host at once. None of its tasks, timers, listeners, hooks, callbacks, routines or functions runs on, and
// what it leaves unfinished is no leak. If one of them calls Crash, that call does not return, except in a callback of a
// tls.Config. [Sim.Loop] or [Sim.Executor] boots the host again, with its ports free, and it gets nothing that was meant
// for its earlier life.
//
// What the host had put on the wire still arrives. Then the tape decides between the two things that its peers could see.
// After a power cut they hear nothing, until it has booted and answers what they send with a reset. If only its process
// was killed, they get resets and refusals at once. With the strategy [InOrder], as under [New], it is a power cut.
//
// The host's routines are unwound when the simulation has ended, so their deferred calls come after the test's checks.
// A function that is blocked on anything but one of eddy's calls cannot be stopped, but its result is dropped.
func (s *Sim) Crash(host string) {
	s.t.Helper()
	l := s.mustLifeOf(host)
	s.mu.Lock()
	killed := s.chooser.strategy != InOrder && !l.crashed && s.chooser.tape.On(laneNetwork).Uniform(2) == 1
	own := s.current == l
	s.mu.Unlock()
	s.crash(l, killed)
	if s.veil != nil {
		s.veil.all.acquire()
	}
	if f, ok := goroutine.Stepped().(interface{ function() *function }); ok && f.function().owner == l {
		f.function().wait(func() bool { return false })
	} else if own && goroutine.OnExecutor() && s.running != nil {
		s.pause(seam.Never)
	}
}

func (s *Sim) crash(l *life, killed bool) {
	s.mu.Lock()
	was := l.crashed
	l.crashed = true
	s.holdActivitiesLocked(l)
	hooks, plain := slices.Collect(l.onCrash.Drain()), l.plain
	s.mu.Unlock()
	if was {
		return
	}
	close(l.over)
	if killed {
		s.noteFault("crash", "%s crashes: its process is killed", l.host.name)
	} else {
		s.noteFault("crash", "%s crashes: its power is cut", l.host.name)
	}
	s.net.Crash(l.host.name, !killed)
	if plain != nil {
		s.noteFault("", "%s's goroutines run on, with dead sockets and a context that has ended", l.host.name)
		plain.cancel()
	}
	for _, hook := range hooks {
		hook()
	}
}

func (s *Sim) holdActivitiesLocked(l *life) {
	for _, a := range slices.Clone(s.ready) {
		if a.owner == l {
			s.withdrawLocked(a)
			s.enqueueLocked(a)
		}
	}
	for _, a := range slices.Clone(s.alarms.heap) {
		if a.owner == l && l.crashed {
			s.enqueueLocked(a)
		}
	}
}

// Pause stops a host's callbacks, routines and functions until [Sim.Resume], as a long collection or a stalled machine
// would. Its clocks go on, and its kernel still takes connections and input.
func (s *Sim) Pause(host string) {
	s.t.Helper()
	l := s.mustLifeOf(host)
	s.setPaused(l, true)
	s.noteFault("pause", "%s is paused", l.host.name)
}

// Resume undoes [Sim.Pause].
func (s *Sim) Resume(host string) {
	s.t.Helper()
	l := s.mustLifeOf(host)
	s.setPaused(l, false)
	s.noteFault("", "%s goes on", l.host.name)
}

func (s *Sim) setPaused(l *life, paused bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if l.paused = paused; paused {
		s.holdActivitiesLocked(l)
		return
	}
	held := l.held
	l.held = nil
	for _, a := range held {
		a.held = false
		s.enqueueLocked(a)
	}
}

func (s *Sim) resumeAll() {
	for _, m := range s.membersFrom(0) {
		s.setPaused(m.life, false)
	}
}

// SetSkew sets a host's wall clock ahead of [Sim.Now] by d, or behind if d is negative. It lasts through a crash. As with
// [Sim.StepWallClock], timers and timeouts do not notice.
func (s *Sim) SetSkew(host string, d time.Duration) {
	s.t.Helper()
	h := s.mustLifeOf(host).host
	h.skew.Store(int64(d))
	s.noteFault("skew", "%s's clock is off by %v", h.name, d)
	s.noteUnskewed(h)
}

func (s *Sim) noteUnskewed(h *host) {
	s.mu.Lock()
	plain := h.life.plain != nil
	s.mu.Unlock()
	if plain {
		s.t.Helper()
		s.t.Logf("testkit: the skew of %s is for its executors: time.Now is the same on every host", h.name)
	}
}
