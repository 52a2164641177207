package testkit

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/eddy/eddy/internal/core/goroutine"
	"github.com/eddy/eddy/internal/core/list"
)

// A function is blocking work, on a real goroutine. Its step lasts until it returns, so virtual time waits for it,
// or until it is blocked on something that the simulation may have to provide. Then it is parked, and when it does
// return, rejoin holds it until a step of its own publishes the result.
//
// A wait in eddy's own calls is known to the simulation, and ends in a step too. A wait on anything else ends by itself.
type function struct {
	goroutine.Life
	ctx      context.Context
	receives bool // it only waits for channels, on behalf of a routine
	sim      *Sim
	track    string
	owner    *life
	origin   origin

	driver   uint64        // the number of the goroutine that steps the simulation
	number   atomic.Uint64 // its goroutine's, once that runs
	returned atomic.Bool
	gate     chan struct{}
	ended    chan struct{}
	until    atomic.Pointer[func() bool] // what it is in Wait for; or nil
	woken    chan struct{}
	doomed   chan struct{} // closed to unwind it, if its host has crashed

	// The driver's own.
	node     list.Node[*function]
	parking  int         // its place among those that have been parked; zero while it is not
	canceled bool        // it has seen the context end
	ready    func() bool // is until, once it has seen that, and unless a step is queued for it
}

// functions are the driver's own, but for the last two fields.
//
// There may be thousands of those that receive, so each step does not ask them what has become of them. They tell.
type functions struct {
	all         list.List[*function] // that have started and not finished
	parked      []*function          // but for those that receive
	receivers   int                  // that are parked
	parkings    int
	unseenSteps int  // since the last look at the parked ones
	lockedOut   bool // one was last seen waiting for a mutex

	received    []*function // have returned since the last look; guarded by the Sim's mu
	interrupted atomic.Bool // the context of one that receives has ended since then
}

func (fs *functions) anyParked() bool { return len(fs.parked) > 0 || fs.receivers > 0 }

func (s *Sim) spawn(f *function, m *member, work func(rejoin func())) {
	f.Life, f.sim, f.track, f.owner, f.origin, f.node.Value = m, s, m.track, m.life, s.originOf("function"), f
	f.gate, f.ended, f.woken = make(chan struct{}), make(chan struct{}), make(chan struct{}, 1)
	f.doomed = make(chan struct{})
	s.wake(&activity{owner: m.life, run: func() error { return f.start(work) }}, 0)
}

func (f *function) start(work func(rejoin func())) error {
	s := f.sim
	s.beginCallback(f.track, f.origin)
	f.canceled, f.driver = f.ctx.Err() != nil, goroutine.Number()
	if own, ok := f.ctx.(*ownContext); ok && f.receives && !f.canceled {
		own.interrupts.Store(true)
	}
	s.functions.all.Push(&f.node)
	go func() {
		defer close(f.ended)
		defer f.announce()
		if s.veil == nil { // or work has another goroutine
			goroutine.EnterStepped(f)
			defer goroutine.Leave()
		}
		f.number.Store(goroutine.Number())
		work(f.rejoin)
	}()
	return f.follow()
}

// follow is the rest of a step in which f runs.
func (f *function) follow() error {
	s, fs := f.sim, &f.sim.functions
	if !f.receives && s.bubble == nil {
		s.doze(200 * time.Microsecond) // most return at once, and a look at the goroutines stops the world
	}
	err := s.settle([]*function{f}, false)
	switch {
	case s.hasCrashed(f.owner):
	case !f.returned.Load():
		fs.parkings++
		f.parking = fs.parkings
		if f.receives {
			fs.receivers++
		} else {
			fs.parked = append(fs.parked, f)
		}
	case s.givesWay(switchReturn):
		f.queueReturn()
	default:
		f.finish()
	}
	return err
}

func (f *function) queueReturn() {
	f.sim.after(f.owner, 0, func() {
		f.sim.beginCallback(f.track, origin{kind: "function returns", site: f.origin.site, step: f.origin.step})
		f.finish()
	})
}

func (f *function) announce() {
	if s := f.sim; !f.returned.Load() {
		s.mu.Lock()
		if f.receives {
			s.functions.received = append(s.functions.received, f)
		}
		f.returned.Store(true)
		s.mu.Unlock()
		s.stir()
	}
}

func (s *Sim) stir() {
	select {
	case s.stirred <- struct{}{}:
	default:
	}
}

// stirBubble ends a nap, since there may be something to do.
func (s *Sim) stirBubble() {
	if s.bubble != nil {
		s.stir()
	}
}

func (f *function) function() *function { return f }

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
	f.sim.functions.all.Remove(&f.node)
}
