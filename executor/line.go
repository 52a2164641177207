package executor

// A line is a number of permits, and those who wait for some: by priority, and otherwise first come first served. Nobody
// passes one who is ahead, so a large request is not starved. It is the limit of a semaphore, a mutex, a queue, a pool and
// a scope, whose lock guards it. T is what the owner needs to tell a waiter of its turn.
type line[T any] struct {
	size, used int
	waiting    []*place[T] // a heap
	joined     uint64
}

// A place is one request in a line.
type place[T any] struct {
	waiter      T
	n, priority int
	order       uint64
	index       int // in the heap, plus one; zero if it is not waiting
	granted     bool
}

func (p *place[T]) precedes(other *place[T]) bool {
	return p.priority > other.priority || p.priority == other.priority && p.order < other.order
}

// take takes n permits if that needs no wait.
func (l *line[T]) take(n, priority int) bool {
	ok := n <= l.size-l.used && (len(l.waiting) == 0 || priority > l.waiting[0].priority)
	if ok {
		l.used += n
	}
	return ok
}

// join follows a take that has failed.
func (l *line[T]) join(p *place[T]) {
	l.joined++
	p.order = l.joined
	l.waiting = append(l.waiting, p)
	l.settle(p, len(l.waiting)-1)
}

// leave takes p out of the line, or gives back what it was granted, and reports whether it was waiting. Calls of next must
// follow, as they must a change of size or used.
func (l *line[T]) leave(p *place[T]) (waited bool) {
	if p.granted {
		p.granted = false
		l.used -= p.n
	}
	if p.index == 0 {
		return false
	}
	i, end := p.index-1, len(l.waiting)-1
	last := l.waiting[end]
	l.waiting[end], l.waiting, p.index = nil, l.waiting[:end], 0
	if last != p {
		l.settle(last, i)
	}
	if end == 0 && cap(l.waiting) > 64 {
		l.waiting = nil
	}
	return true
}

// next grants the first request and returns it, or nil if there is none that fits.
func (l *line[T]) next() *place[T] {
	if len(l.waiting) == 0 || l.waiting[0].n > l.size-l.used {
		return nil
	}
	p := l.waiting[0]
	l.leave(p)
	p.granted = true
	l.used += p.n
	return p
}

// settle puts p where it belongs in the heap, starting from the gap at i.
func (l *line[T]) settle(p *place[T], i int) {
	heap := l.waiting
	moveTo := func(j int) {
		heap[i], heap[j].index = heap[j], i+1
		i = j
	}
	for i > 0 && p.precedes(heap[(i-1)/2]) {
		moveTo((i - 1) / 2)
	}
	for child := 2*i + 1; child < len(heap); child = 2*i + 1 {
		if child+1 < len(heap) && heap[child+1].precedes(heap[child]) {
			child++
		}
		if !heap[child].precedes(p) {
			break
		}
		moveTo(child)
	}
	heap[i], p.index = p, i+1
}
