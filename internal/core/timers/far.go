package timers

import (
	"time"

	"github.com/eddy/eddy/internal/core/seam"
)

// Most timers are timeouts, and are canceled long before they are due. So beside a large heap, those that are far off
// wait in an unsorted list, where adding and removing cost next to nothing. When the earliest of them comes near, all
// are sorted into the heap, some in each turn.
const (
	smallHeap   = 64                     // is as quick as the list
	farDelay    = time.Second            // the least for which a timer is put in the list
	sortingLead = 250 * time.Millisecond // enough to sort millions
	sortPerTurn = 1024
)

type farList struct {
	timers  []*Timer
	bound   time.Duration // no deadline in the list is earlier; removal leaves it as it is
	sorting bool          // the list is being emptied, and takes no more
}

// sortAt returns when the sorting has to begin.
func (l *farList) sortAt() time.Duration {
	if len(l.timers) == 0 {
		return seam.Never
	}
	return l.bound - sortingLead
}

func (l *farList) push(t *Timer) {
	if len(l.timers) == 0 || t.deadline < l.bound {
		l.bound = t.deadline
	}
	t.far, t.index = true, int32(len(l.timers))
	l.timers = append(l.timers, t)
}

func (l *farList) remove(t *Timer) {
	last := len(l.timers) - 1
	moved := l.timers[last]
	l.timers[t.index], moved.index = moved, t.index
	l.timers[last] = nil
	l.timers = trimmed(l.timers[:last])
	t.far = false
	if last == 0 {
		l.sorting = false
	}
}

// sortInto moves this turn's share of the timers to h, or all if any may be due.
func (l *farList) sortInto(h *heap, now time.Duration) {
	for moved := 0; l.sortAt() <= now && len(l.timers) > 0 && (moved < sortPerTurn || l.bound <= now); moved++ {
		l.sorting = true
		t := l.timers[len(l.timers)-1]
		l.remove(t)
		h.push(t)
	}
}

// trimmed gives back what a burst took.
func trimmed[S ~[]E, E any](s S) S {
	if cap(s) > 1024 && len(s) < cap(s)/8 {
		return append(make(S, 0, 2*len(s)), s...)
	}
	return s
}
