package buffer

// Sharing saves nothing on fewer bytes than this: a chunk's own fields take a good part of it.
const leastShared = 256

// Output is a queue of bytes to send. What is queued stays where it is until it is consumed, so the slices that
// [Output.Peek] returns may be read while more is added. The zero value is empty.
type Output struct {
	head, tail *chunk
	size       int
}

// Len returns the number of bytes queued.
func (o *Output) Len() int { return o.size }

// Copy queues a copy of p.
func (o *Output) Copy(p []byte) {
	for len(p) > 0 {
		if o.tail == nil || o.tail.room() == 0 {
			size := len(p)
			if o.tail != nil && !o.tail.shared { // doubling keeps many small writes in few chunks
				size = max(size, 2*cap(o.tail.data))
			}
			o.push(newChunk(min(size, largest)))
		}
		n := min(len(p), o.tail.room())
		o.tail.data, p = append(o.tail.data, p[:n]...), p[n:]
		o.size += n
	}
}

// Share queues p, which must never change afterwards. It returns how many bytes it has copied all the same.
func (o *Output) Share(p []byte) (copied int) {
	if len(p) < leastShared {
		o.Copy(p)
		return len(p)
	}
	o.Borrow(p)
	return 0
}

// Borrow queues p itself, however short. If p comes next in the array of the last that was borrowed, they are joined.
func (o *Output) Borrow(p []byte) {
	o.size += len(p)
	switch t := o.tail; {
	case len(p) == 0:
	case t != nil && t.shared && cap(t.data)-len(t.data) >= len(p) && &t.data[:cap(t.data)][len(t.data)] == &p[0]:
		t.data = t.data[:len(t.data)+len(p)]
	default:
		c := bare.Get()
		c.data, c.shared = p, true
		o.push(c)
	}
}

// A Mark stands in the queue for something that is not bytes. Zero is none.
type Mark uint8

// AddMark queues m. Neither Peek nor Consume goes past it.
func (o *Output) AddMark(m Mark) {
	c := bare.Get()
	c.mark, c.shared = m, true
	o.push(c)
}

// Mark returns the mark that is at the front.
func (o *Output) Mark() Mark {
	if o.head == nil {
		return 0
	}
	return o.head.mark
}

// RemoveMark removes the mark that is at the front.
func (o *Output) RemoveMark() { o.pop() }

// Empty reports whether there are neither bytes nor marks.
func (o *Output) Empty() bool { return o.head == nil }

// Copied returns how many of the bytes are in the queue's own memory.
func (o *Output) Copied() (n int) {
	for c := o.head; c != nil; c = c.next {
		if !c.shared {
			n += len(c.bytes())
		}
	}
	return n
}

// AddSent queues, in an empty Output, n bytes that have been sent already. They are counted like any others, but must
// be consumed before the next Peek.
func (o *Output) AddSent(n int) {
	c := bare.Get()
	c.sent, c.shared = n, true
	o.push(c)
	o.size += n
}

// Sent returns how many of the bytes came from AddSent.
func (o *Output) Sent() int {
	if o.head == nil {
		return 0
	}
	return o.head.sent
}

func (o *Output) push(c *chunk) {
	if o.tail == nil {
		o.head = c
	} else {
		o.tail.next = c
	}
	o.tail = c
}

// Peek returns the front of the queue, in as many slices as into has capacity for. None is empty.
func (o *Output) Peek(into [][]byte) [][]byte {
	into = into[:0]
	for c := o.head; c != nil && c.mark == 0 && len(into) < cap(into); c = c.next {
		into = append(into, c.bytes())
	}
	return into
}

// Consume removes the first n bytes, and returns how many of them were in the queue's own memory.
func (o *Output) Consume(n int) (copied int) {
	o.size -= n
	for n > 0 {
		c := o.head
		left := len(c.bytes()) + c.sent
		if !c.shared {
			copied += min(n, left)
		}
		if n < left {
			c.start += n
			break
		}
		n -= left
		o.pop()
	}
	return copied
}

// Clear removes everything.
func (o *Output) Clear() {
	for o.size = 0; o.head != nil; {
		o.pop()
	}
}

func (o *Output) pop() {
	c := o.head
	if o.head = c.next; o.head == nil {
		o.tail = nil
	}
	c.release()
}
