package executor

// A ring is a queue that grows as needed.
type ring[T any] struct {
	slots     []T
	head, len int
}

func (r *ring[T]) push(v T) {
	if r.len == len(r.slots) {
		slots := make([]T, max(2*r.len, 1))
		copy(slots[copy(slots, r.slots[r.head:]):], r.slots[:r.head])
		r.slots, r.head = slots, 0
	}
	r.slots[(r.head+r.len)&(len(r.slots)-1)] = v
	r.len++
}

func (r *ring[T]) pop() (v T) {
	v, r.slots[r.head] = r.slots[r.head], v
	r.head, r.len = (r.head+1)&(len(r.slots)-1), r.len-1
	return v
}
