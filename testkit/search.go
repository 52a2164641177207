package testkit

import (
	"math"
	"testing"

	"github.com/eddy/eddy/internal/sim/tape"
)

// A search looks for a run of body that fails.
type search struct {
	plan
	t    testing.TB
	name string // of the test that replays a failure and owns the saved tapes
	body func(testing.TB, *Sim)

	hurried bool // a fuzzer would take a long search for a hang
	tally   *tally
	bubbler *bubbler // or nil

	runs  int
	skips int
}

func newSearch(t testing.TB, cfg Config, body func(testing.TB, *Sim)) *search {
	t.Helper()
	p, err := newPlan(cfg)
	if err != nil {
		t.Fatal(err)
	}
	if body == nil {
		t.Fatal("testkit: body is nil")
	}
	x := &search{plan: p, t: t, name: t.Name(), body: body, tally: newTally()}
	if cfg.Races && !raceEnabled {
		t.Log("testkit: Config.Races has checked nothing, since it needs go test -race")
	}
	if cfg.Bubble {
		x.bubbler = newBubbler(t)
	}
	return x
}

// A run is a finished simulation.
type run struct {
	*recorder
	sim   *Sim
	stuck bool // it could not be ended
}

func (r run) script() tape.Script { return r.sim.chooser.tape.Script() }

type runMode struct {
	detailed, veiled bool
	answers          []int // of an earlier run, for a veiled one
}

func (x *search) play(c chooser, mode runMode) (r run) {
	body := func(started func(run)) {
		t := &recorder{TB: x.t, blocks: x.cfg.Bubble, silent: mode.veiled}
		s := newSim(t, x.cfg, c)
		s.journal.detailed, s.journal.marking, s.coroutines = mode.detailed, true, !mode.veiled
		t.onFail, t.muted, t.enter = s.freeze, &s.over, s.noteTest
		if mode.veiled {
			s.veil, s.answers.known = newVeil(), mode.answers
		}
		started(run{recorder: t, sim: s})
		s.begin()
		t.Cleanup(func() { s.close() })
		t.run(func() { x.body(t, s) })
	}
	if x.bubbler != nil {
		return x.bubbler.play(x.cfg.Patience, body)
	}
	body(func(started run) { r = started })
	return r
}

func (x *search) replay(script tape.Script, detailed bool) run {
	return x.play(replaying(x.cfg, script), runMode{detailed: detailed})
}

// auditEvery is how often a run that passed is made twice, to see that the body is deterministic.
const auditEvery = 32

// explore makes the runs that the configuration asks for, and returns the first failure or nil.
func (x *search) explore() *Failure {
	x.t.Helper()
	c := x.first()
	for n := 1; ; n++ {
		r, failure := x.try(c, n%auditEvery == 1)
		x.tally.add(x.t, r.sim, x.cfg.Runs)
		if failure != nil || x.cfg.Tape != "" {
			return failure
		}
		if !x.everyTape {
			if n == x.cfg.Runs {
				return x.tally.neverReached()
			}
			c = drawing(x.cfg, n, r.sim.chooser.contests)
			continue
		}
		next, more := r.sim.chooser.tape.Next()
		if !more {
			return x.tally.neverReached()
		}
		if n == x.cfg.Runs {
			x.t.Fatalf("testkit: Exhaustive has made %d runs (Config.Runs), all passing, and there are more: "+
				"make the case smaller, set Config.WholeIO, or use another Strategy", n)
		}
		c = replaying(x.cfg, next)
	}
}

// try makes one run, and turns it into a Failure if it is one.
func (x *search) try(c chooser, audit bool) (run, *Failure) {
	x.runs++
	races := racesSoFar()
	r := x.play(c, runMode{})
	x.tally.noteReached(r.sim)
	if r.skipped {
		x.skips++
	}
	if x.cfg.Races && raceEnabled && !r.failed {
		if failure := x.lookForRaces(r, races); failure != nil {
			return r, failure
		}
	}
	switch {
	case r.stuck:
		return r, x.stuckFailure(r)
	case x.cfg.Bubble && r.failed:
		return r, x.uncertainFailure(r)
	case x.cfg.Bubble || !r.failed && !audit:
		return r, nil
	}
	if again := x.replay(r.script(), false); differ(r, again) != "" {
		return r, x.unrepeatable(r, again)
	}
	if !r.failed {
		return r, nil
	}
	script := r.script()
	if x.cfg.Tape == "" {
		script = x.shrink(r, 1)
	}
	shown := x.replay(script, true)
	if !shown.failed {
		return r, x.unrepeatable(r, shown)
	}
	return r, x.failure(shown, script, shown.log.String())
}

// failure describes a detailed run.
func (x *search) failure(r run, script tape.Script, log string) *Failure {
	j := &r.sim.journal
	return &Failure{Run: x.runs, Log: log, Trace: r.sim.Trace(), story: j.story, step: j.failedIn, Tape: tape.Format(script)}
}

// shrink takes only tapes that fail at the same line, so that it does not trade the failure for another. They have to
// do so the given number of times.
func (x *search) shrink(r run, times int) tape.Script {
	runs, steps := 5000, 5_000_000
	switch {
	case x.cfg.ShrinkRuns != 0:
		runs, steps = x.cfg.ShrinkRuns, math.MaxInt
	case x.hurried || x.cfg.Bubble:
		runs, steps = runs/10, steps/10
	}
	return tape.Shrink(r.script(), func(script tape.Script) bool {
		for range times {
			other := x.replay(script, false)
			if other.stuck {
				runs = 0
				return false
			}
			runs, steps = runs-1, steps-other.sim.journal.steps
			if !other.failed || other.failedAt != r.failedAt {
				return false
			}
		}
		return true
	}, func() bool { return runs > 0 && steps > 0 })
}
