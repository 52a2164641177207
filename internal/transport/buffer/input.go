package buffer

// Input is received bytes that wait to be consumed, in one piece. The zero value is empty.
type Input struct{ chunk *chunk }

// Bytes returns the contents, which are valid until the next change.
func (in *Input) Bytes() []byte {
	if in.chunk == nil {
		return nil
	}
	return in.chunk.bytes()
}

// Cost returns the number of bytes, or about half the memory that they take if that is more.
func (in *Input) Cost() int {
	if in.chunk == nil {
		return 0
	}
	return charge(len(in.chunk.bytes()), in.chunk.memory())
}

// Append adds a copy of p. However the bytes are split, each is moved a constant number of times on average.
func (in *Input) Append(p []byte) {
	switch old := in.chunk; {
	case len(p) == 0:
		return
	case old == nil:
		in.chunk = newChunk(len(p))
	case old.room() < len(p):
		held := old.bytes()
		in.chunk = newChunk(2*len(held) + len(p))
		in.chunk.data = append(in.chunk.data, held...)
		old.release()
	}
	in.chunk.data = append(in.chunk.data, p...)
}

// Consume removes the first n bytes.
func (in *Input) Consume(n int) {
	if n == 0 {
		return
	}
	c := in.chunk
	c.start += n
	switch rest := c.bytes(); {
	case len(rest) == 0:
		in.chunk = nil
		c.release()
	case cap(c.data) > largest && len(rest) < cap(c.data)/8: // a few bytes must not pin a huge frame's memory
		in.chunk = nil
		in.Append(rest)
	}
}
