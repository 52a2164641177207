package loop

import (
	"net/netip"

	"github.com/eddy/eddy/internal/core/pool"
	"github.com/eddy/eddy/internal/transport"
)

const (
	readSize   = 64 << 10 // also holds the largest datagram
	maxPackets = 8        // received from one socket in a turn
)

// scratch is the memory that a loop lends to one channel after another. Each part is made on first use.
type scratch struct {
	buffers [maxPackets]*[readSize]byte
	packets [maxPackets]transport.Packet
	askedAt [maxPackets]netip.Addr
	vectors [64][]byte
	slab    []byte // what keep has not given away yet
}

var readBuffers pool.Of[[readSize]byte]

func (s *scratch) buffer(i int) []byte {
	if s.buffers[i] == nil {
		s.buffers[i] = readBuffers.Get()
	}
	return s.buffers[i][:]
}

func (s *scratch) emptyPackets() []transport.Packet {
	for i := range s.packets {
		s.packets[i] = transport.Packet{Data: s.buffer(i)}
	}
	return s.packets[:]
}

func (s *scratch) release() {
	for _, b := range s.buffers {
		if b != nil {
			readBuffers.Put(b)
		}
	}
	*s = scratch{}
}
