package waits

import (
	"slices"
	"sync"
)

// A Search walks the graph depth first, with its path on the heap.
//
// Other goroutines change the graph meanwhile, so the edges of a path need never have been there together. A path to
// the target is therefore confirmed from its far end: an edge that was there before that began, and is there after,
// was there at that moment. If one has gone, the search starts again.
type Search struct {
	path []step
	seen map[Node]int // where in the path each node is, or was
	cost int          // the nodes that it has visited

	looped  bool // it has come back to its own path, by a circle that another search has yet to break
	marking marking
}

// A step is a node on the path.
type step struct {
	node Node
	more func() Node // the others that it waits for; or nil
}

// A search that has visited more nodes than this is not reused, since to empty it would cost small ones too much.
const maxReused = 64

var searches = sync.Pool{New: func() any { return &Search{seen: make(map[Node]int)} }}

func newSearch(m mode) *Search {
	s := searches.Get().(*Search) //nolint:forcetypeassert // the pool has nothing else
	s.marking.mode = m
	return s
}

func (s *Search) release() {
	if s.cost > maxReused {
		return
	}
	s.forget()
	clear(s.marking.relies)
	s.cost, s.marking = 0, marking{relies: s.marking.relies[:0]}
	searches.Put(s)
}

func (s *Search) forget() {
	clear(s.seen)
	s.cut(0)
	s.looped = false
}

// Each is the result of WaitsFor for a node that waits for several. next returns them one at a time, and then nil.
func (s *Search) Each(next func() Node) Node {
	s.path[len(s.path)-1].more = next
	return next()
}

// Reaches reports whether from is a target, or waits for one.
func Reaches(from Node, isTarget func(Node) bool) bool {
	s := newSearch(ignoring)
	defer s.release()
	return s.find(from, from, isTarget)
}

// A Wait is an edge that has just been added to the graph.
type Wait struct {
	From, To Node
	Mark     Mark // From's, as it was when the edge was added
	Insists  bool // other waits should fail in its place
}

// MustFail reports whether w closes a circle. If w insists, each circle is broken at the [Breaker] that is last on the
// way back to w, and only a circle that has none counts.
func (w Wait) MustFail() bool {
	if w.Mark.holds() && leadsNowhere(w.To) {
		return false
	}
	w.Mark.Clear()
	s := newSearch(trusting)
	defer s.release()
	isTarget := func(n Node) bool { return n == w.From }
	for next := w.To; s.find(w.To, next, isTarget); {
		if !w.Insists || !s.breakPath(w.From) {
			return true
		}
		next = nil
		if s.looped { // a node that seemed to lead nowhere may lead to the part of the path that was forgotten
			s.forget()
			next = w.To
		}
	}
	s.marking.finish()
	return false
}

// leadsNowhere reports whether n waits for nothing that could ever be in a circle, as a timer's future does.
func leadsNowhere(n Node) bool {
	s := newSearch(probing)
	defer s.release()
	s.find(n, n, func(Node) bool { return false })
	return !s.marking.spoiled
}

// find goes on with a search from root, at next, until the path is a confirmed one to a target, if there is one.
func (s *Search) find(root, next Node, isTarget func(Node) bool) bool {
	for next != nil || len(s.path) > 0 {
		switch {
		case next == nil:
			next = s.backtrack()
		case s.hasSeen(next):
			next = nil
		case !isTarget(next):
			next = s.visit(next)
		default:
			s.MayChange()
			if s.confirm(next) {
				return true
			}
			s.forget()
			next = root
		}
	}
	return false
}

func (s *Search) hasSeen(n Node) bool {
	i, seen := s.seen[n]
	if seen && i < len(s.path) && s.path[i].node == n {
		s.looped = true
		s.MayChange()
	}
	return seen
}

func (s *Search) visit(n Node) Node {
	s.cost++
	s.seen[n] = len(s.path)
	s.path = append(s.path, step{node: n})
	return n.WaitsFor(s)
}

// backtrack returns another node that the path's last waits for. If there is none, it shortens the path.
func (s *Search) backtrack() (next Node) {
	last := len(s.path) - 1
	if more := s.path[last].more; more != nil {
		next = more()
	}
	if next == nil {
		s.cut(last)
	}
	return next
}

func (s *Search) cut(length int) {
	clear(s.path[length:])
	s.path = s.path[:length]
}

// confirm reports whether the path still leads to next.
func (s *Search) confirm(next Node) bool {
	for _, at := range slices.Backward(s.path) {
		if q, ok := at.node.(Quitter); ok && !q.StillWaitsFor(next) {
			return false
		}
		next = at.node
	}
	return true
}

// breakPath breaks the last wait on the path to next that can be broken, and reports whether there was one. It forgets
// the nodes beyond that, which may be in other circles too.
func (s *Search) breakPath(next Node) bool {
	for i, at := range slices.Backward(s.path) {
		s.cut(i)
		if b, ok := at.node.(Breaker); ok && b.Break(next) {
			return true
		}
		delete(s.seen, at.node)
		next = at.node
	}
	return false
}
