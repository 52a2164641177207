package executor

import "github.com/eddy/eddy/internal/core/pool"

// A fifo is a queue of tasks, kept in linked blocks: it never copies to grow, allocates nothing in a steady
// state, and gives back what a burst took.
type fifo struct {
	lone       task // came to an empty queue, and so precedes those in the blocks; or nil. See inbox for why.
	head, tail *block
	len        int
	first      uint8 // in head
	last       uint8 // in tail; one past the newest task
}

const blockSize = 255 // with the link, just under 4 KiB

type block struct {
	next  *block
	tasks [blockSize]task
}

var blocks pool.Of[block]

func (q *fifo) push(t task) {
	if q.len == 0 {
		q.lone, q.len = t, 1
	} else {
		q.pushToBlock(t)
	}
}

func (q *fifo) pushToBlock(t task) {
	if q.tail == nil || q.last == blockSize {
		q.grow()
	}
	q.tail.tasks[q.last] = t
	q.last++
	q.len++
}

func (q *fifo) grow() {
	b := blocks.Get()
	if q.tail == nil {
		q.head = b
	} else {
		q.tail.next = b
	}
	q.tail, q.last = b, 0
}

// pushFront makes t the oldest task.
func (q *fifo) pushFront(t task) {
	displaced := q.lone
	q.lone = t
	switch {
	case displaced == nil:
		q.len++
	case q.len == 1:
		q.pushToBlock(displaced)
	default:
		if q.first == 0 {
			b := blocks.Get()
			b.next, q.head, q.first = q.head, b, blockSize
		}
		q.first--
		q.head.tasks[q.first] = displaced
		q.len++
	}
}

// take moves the tasks of later, from which none has been popped, to the back of q.
func (q *fifo) take(later *fifo) {
	switch {
	case later.len == 0:
	case later.len == 1:
		q.push(later.pop())
	case q.len == 0:
		*q, *later = *later, *q
	default: // this leaves the rest of q's last block empty, and popFromBlock skips that
		q.pushToBlock(later.pop())
		q.tail.next = later.head
		q.tail, q.last, q.len = later.tail, later.last, q.len+later.len
		*later = fifo{}
	}
}

// pop removes the oldest task. The queue must not be empty.
func (q *fifo) pop() (t task) {
	if q.len--; q.lone == nil {
		return q.popFromBlock()
	}
	t, q.lone = q.lone, nil
	return t
}

func (q *fifo) popFromBlock() task {
	b := q.head
	t := b.tasks[q.first]
	b.tasks[q.first] = nil
	q.first++
	switch {
	case q.len == 0: // keep the last block
		q.first, q.last = 0, 0
	case q.first == blockSize || b.tasks[q.first] == nil:
		q.head, q.first, b.next = b.next, 0, nil
		blocks.Put(b)
	}
	return t
}
