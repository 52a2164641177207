package effect

import (
	"slices"

	"github.com/eddy/eddy/eddyvet/internal/source"
)

// A state is what a function has locked at one point, on every path to it. Its slices are never changed in place.
type state struct {
	locks []lock
	pins  pins

	// deferredPins is what the deferred calls will add to pins.count.
	deferredPins int
}

type lock struct {
	source.Step      // its name is the text of the mutex
	toEnd       bool // a deferred call unlocks it
}

// pins counts the calls of LockOSThread, less those of UnlockOSThread.
type pins struct {
	count   int
	unknown bool
	path    source.Path // to the call that took the count away from zero
}

func (p pins) plus(other pins) pins {
	if p.count == 0 {
		p.path = other.path
	}
	p.count += other.count
	p.unknown = p.unknown || other.unknown
	return p
}

func (s state) holds(name string) bool {
	return slices.ContainsFunc(s.locks, func(l lock) bool { return l.Name == name })
}

func (s state) keeping(keep func(lock) bool) state {
	s.locks = slices.DeleteFunc(slices.Clone(s.locks), func(l lock) bool { return !keep(l) })
	return s
}

// join returns what is true both in s and in other, and whether that is less than s.
func (s state) join(other state) (joined state, changed bool) {
	joined = s.keeping(func(l lock) bool { return other.holds(l.Name) })
	if other.pins.unknown || s.pins.count != other.pins.count || s.deferredPins != other.deferredPins {
		joined.pins.unknown = true
	}
	return joined, len(joined.locks) != len(s.locks) || joined.pins.unknown != s.pins.unknown
}

// atEnd returns what is certain to be locked still when a call that is deferred now comes to run.
func (s state) atEnd() state {
	end := s.keeping(func(l lock) bool { return l.toEnd })
	end.pins.count = max(0, min(s.pins.count, -s.deferredPins))
	return end
}
