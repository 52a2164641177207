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
type function struct {
	ctx    context.Context
	sim    *Sim
	track  string
	origin origin

	number   atomic.Uint64 // its goroutine's, once that runs
	returned atomic.Bool
	gate     chan struct{}
	ended    chan struct{}
	canceled bool // the driver has seen its context end
}

func (s *Sim) spawn(ctx context.Context, m *member, work func(rejoin func())) {
	f := &function{ctx: ctx, sim: s, track: m.track, origin: s.originOf("function")}
	f.gate, f.ended = make(chan struct{}), make(chan struct{})
	s.wake(&activity{run: func() error { return f.start(work) }}, 0)
}

func (f *function) start(work func(rejoin func())) error {
	s := f.sim
	s.beginCallback(f.track, f.origin)
	f.canceled = f.ctx.Err() != nil
	go func() {
		defer close(f.ended)
		defer f.announce()
		f.number.Store(goroutine.Number())
		work(f.rejoin)
	}()
	s.doze(200 * time.Microsecond) // most return at once, and a look at the goroutines stops the world
	err := s.settle(f)
	if f.returned.Load() {
		f.finish()
	} else {
		s.parked = append(s.parked, f)
	}
	return err
}

func (f *function) announce() {
	if !f.returned.Swap(true) {
		select {
		case f.sim.stirred <- struct{}{}:
		default:
		}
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
}

// doze waits on the real clock, but no longer than until a function returns.
func (s *Sim) doze(d time.Duration) {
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
		if last == nil || allBlocked(numbers) {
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
	s.parked = slices.DeleteFunc(s.parked, func(f *function) bool {
		returned := f.returned.Load()
		if returned {
			s.after(0, func() {
				s.beginCallback(f.track, origin{kind: "function returns", site: f.origin.site, step: f.origin.step})
				f.finish()
			})
		}
		return returned
	})
	return err
}

// outwait is the last resort of a simulation with nothing to do: a parked function may be waiting for the real world.
// It reports whether one returned.
func (s *Sim) outwait() bool {
	for start := time.Now(); len(s.parked) > 0; s.doze(10 * time.Millisecond) {
		if slices.ContainsFunc(s.parked, func(f *function) bool { return f.returned.Load() }) {
			return true
		}
		if s.t.Failed() || time.Since(start) > s.cfg.Patience {
			break
		}
	}
	return false
}
