package timers

import "time"

// arity is 4 because an entry's children then share a cache line, and the heap is half as deep as a binary one.
const arity = 4

// An entry repeats its timer's deadline, so that sifting seldom has to visit the timer.
type entry struct {
	deadline time.Duration
	timer    *Timer
}

func (a entry) before(b entry) bool {
	return a.deadline < b.deadline || a.deadline == b.deadline && a.timer.order < b.timer.order
}

// A heap keeps the earliest timer first. Each timer knows its index, so that it can be removed in O(log n).
type heap []entry

func (h *heap) push(t *Timer) { h.pushAt(t, t.deadline) }

func (h *heap) pushAt(t *Timer, deadline time.Duration) {
	*h = append(*h, entry{})
	h.up(len(*h)-1, entry{deadline, t})
}

func (h *heap) remove(t *Timer) {
	last := len(*h) - 1
	moved := (*h)[last]
	(*h)[last] = entry{}
	*h = (*h)[:last]

	switch i := int(t.index); {
	case i == last:
	case i > 0 && moved.before((*h)[(i-1)/arity]):
		h.up(i, moved)
	default:
		h.down(i, moved)
	}
	*h = trimmed(*h)
}

// up puts e in the hole at i, or above it.
func (h heap) up(i int, e entry) {
	for i > 0 {
		parent := (i - 1) / arity
		if !e.before(h[parent]) {
			break
		}
		h.set(i, h[parent])
		i = parent
	}
	h.set(i, e)
}

// down puts e in the hole at i, or below it.
func (h heap) down(i int, e entry) {
	for first := arity*i + 1; first < len(h); first = arity*i + 1 {
		least := first
		for child := first + 1; child < min(first+arity, len(h)); child++ {
			if h[child].before(h[least]) {
				least = child
			}
		}
		if !h[least].before(e) {
			break
		}
		h.set(i, h[least])
		i = least
	}
	h.set(i, e)
}

func (h heap) set(i int, e entry) {
	h[i] = e
	e.timer.index = int32(i)
}
