package loop

const (
	slabSize     = 512
	maxSlabPiece = 64
)

// keep returns a copy of p that a handler may keep. Small pieces are cut from one slab, so that several share an
// allocation. The capacity is clipped: an append never reaches a neighbour.
func (s *scratch) keep(p []byte) []byte {
	n := len(p)
	if n > maxSlabPiece {
		kept := make([]byte, n)
		copy(kept, p)
		return kept
	}
	if s.slab == nil || len(s.slab) < n {
		s.slab = make([]byte, slabSize)
	}
	kept := s.slab[:n:n]
	s.slab = s.slab[n:]
	copy(kept, p)
	return kept
}
