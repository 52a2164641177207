package executor

import "github.com/eddy/eddy/internal/core/pool"

// A fifo is a queue of tasks, kept in linked blocks: it never copies to grow, allocates nothing in a steady
// state, and gives back what a burst took. It is handed from submitters to the executor by swapping two of them.
type fifo struct {
	head, tail *block
	first      int // in head
	last       int // in tail; one past the newest task
	len        int
}

const blockSize = 255 // with the link, just under 4 KiB

type block struct {
	next  *block
	tasks [blockSize]task
}

var blocks pool.Of[block]

func (q *fifo) push(t task) {
	if q.tail == nil || q.last == blockSize {
		q.grow()
	}
	q.tail.tasks[q.last] = t
	q.last++
	q.len++
}

// pushFront makes t the oldest task.
func (q *fifo) pushFront(t task) {
	if q.len == 0 {
		q.push(t)
		return
	}
	if q.first == 0 {
		b := blocks.Get()
		b.next, q.head, q.first = q.head, b, blockSize
	}
	q.first--
	q.head.tasks[q.first] = t
	q.len++
}

// take moves the tasks of later, from which none has been popped, to the back of q.
func (q *fifo) take(later *fifo) {
	switch {
	case q.len == 0:
		*q, *later = *later, *q
	case later.len > 0: // this leaves the rest of q's last block empty, and pop skips that
		q.tail.next = later.head
		q.tail, q.last, q.len = later.tail, later.last, q.len+later.len
		*later = fifo{}
	}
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

// pop removes the oldest task. The queue must not be empty.
func (q *fifo) pop() task {
	b := q.head
	t := b.tasks[q.first]
	b.tasks[q.first] = nil
	q.first++
	q.len--
	switch {
	case q.len == 0: // keep the last block
		q.first, q.last = 0, 0
	case q.first == blockSize || b.tasks[q.first] == nil:
		q.head, q.first, b.next = b.next, 0, nil
		blocks.Put(b)
	}
	return t
}
