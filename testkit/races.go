package testkit

import (
	"errors"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/eddy/eddy/internal/core/goroutine"
	"github.com/eddy/eddy/internal/sim/tape"
)

// This file is Config.Races. A run that has passed is made again under a veil, and only the race detector's verdict counts there.
//
// It takes two runs because the test may look at any state between steps. To let it, all that came before has to happen before
// all that follows. So the second run asks the condition of a RunUntil only when the first found it true.

// lookForRaces returns the failure that a race is, or nil. before is how many the detector had reported when first began.
func (x *search) lookForRaces(first run, before int) *Failure {
	script, step := first.script(), 0
	tries := 1
	if x.cfg.Tape != "" { // A sync.Pool, such as that of package fmt, orders its users by chance.
		tries = replays
	}
	for ; racesSoFar() == before; tries-- {
		if tries == 0 {
			return nil
		}
		veiled := x.play(replaying(x.cfg, first.script()), runMode{veiled: true, answers: first.sim.answers.given})
		if veiled.stuck {
			return x.stuckFailure(veiled)
		}
		if _, same := sameSteps(first, veiled); !same && !x.cfg.Bubble && tries == 1 {
			x.tally.strayed++
		}
		step = veiled.sim.racedIn
	}
	log := "testkit: a data race. The race detector's report, above, has both lines. If one is in a checker, use Sim.Observe.\n" +
		"The detector reports a race only once, so the tape is not shrunk. It has one count for all tests that run in parallel.\n"
	if x.cfg.Bubble {
		return &Failure{Run: x.runs, Log: log, Tape: tape.Format(script), parted: true}
	}
	f := x.failure(x.replay(script, true), script, log)
	if i := slices.IndexFunc(f.Trace, func(e Event) bool { return e.Step == step }); i >= 0 {
		f.Trace, f.step = f.Trace[:i+1], step
		f.story = slices.DeleteFunc(f.story, func(e Event) bool { return e.Step > step })
	}
	return f
}

// noteRace follows each step under a veil.
func (s *Sim) noteRace(before int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.racedIn == 0 && racesSoFar() > before {
		s.racedIn = s.journal.steps
	}
}

// answers are, for each call of RunUntil, how often its condition was false. Only the test uses them.
type answers struct{ given, known []int }

// recorded returns what RunUntil asks in place of cond.
func (s *Sim) recorded(cond func() bool) func() bool {
	a := &s.answers
	call := len(a.given)
	a.given = append(a.given, 0)
	return func() (met bool) {
		switch known := call < len(a.known); {
		case s.veil == nil:
			met = cond()
		case !known || a.given[call] >= a.known[call]:
			s.reveal()
			met = cond() || known && s.bubble == nil // one that counts its calls has missed some
			s.veil.test.release()
		}
		if !met {
			a.given[call]++
		}
		return met
	}
}

// reveal lets the test look at anything.
func (s *Sim) reveal() {
	v := s.veil
	if v == nil {
		return
	}
	v.all.acquire()
	v.mu.Lock()
	notes := v.notes
	v.notes = nil
	v.mu.Unlock()
	for _, note := range notes {
		note()
	}
}

// onstage reports whether the test has to make a call that steps by way of backstage, to learn nothing from it.
func (s *Sim) onstage() bool { return s.veil != nil && !peek(&s.veil.backstage) }

func (s *Sim) backstage(fn func()) {
	v := s.veil
	if s.bubble != nil && s.isTest() {
		defer s.bubble.takeOver()()
	}
	v.test.release()
	poke(&v.backstage, true)
	defer poke(&v.backstage, false)
	v.aside(fn)
}

// behind is backstage for a call after which the test may look at anything, unless that has taken no step. It reports whether
// it has made the call.
func (s *Sim) behind(call func()) bool {
	if !s.onstage() {
		return false
	}
	s.backstage(call)
	if peek(&s.party) == nil {
		s.reveal()
	}
	return true
}

func (s *Sim) isTest() bool { return goroutine.ID(s.test.Load()) == goroutine.Current() }

// An observer is the lock of Observe, which its holder may take again.
type observer struct {
	mu     sync.Mutex
	holder atomic.Uint64
}

// Observe calls fn, which keeps a checker's own state: what several executors record for the test to judge. [Config.Races] leaves
// that state alone, and takes the call for no order between them. Any goroutine may call it, and the calls do not overlap.
//
// fn must not wait, and nothing but the test may depend on it: where Races looks, fn is put off until the test next has its turn.
func (s *Sim) Observe(fn func()) {
	switch v, o, caller := s.veil, &s.observer, uint64(goroutine.Current()); {
	case fn == nil:
		s.t.Helper()
		s.check(errors.New("the fn given to Observe is nil"))
	case v != nil && s.isTest():
		s.reveal()
		fn()
	case v != nil:
		v.aside(func() {
			v.mu.Lock()
			defer v.mu.Unlock()
			v.notes = append(v.notes, fn)
		})
	case o.holder.Load() == caller:
		fn()
	default:
		o.mu.Lock()
		defer o.mu.Unlock()
		o.holder.Store(caller)
		defer o.holder.Store(0)
		fn()
	}
}
