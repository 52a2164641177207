// Package tape records and replays the choices of a simulated run. A choice is a number below a bound, and zero is
// always the plainest: the usual order, no delay, no fault. So any list of numbers is a valid tape, and a shorter
// one with smaller numbers describes a simpler run.
package tape

import (
	"math/rand/v2"
	"slices"
)

// A Script is the choices of a run.
type Script struct {
	// Lanes are lists of choices. A run that has split its tape draws each kind from a lane of its own, so that one choice
	// more or less of one kind leaves the others as they were.
	Lanes [][]int

	// Version is 1 for a run in which blocking functions are woken in a fixed order, and 2 if that is a choice.
	Version int

	// Flat says that the first lane holds the choices of all, in the order drawn. Such a script has no text.
	Flat bool
}

func (s Script) lane(i int) []int {
	if i < len(s.Lanes) {
		return s.Lanes[i]
	}
	return nil
}

// Equal reports whether the two have the same choices.
func (s Script) Equal(other Script) bool {
	return slices.EqualFunc(s.trimmed().Lanes, other.trimmed().Lanes, slices.Equal)
}

// trimmed returns a copy without the zeros and the lanes at the end, which a replay supplies by itself.
func (s Script) trimmed() Script {
	s.Lanes = slices.Clone(s.Lanes)
	for i := range s.Lanes {
		s.Lanes[i] = trim(s.Lanes[i])
	}
	for len(s.Lanes) > 0 && len(s.Lanes[len(s.Lanes)-1]) == 0 {
		s.Lanes = s.Lanes[:len(s.Lanes)-1]
	}
	return s
}

// A Tape hands out choices and remembers them. It is not safe for concurrent use.
type Tape struct {
	script Script
	rng    *rand.Rand // nil when replaying

	lanes  [][]int // what has been drawn
	values []int   // the same, in the order drawn
	bounds []int   // of values
	lane   int     // of the next draw

	split, sealed bool
	needsV2       bool
}

// Replay returns a tape that gives the script's choices, each reduced to its bound, and then zeros.
func Replay(script Script) *Tape { return &Tape{script: script} }

// Random returns a tape that makes its choices up.
func Random(rng *rand.Rand) *Tape { return &Tape{script: Script{Version: version}, rng: rng} }

// Split makes [Tape.On] count from now on. Until then there is one lane.
func (t *Tape) Split() { t.split, t.needsV2 = true, true }

// On says from which lane to draw, and returns t.
func (t *Tape) On(lane int) *Tape {
	if t.split {
		t.lane = min(lane, maxLanes-1)
	}
	return t
}

// ChoosesWakes reports whether the order in which blocking functions are woken is a choice in this run.
func (t *Tape) ChoosesWakes() bool {
	t.needsV2 = true
	return t.script.Version > 1
}

// Draw returns a number below n. On a random tape, pick makes it. A choice among fewer than two is not recorded.
func (t *Tape) Draw(n int, pick func(*rand.Rand) int) int {
	if n < 2 || t.sealed {
		return 0
	}
	for len(t.lanes) <= t.lane {
		t.lanes = append(t.lanes, nil)
	}
	v, given, i := 0, t.script.lane(t.lane), len(t.lanes[t.lane])
	if t.script.Flat {
		given, i = t.script.lane(0), len(t.values)
	}
	if t.rng != nil {
		v = pick(t.rng)
	} else if i < len(given) {
		v = given[i] % n
	}
	t.lanes[t.lane], t.values, t.bounds = append(t.lanes[t.lane], v), append(t.values, v), append(t.bounds, n)
	return v
}

// Uniform draws each number below n as often as any other.
func (t *Tape) Uniform(n int) int {
	return t.Draw(n, func(rng *rand.Rand) int { return rng.IntN(n) })
}

// Rare draws a number below n that is other than zero with probability p, and then often small.
func (t *Tape) Rare(n int, p float64) int {
	return t.Draw(n, func(rng *rand.Rand) int {
		switch {
		case rng.Float64() >= p:
			return 0
		case rng.IntN(4) == 0:
			return 1 + rng.IntN(min(n-1, 4))
		}
		return 1 + rng.IntN(n-1)
	})
}

// Chance is true with probability p. What is certain or impossible is not a choice.
func (t *Tape) Chance(p float64) bool { return p >= 1 || p > 0 && t.Rare(2, p) == 1 }

// Seal makes every further choice zero, and records no more.
func (t *Tape) Seal() { t.sealed = true }

// Script returns the choices so far.
func (t *Tape) Script() Script { return Script{Lanes: t.lanes, Version: t.script.Version}.trimmed() }

// Oldest returns s, which gave t's run, in the first version that gives the same run.
func (t *Tape) Oldest(s Script) Script {
	if s = s.trimmed(); !t.needsV2 && len(s.Lanes) <= 1 {
		s.Version = 1
	}
	return s
}

// Flat returns the script of the latest version that gives values in order.
func Flat(values []int) Script { return Script{Lanes: [][]int{values}, Version: version, Flat: true} }

// Next returns the choices that follow this tape's in a depth-first walk of all there are, or false after the last.
func (t *Tape) Next() (Script, bool) {
	for i, v := range slices.Backward(t.values) {
		if v+1 < t.bounds[i] {
			return Flat(append(t.values[:i:i], v+1)), true
		}
	}
	return Script{}, false
}

func trim(values []int) []int {
	for len(values) > 0 && values[len(values)-1] == 0 {
		values = values[:len(values)-1]
	}
	return values
}
