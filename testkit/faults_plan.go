package testkit

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/eddy/eddy/internal/sim/tape"
)

// This file draws the faults of [Sim.RunFaults]. Each is one record on the tape, which shrinking can drop by itself.
// What a run leans toward only shapes the drawing, and so is not on the tape.

// An effect is what a fault does. The numbers are part of the tape's format.
type effect int

const (
	effectNone effect = iota
	effectPowerCut
	effectKill
	effectPause
	effectCutOff
	effectCut
	effectCutOneWay
	effectHold
	effectReset
	effectSlow
	effectSkew
)

var effects = [...]struct {
	kind FaultKinds
	name string
	text string // of the host, the other host, and a duration
}{
	effectPowerCut:  {kind: Crashes},
	effectKill:      {kind: Crashes},
	effectPause:     {Pauses, "pause", "%[1]s is paused"},
	effectCutOff:    {Partitions, "partition", "%[1]s is cut off from the others"},
	effectCut:       {Partitions, "partition", "%[1]s and %[2]s are partitioned"},
	effectCutOneWay: {Partitions, "one-way partition", "nothing gets from %[1]s to %[2]s"},
	effectHold:      {HeldTraffic, "hold", "messages between %[1]s and %[2]s are held"},
	effectReset:     {kind: Resets},
	effectSlow:      {SlowLinks, "slow link", "the link between %[1]s and %[2]s is slow, with %[3]v more latency"},
	effectSkew:      {Skews, "skew", "%[1]s's clock is off by %[3]v"},
}

const slowBandwidth = 64 << 10

// A fault is planned before the run, except that its hosts may be left to the moment at which it strikes.
type fault struct {
	effect        effect
	start, length time.Duration
	host, other   int // indexes of Faults.Hosts
	size          int // of a delay or a skew, from 0 to sizes-1

	cue cue
	// aimed moves the fault to the busiest host, or with a cue from the sender to the receiver.
	aimed bool
}

// A cue makes a fault wait from its start for writes that end a silence between two hosts. It strikes the last one's sender.
type cue struct {
	count    int // of those writes; zero for no cue
	silence  time.Duration
	answers  bool // only a write counts that answers another such
	relieves bool // the faults of other hosts end when this one strikes
}

const (
	maxFaults = 64
	moments   = 1000 // at which a fault may start
	lengths   = 12
	sizes     = 6
	maxSends  = 4
	silences  = 6
)

func (f *fault) delay() time.Duration { return f.length >> f.size }

func (f *fault) skew() time.Duration {
	return [sizes]time.Duration{time.Second, -time.Second, time.Minute, -time.Minute, 25 * time.Hour, -25 * time.Hour}[f.size]
}

func (f *fault) describe(host, other string) string {
	d := f.delay()
	if f.effect == effectSkew {
		d = f.skew()
	}
	return fmt.Sprintf(effects[f.effect].text, host, other, d)
}

// A record is a fault as the tape has it.
type record struct{ effect, moment, length, host, other, size, sends, silence int }

func drawFaults(t *tape.Tape, f Faults) (plan []*fault) {
	var invented []record
	n := len(f.Hosts)
	for i := range maxFaults {
		var r record
		draw := func(field func(*record) *int, bound int) {
			*field(&r) = t.On(laneFaults).Draw(max(bound, 2), func(rng *rand.Rand) int { // one of 1 would leave the record short
				if invented == nil {
					invented = inventFaults(rng, f)
				}
				return *field(&invented[i])
			})
		}
		draw(func(r *record) *int { return &r.effect }, len(effects))
		draw(func(r *record) *int { return &r.moment }, moments)
		draw(func(r *record) *int { return &r.length }, lengths)
		draw(func(r *record) *int { return &r.host }, 2*n)
		draw(func(r *record) *int { return &r.other }, n-1)
		draw(func(r *record) *int { return &r.size }, sizes)
		draw(func(r *record) *int { return &r.sends }, maxSends+1)
		draw(func(r *record) *int { return &r.silence }, silences)
		if effects[r.effect].kind&f.Kinds != 0 {
			plan = append(plan, r.fault(f))
		}
	}
	return plan
}

func (r record) fault(f Faults) *fault {
	n := len(f.Hosts)
	one := &fault{
		effect: effect(r.effect), start: f.For / moments * time.Duration(r.moment), size: r.size,
		host: r.host % n, other: (r.host + 1 + r.other) % n, aimed: r.host >= n,
	}
	if r.sends > 0 {
		one.cue = cue{count: (r.sends + 1) / 2, answers: r.sends%2 == 1, silence: f.For / 32 >> (r.silence / 2), relieves: r.silence%2 == 1}
	}
	// In thousandths of the whole. Most are near the timeouts of a program that is tested for some tens of them.
	one.length = f.For / 1000 * [lengths]time.Duration{0, 1, 4, 15, 30, 45, 60, 80, 110, 160, 240, 333}[r.length]
	return one
}

// inventFaults makes up bursts. A burst begins with one fault, and the others wait for the hosts' reaction to it.
func inventFaults(rng *rand.Rand, f Faults) []record {
	var allowed, chosen []int
	leaning := FaultKinds(rng.UintN(allKinds + 1))
	if rng.IntN(2) == 0 {
		leaning |= Crashes // no other fault loses state
	}
	for e, info := range effects {
		if info.kind&f.Kinds != 0 {
			allowed = append(allowed, e)
		}
		if info.kind&f.Kinds&leaning != 0 {
			chosen = append(chosen, e)
		}
	}
	if len(chosen) == 0 {
		chosen = allowed
	}
	n, bursts := len(f.Hosts), 1+rng.IntN(maxFaults/4)
	invent := func(moment, sends, silence int) record {
		return record{chosen[rng.IntN(len(chosen))], moment, rng.IntN(lengths), rng.IntN(2 * n), rng.IntN(max(n-1, 1)), rng.IntN(sizes), sends, silence}
	}
	records := make([]record, 0, maxFaults)
	for i := range bursts {
		moment := (i*moments + rng.IntN(moments)) / bursts
		first := invent(moment, 0, 0)
		switch sends, silence := 1+rng.IntN(1+rng.IntN(maxSends)), rng.IntN(silences); rng.IntN(4) {
		case 0:
			records = append(records, first)
		case 1:
			records = append(records, first, invent(min(moment+rng.IntN(moments/20), moments-1), 0, 0))
		default: // one that lasts until the hosts react, one for the sender, and one for the receiver
			sender, receiver := invent(moment, sends, silence), invent(moment, sends, silence)
			if first.length = max(first.length, rng.IntN(lengths)); slices.Contains(chosen, int(effectKill)) && rng.IntN(3) > 0 {
				sender.effect, sender.length = int(effectPowerCut)+rng.IntN(2), rng.IntN(lengths/3) // it is back before anyone has noticed
			}
			sender.host, receiver.host = 0, n
			records = append(records, first, sender, receiver)
		}
	}
	return records[:maxFaults]
}
