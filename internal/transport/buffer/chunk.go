// Package buffer holds a connection's bytes in pooled memory, and holds no memory while there are none.
package buffer

import (
	"math/bits"

	"github.com/eddy/eddy/internal/core/pool"
)

// Pooled chunks have a capacity that is a power of two in this range.
const (
	smallestLog = 9
	largestLog  = 17
	smallest    = 1 << smallestLog
	largest     = 1 << largestLog
)

type chunk struct {
	data   []byte
	start  int // bytes before it are done with
	sent   int // see Output.AddSent; such a chunk has no data, and is consumed whole
	next   *chunk
	totals totals // of its Output, while it is the tail
	shared bool   // data is somebody else's
	mark   Mark   // such a chunk has no data either
}

// The memory of a chunk's own fields, and of what a mark stands for.
const chunkCost, markCost = 80, 160

// allowance is the memory that a buffer may take before that counts, so that a few bytes count as themselves.
const allowance = 1 << 10

// charge is what bytes count as toward a limit, if they take so much memory.
func charge(bytes, memory int) int { return max(bytes, (memory-allowance)/2) }

var (
	pools [largestLog - smallestLog + 1]pool.Of[chunk]
	bare  pool.Of[chunk] // without data
)

func classOf(size int) int { return bits.Len(uint(max(size, smallest)-1)) - smallestLog }

// newChunk returns an empty chunk with room for at least size bytes.
func newChunk(size int) *chunk {
	if size > largest {
		return &chunk{data: make([]byte, 0, size)}
	}
	class := classOf(size)
	c := pools[class].Get()
	if c.data == nil {
		c.data = make([]byte, 0, smallest<<class)
	}
	return c
}

func (c *chunk) bytes() []byte { return c.data[c.start:] }

// memory leaves out bytes that are somebody else's.
func (c *chunk) memory() int {
	switch {
	case c.mark != 0:
		return chunkCost + markCost
	case c.shared:
		return chunkCost
	}
	return chunkCost + cap(c.data)
}

func (c *chunk) room() int {
	if c.shared {
		return 0
	}
	return cap(c.data) - len(c.data)
}

func (c *chunk) release() {
	switch {
	case c.shared:
		*c = chunk{}
		bare.Put(c)
	case cap(c.data) <= largest:
		*c = chunk{data: c.data[:0]}
		pools[classOf(cap(c.data))].Put(c)
	}
}
