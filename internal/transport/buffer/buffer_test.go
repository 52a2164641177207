package buffer

import (
	"bytes"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// A script makes seeded sizes, evenly spread over the orders of magnitude, and bytes.
type script struct {
	*rand.Rand
	source *rand.ChaCha8
}

func newScript(seed byte) script {
	source := rand.NewChaCha8([32]byte{seed})
	return script{rand.New(source), source}
}

func (s script) size() int { return s.IntN(1 << s.IntN(largestLog+3)) }

func (s script) bytes() []byte {
	p := make([]byte, s.size())
	_, _ = s.source.Read(p) // it never fails
	return p
}

// The buffers share the pools, so one that let go of a chunk too soon would see another's bytes.
func TestBuffersAgreeWithAPlainSlice(t *testing.T) {
	for seed := range byte(4) {
		s := newScript(seed)
		var in Input
		var out Output
		var wantIn, wantOut []byte
		for step := range 300 {
			peeked := out.Peek(make([][]byte, 0, 1+s.IntN(4)))
			switch s.IntN(6) {
			case 0:
				p := s.bytes()
				in.Append(p)
				wantIn = append(wantIn, p...)
				clear(p)
			case 1:
				n := min(2*s.size(), len(wantIn))
				in.Consume(n)
				wantIn = wantIn[n:]
			case 2:
				p := s.bytes()
				out.Copy(p)
				wantOut = append(wantOut, p...)
				clear(p)
			case 3:
				p := s.bytes()
				out.Share(p)
				wantOut = append(wantOut, p...)
			default:
				n := min(2*s.size(), len(wantOut))
				out.Consume(n)
				wantOut, peeked = wantOut[n:], out.Peek(make([][]byte, 0, 300))
				require.Len(t, bytes.Join(peeked, nil), len(wantOut))
			}
			require.True(t, bytes.Equal(wantIn, in.Bytes()), "seed %d, step %d", seed, step)
			require.True(t, bytes.HasPrefix(wantOut, bytes.Join(peeked, nil)), "seed %d, step %d", seed, step)
			require.NotContains(t, peeked, []byte{})
			require.Equal(t, len(wantOut), out.Len())
		}
		in.Consume(len(wantIn))
		out.Consume(len(wantOut))
		assert.Zero(t, in, "an empty buffer holds memory")
		assert.Zero(t, out, "an empty buffer holds memory")
	}
}

func TestInputMovesEachByteAConstantNumberOfTimes(t *testing.T) {
	const size = 1 << 17
	var in Input
	moved := 0
	for i := range 2 * size {
		if i >= size { // a sliding window, after the growth
			in.Consume(1)
		}
		before, held := in.chunk, len(in.Bytes())
		if in.Append([]byte{0}); in.chunk != before {
			moved += held
		}
	}
	assert.LessOrEqual(t, moved, 3*2*size)
}

func TestAFewBytesDoNotPinAHugeInput(t *testing.T) {
	var in Input
	in.Append(append(make([]byte, 4*largest), "rest"...))
	in.Consume(4 * largest)
	assert.Equal(t, "rest", string(in.Bytes()))
	assert.LessOrEqual(t, cap(in.Bytes()), smallest)
	assert.Zero(t, in.chunk.start)
}

func TestSharedBytesAreNeitherCopiedNorWrittenBehind(t *testing.T) {
	var out Output
	backing := make([]byte, 2*leastShared)
	out.Share(backing[:leastShared])
	out.Copy([]byte("next"))
	assert.Same(t, &backing[0], &out.Peek(make([][]byte, 0, 1))[0][0])
	assert.Equal(t, make([]byte, 2*leastShared), backing)
}
