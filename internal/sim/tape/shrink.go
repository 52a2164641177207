package tape

import (
	"math"
	"slices"
)

// RecordLane has records of 8 choices each. A record of zeros does nothing, and the others do not depend on their places.
const RecordLane = 1

const recordSize = 8

// Shrink returns the simplest script it can find that still fails, starting from one that does. It gives up when no
// edit helps, or more says so.
func Shrink(best Script, fails func(Script) bool, more func() bool) Script {
	best = best.trimmed()
	improved := true
	lanes, lists := len(best.Lanes), len(best.Lanes)+len(best.Switches)
	inLane := func(i int, edit func(*shrinker)) {
		s := &shrinker{best: slices.Concat(best.Lanes, best.Switches)[i], more: more}
		s.fails = func(values []int) bool {
			all := slices.Concat(best.Lanes, best.Switches)
			all[i] = values
			candidate := Script{Lanes: all[:lanes], Switches: all[lanes:]}
			if !fails(candidate) {
				return false
			}
			best, improved = candidate, true
			return true
		}
		edit(s)
	}
	for improved && more() {
		for improved && lists > 1 { // these edits are few, and make the largest difference
			improved = false
			if lanes > RecordLane {
				inLane(RecordLane, (*shrinker).records)
			}
			for i := range lists {
				inLane(i, func(s *shrinker) { s.try(nil) })
			}
		}
		improved = false
		for i := range lists {
			inLane(i, (*shrinker).truncate)
		}
		for i := range lists {
			inLane(i, func(s *shrinker) {
				s.blocks(1, func(v []int, from, to int) []int { clear(v[from:to]); return v })
				if i != RecordLane || i >= lanes {
					s.blocks(1, slices.Delete[[]int])
					s.merge()
				}
				s.lower()
			})
		}
	}
	return best.trimmed()
}

// Every edit makes the tape shorter, or else smaller at the first place where it differs, so shrinking ends.
type shrinker struct {
	best  []int
	fails func([]int) bool
	more  func() bool
}

func (s *shrinker) try(candidate []int) bool {
	candidate = trim(candidate)
	if slices.Equal(candidate, s.best) || !s.more() || !s.fails(candidate) {
		return false
	}
	s.best = candidate
	return true
}

// truncate tries the shortest beginnings first, since most of a long tape comes after what mattered.
func (s *shrinker) truncate() {
	n := 0
	for n < len(s.best) && !s.try(s.best[:n]) {
		n += 1 + n/2
	}
}

// blocks applies edit to each half of the tape, then each quarter, and so on down to the least size.
func (s *shrinker) blocks(least int, edit func(values []int, from, to int) []int) {
	size := least
	for size*2 < len(s.best) {
		size *= 2
	}
	for ; size >= least; size /= 2 {
		for from := 0; from < len(s.best) && s.more(); {
			if !s.try(edit(slices.Clone(s.best), from, min(from+size, len(s.best)))) {
				from += size
			}
		}
	}
}

func (s *shrinker) records() { s.blocks(recordSize, slices.Delete[[]int]) }

// merge replaces two neighbors with their sum, which makes one piece of two where the choices are sizes.
func (s *shrinker) merge() {
	for i := 0; i+1 < len(s.best) && s.more(); {
		a, b := s.best[i], s.best[i+1]
		if a == 0 || b == 0 || a > math.MaxInt-b || !s.try(slices.Replace(slices.Clone(s.best), i, i+2, a+b)) {
			i++
		}
	}
}

// lower makes each choice as small as it can, by bisection.
func (s *shrinker) lower() {
	for i := 0; i < len(s.best) && s.more(); i++ {
		for low := 1; low < s.best[i]; {
			candidate := slices.Clone(s.best)
			if candidate[i] = low + (s.best[i]-low)/2; !s.try(candidate) {
				low = candidate[i] + 1
			}
		}
	}
}
