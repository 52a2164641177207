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

	// Switches has a list for each kind of choice that [Tape.Switch] makes. Such a kind never shares a list, so a script
	// that was written without it keeps its run.
	Switches [][]int

	Layout Layout
}

// A Layout says where a script keeps its choices.
type Layout uint8

// The layouts.
const (
	InLists   Layout = iota
	Flat             // The first lane has the choices of all the lists, in the order drawn.
	FlatLanes        // Likewise, but it has no switches.
)

func at(lists [][]int, i int) []int {
	if i < len(lists) {
		return lists[i]
	}
	return nil
}

// Equal reports whether the two have the same choices.
func (s Script) Equal(other Script) bool {
	s, other = s.trimmed(), other.trimmed()
	return slices.EqualFunc(s.Lanes, other.Lanes, slices.Equal) && slices.EqualFunc(s.Switches, other.Switches, slices.Equal)
}

// trimmed returns a copy without the zeros and the lists at the end, which a replay supplies by itself.
func (s Script) trimmed() Script { return Script{trimLists(s.Lanes), trimLists(s.Switches), s.Layout} }

func trimLists(lists [][]int) (trimmed [][]int) {
	for i, values := range slices.Backward(lists) {
		if values = trim(values); len(values) > 0 {
			if trimmed == nil {
				trimmed = make([][]int, i+1)
			}
			trimmed[i] = values
		}
	}
	return trimmed
}

// A Tape hands out choices and remembers them. It is not safe for concurrent use.
type Tape struct {
	script         Script
	rng, switching *rand.Rand // nil when replaying

	drawn  Script
	values []int // the same, in the order drawn
	bounds []int // of values
	lane   int   // of the next draw

	split, sealed bool

	// How far AppendNew has come.
	headed  bool
	written int
}

// Replay returns a tape that gives the script's choices, each reduced to its bound, and then zeros.
func Replay(script Script) *Tape { return &Tape{script: script} }

// Random returns a tape that makes its choices up, the switches from a source of their own.
func Random(rng, switching *rand.Rand) *Tape { return &Tape{rng: rng, switching: switching} }

// Split makes [Tape.On] count from now on. Until then there is one lane.
func (t *Tape) Split() { t.split = true }

// On says from which lane to draw, and returns t.
func (t *Tape) On(lane int) *Tape {
	if t.split {
		t.lane = min(lane, maxLanes-1)
	}
	return t
}

// Draw returns a number below n. On a random tape, pick makes it. A choice among fewer than two is not recorded.
func (t *Tape) Draw(n int, pick func(*rand.Rand) int) int {
	switch {
	case n < 2 || t.sealed:
		return 0
	case t.rng != nil:
		return t.record(&t.drawn.Lanes, t.lane, pick(t.rng), n)
	}
	return t.record(&t.drawn.Lanes, t.lane, t.given(t.script.Lanes, t.drawn.Lanes, t.lane)%n, n)
}

// Switch draws from the list of the given kind. On a random tape it is true with probability p.
func (t *Tape) Switch(kind int, p float64) bool {
	v := 0
	switch {
	case t.sealed || t.script.Layout == FlatLanes:
		return false
	case t.switching == nil:
		v = t.given(t.script.Switches, t.drawn.Switches, kind) % 2
	case t.switching.Float64() < p:
		v = 1
	}
	return t.record(&t.drawn.Switches, kind, v, 2) == 1
}

// given returns the script's next choice in one list.
func (t *Tape) given(script, drawn [][]int, list int) int {
	values, i := at(script, list), len(at(drawn, list))
	if t.script.Layout != InLists {
		values, i = at(t.script.Lanes, 0), len(t.values)
	}
	if i < len(values) {
		return values[i]
	}
	return 0
}

func (t *Tape) record(lists *[][]int, list, v, bound int) int {
	for len(*lists) <= list {
		*lists = append(*lists, nil)
	}
	(*lists)[list], t.values, t.bounds = append((*lists)[list], v), append(t.values, v), append(t.bounds, bound)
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
func (t *Tape) Script() Script { return t.drawn.trimmed() }

// InOrder returns the script that gives values in order.
func InOrder(values []int) Script { return Script{Lanes: [][]int{values}, Layout: Flat} }

// Next returns the choices that follow this tape's in a depth-first walk of all there are, or false after the last.
func (t *Tape) Next() (Script, bool) {
	for i, v := range slices.Backward(t.values) {
		if v+1 < t.bounds[i] {
			return InOrder(append(t.values[:i:i], v+1)), true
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
