package testkit

import (
	"math/rand/v2"
	"slices"

	"github.com/eddy/eddy/internal/sim/tape"
)

// A chooser makes one run's choices. Only their outcomes go on the tape, so a replay needs no seed and no strategy.
type chooser struct {
	tape     *tape.Tape
	strategy Strategy

	// How this run leans. One run has hardly any short reads, and the next has little else.
	shortRate, slipRate float64
	switchRates         [switchKinds]float64

	contests  int   // steps so far at which several activities were ready
	demotions []int // the contests at which Priority demotes the winner
}

// The lanes of a tape, once [Sim.RunFaults] has split it.
const (
	laneOrder   = 0
	laneFaults  = tape.RecordLane
	laneSizes   = 2
	laneNetwork = 3
	laneChoose  = 4 // the test's own, followed by one for each host
)

// The kinds of switch. Each has a list of its own on the tape, so the numbers are part of its format.
const (
	switchGap    = iota // others may step between what a loop has sent and its next callback
	switchBudget        // a turn's time for tasks runs out
	switchSend          // a peer's Send does not wait
	switchReturn        // others may step between a function's return and its future's completion
	switchKinds
)

// fairness is the most contests between two demotions. It lets an executor that polls for another's work see it.
const fairness = 200

func replaying(cfg Config, script tape.Script) chooser {
	return chooser{tape: tape.Replay(script), strategy: cfg.Strategy}
}

// drawing returns the chooser of a numbered run, which is expected to have about so many contests.
func drawing(cfg Config, run, contests int) chooser {
	rng := rand.New(rand.NewPCG(cfg.Seed, uint64(run)))
	switching := rand.New(rand.NewPCG(^cfg.Seed, uint64(run)))
	c := chooser{tape: tape.Random(rng, switching), strategy: cfg.Strategy}
	if run > 0 { // the first is that of NewWith, whose test may count on a Send that waits
		for kind := range c.switchRates {
			c.switchRates[kind] = [...]float64{0.05, 0.4, 0.9}[switching.IntN(3)]
		}
	}
	c.shortRate = [...]float64{0.05, 0.3, 0.8}[rng.IntN(3)]
	c.slipRate = [...]float64{0.02, 0.1, 0.3}[rng.IntN(3)]
	if c.strategy == Mixed {
		c.strategy = [...]Strategy{Uniform, Priority}[run%2]
	}
	for range rng.IntN(4) {
		c.demotions = append(c.demotions, 1+rng.IntN(max(contests, 1)))
	}
	return c
}

// next returns the index of the activity to run.
func (c *chooser) next(ready []*activity) int {
	if len(ready) == 1 || c.strategy == InOrder {
		return 0
	}
	c.contests++
	if c.strategy != Priority {
		return c.tape.On(laneOrder).Uniform(len(ready))
	}
	return c.tape.On(laneOrder).Draw(len(ready), func(rng *rand.Rand) int { return c.highest(ready, rng) })
}

func (c *chooser) highest(ready []*activity, rng *rand.Rand) (best int) {
	for i, a := range ready {
		if a.priority == 0 {
			a.priority = 1 + rng.Float64()
		}
		if a.priority > ready[best].priority {
			best = i
		}
	}
	if c.contests%fairness == 0 || slices.Contains(c.demotions, c.contests) {
		ready[best].priority = -float64(c.contests) // below all others
	}
	return best
}

func (c *chooser) switches(kind int) bool {
	return c.strategy != InOrder && c.tape.Switch(kind, c.switchRates[kind])
}

func (s *Sim) switches(kind int) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.chooser.switches(kind)
}

// givesWay is switches for a choice that matters only if something else can step.
func (s *Sim) givesWay(kind int) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return (len(s.ready) > 0 || s.cfg.TimeSlip > 0) && s.chooser.switches(kind)
}

func (c *chooser) slips() bool { return c.tape.On(laneOrder).Rare(2, c.slipRate) == 1 }

// portion returns how many of n bytes to move. On the tape, zero is all of them.
func (c *chooser) portion(n int) int {
	if part := c.tape.On(laneSizes).Rare(n, c.shortRate); part > 0 {
		return part
	}
	return n
}

// A plan is a checked Config.
type plan struct {
	cfg    Config
	script tape.Script // what cfg.Tape says

	everyTape bool // walk all combinations of choices
}

func newPlan(cfg Config) (p plan, err error) {
	p.everyTape, p.script = cfg.Strategy == Exhaustive, tape.InOrder(nil)
	if p.cfg, err = cfg.complete(); err == nil && cfg.Tape != "" {
		p.script, err = parseTape("Config.Tape", cfg.Tape)
	}
	return p, err
}

func (p plan) first() chooser {
	if p.cfg.Tape != "" || p.everyTape {
		return replaying(p.cfg, p.script)
	}
	return drawing(p.cfg, 0, fairness)
}
