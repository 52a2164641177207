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
	return &search{plan: p, t: t, name: t.Name(), body: body, tally: newTally()}
}

// A run is a finished simulation.
type run struct {
	*recorder
	sim *Sim
}

func (r run) script() tape.Script { return r.sim.chooser.tape.Script() }

func (x *search) play(c chooser, detailed bool) run {
	t := &recorder{TB: x.t}
	s := newSim(t, x.cfg, c)
	s.journal.detailed, s.journal.marking, t.onFail = detailed, true, s.freeze
	t.muted, s.coroutines = &s.over, true
	t.Cleanup(func() { s.close() })
	t.run(func() { x.body(t, s) })
	return run{t, s}
}

func (x *search) replay(script tape.Script, detailed bool) run {
	return x.play(replaying(x.cfg, script), detailed)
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
	r := x.play(c, false)
	x.tally.noteReached(r.sim)
	if r.skipped {
		x.skips++
	}
	if !r.failed && !audit {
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
		script = x.shrink(r)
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

// shrink takes only tapes that fail at the same line, so that it does not trade the failure for another.
func (x *search) shrink(r run) tape.Script {
	runs, steps := 5000, 5_000_000
	switch {
	case x.cfg.ShrinkRuns != 0:
		runs, steps = x.cfg.ShrinkRuns, math.MaxInt
	case x.hurried:
		runs, steps = runs/10, steps/10
	}
	return tape.Shrink(r.script(), func(script tape.Script) bool {
		other := x.replay(script, false)
		runs, steps = runs-1, steps-other.sim.journal.steps
		return other.failed && other.failedAt == r.failedAt
	}, func() bool { return runs > 0 && steps > 0 })
}
