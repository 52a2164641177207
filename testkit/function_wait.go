package testkit

import (
	"runtime"
	"time"

	"github.com/eddy/eddy/internal/core/goroutine"
)

// stuckCheck is how often, on the real clock, a function whose wait is over looks whether its step can still come.
const stuckCheck = 100 * time.Millisecond

// Wait implements [goroutine.Stepper]. In a bubble a timer of package time may end the wait, of which the simulation would
// not hear. So there the function waits by itself, and then in Woke.
func (f *function) Wait(ready func() bool) bool { return f.sim.bubble == nil && f.wait(ready) }

// Woke implements [goroutine.Stepper].
func (f *function) Woke() {
	if ready := func() bool { return true }; f.sim.bubble != nil {
		f.until.Store(&ready)
		f.sim.stir()
		f.awaitStep(ready)
	}
}

func (f *function) wait(ready func() bool) bool {
	for !ready() {
		f.until.Store(&ready)
		f.sim.stir()
		if !f.awaitStep(ready) {
			return false
		}
	}
	return true
}

// awaitStep returns false if the simulation ends first.
//
// The step never comes if the test or a callback is itself blocked on f, as on a mutex that f holds or a channel to which
// it will send. Then f goes on without one. A step that was queued for it finds it further along, and only wakes it early.
func (f *function) awaitStep(ready func() bool) bool {
	s := f.sim
	check := time.NewTicker(stuckCheck)
	defer check.Stop()
	if s.bubble != nil {
		check.Stop()
	}
	for {
		dozes := s.dozes.Load()
		select {
		case <-f.woken:
			return true
		case <-f.doomed:
			runtime.Goexit()
		case <-s.ended:
			return false
		case <-check.C:
			awake := func() bool { return dozes%2 == 0 && s.dozes.Load() == dozes }
			if awake() && !s.isStopped(f.owner) && ready() && isStuck(f.driver, goroutine.Number()) && awake() {
				f.until.Store(nil)
				return true
			}
		}
	}
}

// Proceed implements [goroutine.Stepper].
func (f *function) Proceed() { f.wait(func() bool { return !f.sim.isStopped(f.owner) }) }

// unwindCrashed ends the functions of crashed hosts one at a time, so that they meet neither each other nor the next run.
func (s *Sim) unwindCrashed() (crashed []*function) {
	for f := range s.functions.all.All() {
		if s.hasCrashed(f.owner) {
			crashed = append(crashed, f)
			close(f.doomed)
			_ = s.settle([]*function{f}, false) // the test is over
		}
	}
	return crashed
}

func (f *function) mayWake() bool { return f.ready != nil && f.ready() }

func (f *function) wake() {
	f.ready = nil
	f.until.Store(nil)
	f.woken <- struct{}{}
}

// queueWake gives f a step if its Wait is over, and reports whether it did.
func (s *Sim) queueWake(f *function) bool {
	if !f.mayWake() {
		return false
	}
	o := origin{kind: "function goes on", site: f.origin.site, step: s.journal.steps}
	f.parking = 0
	s.wake(&activity{owner: f.owner, run: func() error {
		s.beginCallback(f.track, o)
		f.wake()
		return f.follow()
	}}, 0)
	return true
}
