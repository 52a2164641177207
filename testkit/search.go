package testkit

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/eddy/eddy/internal/sim/tape"
)

// A Failure is a run that failed, made as simple as it could be.
type Failure struct {
	Run   int    // which run found it, from 1
	Log   string // what the run logged, its errors included
	Trace Trace  // the steps up to the first error
	Tape  string // its choices, for [Config.Tape] or EDDY_TAPE

	// Unrepeatable is set if the same choices did not give the same run twice, whether or not either failed. Then the
	// tape is not shrunk, and may not replay.
	Unrepeatable bool
}

// String returns the log and the end of the trace.
func (f *Failure) String() string { return f.Log + "\n" + f.Trace.tail() }

// A search looks for a run of body that fails.
type search struct {
	plan
	t    testing.TB
	name string // of the test that replays a failure and owns the saved tapes
	body func(testing.TB, *Sim)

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
	return &search{plan: p, t: t, name: t.Name(), body: body}
}

// A run is a finished simulation.
type run struct {
	*recorder
	sim *Sim
}

func (r run) values() []int { return r.sim.chooser.tape.Values() }

func (x *search) play(c chooser, detailed bool) run {
	t := &recorder{TB: x.t}
	s := newSim(t, x.cfg, c)
	s.journal.detailed, s.journal.marking, t.onFail = detailed, true, s.freeze
	t.Cleanup(func() { s.close() })
	t.run(func() { x.body(t, s) })
	return run{t, s}
}

func (x *search) replay(values []int, detailed bool) run {
	return x.play(replaying(x.cfg, values), detailed)
}

// auditEvery is how often a run that passed is made twice, to see that the body is deterministic.
const auditEvery = 32

// explore makes the runs that the configuration asks for, and returns the first failure or nil.
func (x *search) explore() *Failure {
	x.t.Helper()
	c := x.first()
	for n := 1; ; n++ {
		r, failure := x.try(c, n%auditEvery == 1)
		if failure != nil || x.cfg.Tape != "" {
			return failure
		}
		if !x.everyTape {
			if n == x.cfg.Runs {
				return nil
			}
			c = drawing(x.cfg, n, r.sim.chooser.contests)
			continue
		}
		next, more := r.sim.chooser.tape.Next()
		if !more {
			return nil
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
	if r.skipped {
		x.skips++
	}
	if !r.failed && !audit {
		return r, nil
	}
	if again := x.replay(r.values(), false); differ(r, again) != "" {
		return r, x.unrepeatable(r, again)
	}
	if !r.failed {
		return r, nil
	}
	values := r.values()
	if x.cfg.Tape == "" {
		values = x.shrink(r)
	}
	shown := x.replay(values, true)
	if !shown.failed {
		return r, x.unrepeatable(r, shown)
	}
	return r, &Failure{Run: x.runs, Log: shown.log.String(), Trace: shown.sim.Trace(), Tape: tape.Format(values)}
}

// shrinkTime keeps a slow body from holding up its report, and a fuzzer from taking it for a hang.
const shrinkTime = 5 * time.Second

// shrink takes only tapes that fail at the same line, so that it does not trade the failure for another.
func (x *search) shrink(r run) []int {
	start := time.Now()
	return tape.Shrink(r.values(), func(values []int) bool {
		other := x.replay(values, false)
		return other.failed && other.failedAt == r.failedAt
	}, func() bool { return time.Since(start) < shrinkTime })
}

// differ says how two runs with the same choices differ, or returns "".
func differ(a, b run) string {
	x, y := a.sim.journal.marks, b.sim.journal.marks
	same := 0
	for same < min(len(x), len(y)) && x[same] == y[same] {
		same++
	}
	switch {
	case a.failed != b.failed:
		return "failed once and passed once"
	case same < max(len(x), len(y)):
		return fmt.Sprintf("gave two runs that part at step %d", same+1)
	case !slices.Equal(a.values(), b.values()):
		return "was asked for other choices the second time"
	}
	return ""
}

func (x *search) unrepeatable(a, b run) *Failure {
	var log strings.Builder
	fmt.Fprintf(&log, "testkit: the body is not deterministic: the same tape %s.\n", differ(a, b))
	log.WriteString("Look for state kept from run to run, the order of a map, package time or rand, " +
		"a go statement, an executor that is not the Sim's, or TLS without cryptotest.SetGlobalRandom.\n")
	shown := b
	if a.failed {
		shown = a
	}
	log.WriteString(shown.log.String())
	trace := x.replay(a.values(), true).sim.Trace()
	return &Failure{Run: x.runs, Log: log.String(), Trace: trace, Tape: tape.Format(a.values()), Unrepeatable: true}
}
