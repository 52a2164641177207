package buffer

// Sharing saves nothing on fewer bytes than this: a chunk's own fields take a good part of it.
const leastShared = 256

// Output is a queue of bytes to send. What is queued stays where it is until it is consumed, so the slices that
// [Output.Peek] returns may be read while more is added. The zero value is empty.
type Output struct {
	head, tail *chunk
	size       int
}

// totals are kept in a chunk, so that an empty Output is small.
type totals struct {
	copied int // bytes in the queue's own memory
	memory int // of all chunks
}

// Cost returns the number of bytes that were copied, or about half the queue's own memory if that is more.
func (o *Output) Cost() int {
	if o.tail == nil {
		return 0
	}
	return charge(o.tail.totals.copied, o.tail.totals.memory)
}

// Weight returns Len, or about half of all the memory that the queue keeps alive, with extra, if that is more. It leaves
// out the first and the last chunk, which are partly used however well the bytes are packed.
func (o *Output) Weight(extra int) int {
	if o.head == o.tail {
		return charge(o.size, extra)
	}
	t := &o.tail.totals
	return charge(o.size, t.memory-o.head.memory()-o.tail.memory()+o.size-t.copied+extra)
}

// EndsWithCopy reports whether the last bytes are in the queue's own memory.
func (o *Output) EndsWithCopy() bool { return o.tail != nil && !o.tail.shared }

// EndsWithMark reports whether a mark is at the back.
func (o *Output) EndsWithMark() bool { return o.tail != nil && o.tail.mark != 0 }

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
		o.tail.totals.copied += n
	}
}

// Share queues p, which must never change afterwards.
func (o *Output) Share(p []byte) {
	if len(p) < leastShared {
		o.Copy(p)
	} else {
		o.Borrow(p)
	}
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
		o.tail.next, c.totals = c, o.tail.totals
	}
	c.totals.memory += c.memory()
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

// Consume removes the first n bytes.
func (o *Output) Consume(n int) {
	o.size -= n
	for n > 0 {
		c := o.head
		left := len(c.bytes()) + c.sent
		if !c.shared {
			o.tail.totals.copied -= min(n, left)
		}
		if n < left {
			c.start += n
			break
		}
		n -= left
		o.pop()
	}
}

// Clear removes everything.
func (o *Output) Clear() {
	for o.size = 0; o.head != nil; {
		o.pop()
	}
}

func (o *Output) pop() {
	c := o.head
	o.tail.totals.memory -= c.memory()
	o.head = c.next
	if o.head == nil {
		o.tail = nil
	}
	c.release()
}
