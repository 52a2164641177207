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

// Share queues p itself, which must never change afterwards.
func (o *Output) Share(p []byte) {
	if len(p) < leastShared {
		o.Copy(p)
		return
	}
	c := bare.Get()
	c.data, c.shared = p[:len(p):len(p)], true
	o.push(c)
	o.size += len(p)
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
	for c := o.head; c != nil && len(into) < cap(into); c = c.next {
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
		if n < left {
			c.start += n
			return
		}
		n -= left
		if o.head = c.next; o.head == nil {
			o.tail = nil
		}
		c.release()
	}
}
