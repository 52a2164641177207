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
	pageSize    = 256
)

// A farList is in pages, since to copy one slice as it grows would leave as much garbage as the timers take.
type farList struct {
	pages   []*[pageSize]*Timer // at most one more than len needs
	len     int
	bound   time.Duration // no deadline in the list is earlier; removal leaves it as it is
	sorting bool          // the list is being emptied, and takes no more
}

func (l *farList) at(i int) **Timer { return &l.pages[uint(i)/pageSize][uint(i)%pageSize] }

// sortAt returns when the sorting has to begin.
func (l *farList) sortAt() time.Duration {
	if l.len == 0 {
		return seam.Never
	}
	return l.bound - sortingLead
}

func (l *farList) push(t *Timer) {
	if l.len == 0 || t.deadline < l.bound {
		l.bound = t.deadline
	}
	if l.len == len(l.pages)*pageSize {
		l.pages = append(l.pages, new([pageSize]*Timer))
	}
	t.far, t.index, *l.at(l.len) = true, int32(l.len), t
	l.len++
}

func (l *farList) remove(t *Timer) {
	l.len--
	last := l.at(l.len)
	*l.at(int(t.index)), (*last).index = *last, t.index
	*last, t.far = nil, false
	if spare := len(l.pages) - 1; l.len <= (spare-1)*pageSize {
		l.pages[spare] = nil
		l.pages = trimmed(l.pages[:spare])
	}
	if l.len == 0 {
		l.sorting = false
	}
}

func (l *farList) appendTo(timers []*Timer) []*Timer {
	for i := range l.len {
		timers = append(timers, *l.at(i))
	}
	return timers
}

// sortInto moves this turn's share of the timers to h, or all if any may be due.
func (l *farList) sortInto(h *heap, now time.Duration) {
	for moved := 0; l.sortAt() <= now && l.len > 0 && (moved < sortPerTurn || l.bound <= now); moved++ {
		l.sorting = true
		t := *l.at(l.len - 1)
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
