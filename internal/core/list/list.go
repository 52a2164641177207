// Package list is a typed, doubly linked list whose nodes can be embedded in what they list.
package list

import "iter"

// A Node is in at most one list at a time.
type Node[T any] struct {
	Value      T
	prev, next *Node[T] // both nil when in no list
}

// Listed reports whether n is in a list.
func (n *Node[T]) Listed() bool { return n.next != nil }

// A List keeps nodes in the order they were pushed. The zero value is empty.
type List[T any] struct {
	first *Node[T] // the nodes form a ring
}

// Front returns the oldest node, or nil.
func (l *List[T]) Front() *Node[T] { return l.first }

// After returns the node behind n, which is in l, or nil.
func (l *List[T]) After(n *Node[T]) *Node[T] {
	if n.next == l.first {
		return nil
	}
	return n.next
}

// Push adds n at the back.
func (l *List[T]) Push(n *Node[T]) {
	if l.first == nil {
		l.first, n.prev, n.next = n, n, n
		return
	}
	n.prev, n.next = l.first.prev, l.first
	n.prev.next, n.next.prev = n, n
}

// PushFront adds n at the front.
func (l *List[T]) PushFront(n *Node[T]) {
	l.Push(n)
	l.first = n
}

// Remove takes n out of l. It returns false if n was in no list.
func (l *List[T]) Remove(n *Node[T]) bool {
	switch {
	case n.next == nil:
		return false
	case n.next == n:
		l.first = nil
	case l.first == n:
		l.first = n.next
	}
	n.prev.next, n.next.prev = n.next, n.prev
	n.prev, n.next = nil, nil
	return true
}

// All yields the values in order. The list must not change meanwhile.
func (l *List[T]) All() iter.Seq[T] {
	return func(yield func(T) bool) {
		for n := l.first; n != nil && yield(n.Value) && n.next != l.first; {
			n = n.next
		}
	}
}

// Drain removes the nodes in order, yielding the value of each.
func (l *List[T]) Drain() iter.Seq[T] {
	return func(yield func(T) bool) {
		for n := l.first; n != nil; n = l.first {
			l.Remove(n)
			if !yield(n.Value) {
				return
			}
		}
	}
}
