package testkit

import (
	"errors"
	"fmt"
	"time"

	"github.com/eddy/eddy/internal/core/goroutine"
	"github.com/eddy/eddy/internal/core/list"
	"github.com/eddy/eddy/internal/core/seam"
	"github.com/eddy/eddy/internal/core/setting"
	"github.com/eddy/eddy/promise"
)

// Step runs one callback: a task, a listener, a timer, a channel's callback, or a function of [executor.Go]. It
// returns false if none can run until the clock moves.
func (s *Sim) Step() bool {
	before := s.callbacks
	stepped := func() bool { return s.callbacks > before }
	if err := s.drive(goal{what: "a callback", reached: stepped, optional: true}); err != nil {
		s.t.Helper()
		s.check(err)
	}
	return stepped()
}

// RunUntilIdle steps until nothing can run until the clock moves.
func (s *Sim) RunUntilIdle() {
	if err := s.drive(idle); err != nil {
		s.t.Helper()
		s.check(err)
	}
}

// Advance moves the clock on by d. It stops at each deadline on the way, and there runs until idle. Each stop has a
// budget of steps, and the whole call 100 budgets.
func (s *Sim) Advance(d time.Duration) {
	g := idle
	g.horizon, g.advancing = min(seam.After(s.elapsed(), d), seam.Never-1), true
	err := setting.NotNegative("testkit: Advance's duration", d)
	if err == nil {
		err = s.drive(g)
	}
	if err != nil {
		s.t.Helper()
		s.check(err)
	}
	s.now.Store(int64(max(g.horizon, s.elapsed())))
}

// RunUntil steps, and moves the clock whenever all is idle, until cond is true. It asks after each step. If nothing
// is left to happen, or the budget of steps ends, it fails the test with what, which names the condition.
func (s *Sim) RunUntil(what string, cond func() bool) {
	err := errors.New("the cond given to RunUntil is nil")
	if cond != nil {
		err = s.drive(goal{what: what, reached: s.recorded(cond), horizon: seam.Never, polled: true})
	}
	if err != nil {
		s.t.Helper()
		s.check(err)
	}
}

// Await is [Sim.RunUntil] f completes, and returns f's result. f's listeners may have yet to run.
// Use it in place of [promise.Future.Await], which would wait for a simulation that nobody steps.
func Await[T any](s *Sim, f *promise.Future[T]) (T, error) {
	err := errors.New("the future given to Await is nil")
	if f != nil {
		if s.bubble != nil { // a timer of package time may complete it
			waiter := &list.Node[goroutine.Waker]{Value: stirrer{s}}
			goroutine.WaitableOf(f).AddWaiter(waiter, true)
			defer goroutine.WaitableOf(f).RemoveWaiter(waiter)
		}
		err = s.drive(goal{what: "the future to complete", reached: f.IsDone, horizon: seam.Never})
	}
	if err != nil {
		s.t.Helper()
		s.check(err)
	}
	return f.Result()
}

type stirrer struct{ s *Sim }

func (w stirrer) Wake() {
	defer w.s.hushed()()
	w.s.stir()
}

// A goal is what the test is stepping toward.
type goal struct {
	what     string
	reached  func() bool
	optional bool          // running out of things to do is as good
	horizon  time.Duration // how far the clock may go when all is idle
	budget   int           // zero is Config.MaxSteps

	advancing bool // the horizon binds a slipping clock too, and each deadline renews the budget
	polled    bool // it may be reached with nothing to stir a bubble
}

// advanceBudgets ends an Advance that has a repeating timer to run for ever.
const advanceBudgets = 100

var idle = goal{what: "everything to be idle", reached: func() bool { return false }, optional: true}

// drive steps for the test.
func (s *Sim) drive(g goal) error {
	backstage := s.veil != nil && !s.onstage()
	switch {
	case s.bubble == nil || backstage:
	case s.isTest():
		defer s.bubble.takeOver()()
	case !s.over.Load():
		return errors.New("only the test's goroutine can step the simulation or wait for it")
	}
	if s.veil == nil || backstage {
		return s.run(g)
	}
	s.veil.test.release()
	s.veil.all.acquire()
	defer s.reveal()
	return s.run(g)
}

// run is the one loop that runs a simulation.
func (s *Sim) run(g goal) error {
	switch {
	case s.over.Load():
		return errors.New("this Sim's test or run has ended")
	case s.stepping.Load():
		return errors.New("the simulation is being stepped already: a callback cannot step it or wait for it; use a listener")
	case s.bubble != nil:
		s.bubble.restartQuiet()
	}
	if g.budget == 0 {
		g.budget = s.cfg.MaxSteps
	}
	if s.coroutines {
		unlockThread()
	}
	for steps, earlier := 0, 0; ; {
		if s.bubble != nil {
			s.bubble.rest()
			if s.halted.Swap(false) {
				return errHalted
			}
		}
		if g.reached() {
			return nil
		}
		runnable, err := s.notice()
		switch {
		case err != nil:
			return err
		case runnable && steps == g.budget:
			return fmt.Errorf("gave up waiting for %s after %d steps (Config.MaxSteps), at %v%s%s",
				g.what, steps, s.elapsed(), s.Trace().busiest(), s.unfinished())
		case runnable && earlier/advanceBudgets >= g.budget:
			return fmt.Errorf("gave up advancing to %v after %d steps (%d × Config.MaxSteps), at %v%s",
				g.horizon, earlier, advanceBudgets, s.elapsed(), s.Trace().busiest())
		case runnable:
			steps++
			if err := s.step(g); err != nil {
				return err
			}
		case s.jump(g):
			if g.advancing {
				steps, earlier = 0, earlier+steps
			}
		case g.optional || g.reached():
			return nil
		case !s.outwait():
			return fmt.Errorf("waiting for %s, but at %v nothing is left to run and no timer is set%s",
				g.what, s.elapsed(), s.unfinished())
		}
	}
}

func (s *Sim) step(g goal) error {
	s.stepping.Store(true)
	defer s.endStep()
	var err error
	if a := s.pick(g); a != nil {
		if s.bubble != nil {
			s.bubble.beforeStep()
		}
		if s.veil != nil {
			defer s.noteRace(racesSoFar())
		}
		err = a.run()
	}
	if s.overgrown.Load() {
		s.sweep()
	}
	if s.halted.Load() {
		s.halted.Store(false)
		return errHalted
	}
	return err
}

func (s *Sim) endStep() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.current = nil
	s.stepping.Store(false)
}
