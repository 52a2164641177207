package tape

import (
	"math"
	"slices"
)

// Shrink returns the simplest tape it can find that still fails, starting from one that does. It gives up when no
// edit helps, or more says so.
func Shrink(values []int, fails func([]int) bool, more func() bool) []int {
	s := shrinker{best: trim(values), fails: fails, more: more}
	for s.improved = true; s.improved && more(); {
		s.improved = false
		s.truncate()
		s.blocks(func(v []int, from, to int) []int { clear(v[from:to]); return v })
		s.blocks(slices.Delete[[]int])
		s.merge()
		s.lower()
	}
	return s.best
}

// Every edit makes the tape shorter, or else smaller at the first place where it differs, so shrinking ends.
type shrinker struct {
	best     []int
	fails    func([]int) bool
	more     func() bool
	improved bool
}

func (s *shrinker) try(candidate []int) bool {
	candidate = trim(candidate)
	if slices.Equal(candidate, s.best) || !s.more() || !s.fails(candidate) {
		return false
	}
	s.best, s.improved = candidate, true
	return true
}

// truncate tries the shortest beginnings first, since most of a long tape comes after what mattered.
func (s *shrinker) truncate() {
	n := 0
	for n < len(s.best) && !s.try(s.best[:n]) {
		n += 1 + n/2
	}
}

// blocks applies edit to each half of the tape, then each quarter, and so on down to pairs and single choices.
func (s *shrinker) blocks(edit func(values []int, from, to int) []int) {
	size := 1
	for size*2 < len(s.best) {
		size *= 2
	}
	for ; size > 0; size /= 2 {
		for from := 0; from < len(s.best) && s.more(); {
			if !s.try(edit(slices.Clone(s.best), from, min(from+size, len(s.best)))) {
				from += size
			}
		}
	}
}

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
