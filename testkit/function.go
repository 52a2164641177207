package testkit

import (
	"context"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"github.com/eddy/eddy/internal/core/goroutine"
)

// A function is blocking work, on a real goroutine. Its step lasts until it returns, so virtual time waits for it,
// or until it is blocked on something that the simulation may have to provide. Then it is parked, and when it does
// return, rejoin holds it until a step of its own publishes the result.
//
// A wait in eddy's own calls is known to the simulation, and ends in a step too. A wait on anything else ends by itself.
type function struct {
	goroutine.Life
	ctx    context.Context
	sim    *Sim
	track  string
	owner  *life
	origin origin

	driver   uint64        // the number of the goroutine that steps the simulation
	number   atomic.Uint64 // its goroutine's, once that runs
	returned atomic.Bool
	gate     chan struct{}
	ended    chan struct{}
	until    atomic.Pointer[func() bool] // what it is in Wait for; or nil
	woken    chan struct{}
	doomed   chan struct{} // closed to unwind it, if its host has crashed

	// The driver's own.
	canceled bool        // it has seen the context end
	ready    func() bool // is until, once it has seen that, and unless a step is queued for it
}

func (s *Sim) spawn(ctx context.Context, m *member, work func(rejoin func())) {
	f := &function{Life: m, ctx: ctx, sim: s, track: m.track, owner: m.life, origin: s.originOf("function")}
	f.gate, f.ended, f.woken = make(chan struct{}), make(chan struct{}), make(chan struct{}, 1)
	f.doomed = make(chan struct{})
	s.wake(&activity{owner: m.life, run: func() error { return f.start(work) }}, 0)
}

func (f *function) start(work func(rejoin func())) error {
	s := f.sim
	s.beginCallback(f.track, f.origin)
	f.canceled, f.driver = f.ctx.Err() != nil, goroutine.Number()
	s.functions = append(s.functions, f)
	go func() {
		defer close(f.ended)
		defer f.announce()
		goroutine.EnterStepped(f)
		defer goroutine.Leave()
		f.number.Store(goroutine.Number())
		work(f.rejoin)
	}()
	return f.follow()
}

// follow is the rest of a step in which f runs.
func (f *function) follow() error {
	s := f.sim
	s.doze(200 * time.Microsecond) // most return at once, and a look at the goroutines stops the world
	err := s.settle(f)
	switch {
	case s.hasCrashed(f.owner):
	case f.returned.Load():
		f.finish()
	default:
		s.parked = append(s.parked, f)
	}
	return err
}

func (f *function) announce() {
	if !f.returned.Swap(true) {
		f.sim.stir()
	}
}

func (s *Sim) stir() {
	select {
	case s.stirred <- struct{}{}:
	default:
	}
}

func (f *function) rejoin() {
	f.announce()
	select {
	case <-f.gate:
	case <-f.sim.ended:
	}
}

func (f *function) finish() {
	close(f.gate)
	<-f.ended
	f.sim.functions = slices.DeleteFunc(f.sim.functions, func(other *function) bool { return other == f })
}

// doze waits on the real clock, but no longer than until a function returns or calls Wait.
func (s *Sim) doze(d time.Duration) {
	s.dozes.Add(1)
	defer s.dozes.Add(1)
	timer := time.NewTimer(d)
	defer timer.Stop()
	select {
	case <-s.stirred:
	case <-timer.C:
	}
}

// settle waits until each of fs has returned or is blocked.
func (s *Sim) settle(fs ...*function) error {
	start := time.Now()
	for pause := 100 * time.Microsecond; ; pause = min(2*pause, 20*time.Millisecond) {
		var numbers []uint64
		var last *function
		for _, f := range fs {
			if !f.returned.Load() {
				numbers, last = append(numbers, f.number.Load()), f
			}
		}
		if last == nil || allBlocked(numbers, s.waking > 0) {
			for _, f := range fs {
				if ready := f.until.Load(); ready != nil {
					f.ready = *ready
				}
			}
			return nil
		}
		if time.Since(start) > s.cfg.Patience {
			return fmt.Errorf("the %s has neither returned nor waited on a channel in %v of real time (Config.Patience)\n%s",
				last.origin.on(last.track), s.cfg.Patience, goroutine.Stack(last.number.Load()))
		}
		s.doze(pause)
	}
}

// maxUnseenSteps keeps a simulation that is never idle from starving its parked functions.
const maxUnseenSteps = 1000

// noticeFunctions gives a step to each parked function that has returned. To know that is slow, so it looks only when
// a context has ended, all is idle or many steps have passed, which are the same moments in every replay.
func (s *Sim) noticeFunctions(idle bool) error {
	s.parked = slices.DeleteFunc(s.parked, func(f *function) bool { return s.hasCrashed(f.owner) || s.queueWake(f) })
	s.unseenSteps++
	look := idle || s.unseenSteps > maxUnseenSteps
	for _, f := range s.parked {
		if !f.canceled && f.ctx.Err() != nil {
			f.canceled, look = true, true
		}
	}
	if !look {
		return nil
	}
	s.unseenSteps = 0
	err := s.settle(s.parked...)
	for i := s.nextInTurn(); err == nil && i >= 0; i = s.nextInTurn() {
		s.parked[i].wake()
		err = s.settle(s.parked...)
	}
	s.parked = slices.DeleteFunc(s.parked, func(f *function) bool {
		returned := f.returned.Load()
		if returned {
			s.after(f.owner, 0, func() {
				s.beginCallback(f.track, origin{kind: "function returns", site: f.origin.site, step: f.origin.step})
				f.finish()
			})
		}
		return returned || s.queueWake(f)
	})
	return err
}

// outwait is the last resort of a simulation with nothing to do: a parked function may be waiting for the real world.
// It reports whether one has returned or may go on.
func (s *Sim) outwait() bool {
	for start := time.Now(); len(s.parked) > 0; s.doze(10 * time.Millisecond) {
		if slices.ContainsFunc(s.parked, func(f *function) bool {
			ready := f.until.Load()
			return f.returned.Load() || ready != nil && (*ready)() && !s.isStopped(f.owner)
		}) {
			return true
		}
		if s.t.Failed() || time.Since(start) > s.cfg.Patience {
			break
		}
	}
	return false
}
