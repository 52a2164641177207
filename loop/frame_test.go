package loop_test

import (
	"bytes"
	"encoding/binary"
	"io"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/eddy/eddy/loop"
)

type (
	onData  = func(*loop.Conn, []byte) int
	onFrame = func(*loop.Conn, []byte)
	framer  func(onFrame) onData
)

func lines(limit int) framer { return func(f onFrame) onData { return loop.Lines(limit, f) } }

func delimited(delimiter string, limit int) framer {
	return func(f onFrame) onData { return loop.Delimited([]byte(delimiter), limit, f) }
}

func prefixed(width int, order binary.ByteOrder, limit int) framer {
	return func(f onFrame) onData { return loop.LengthPrefixed(width, order, limit, f) }
}

// gives checks the outcome of input in one piece, byte by byte, and split at random.
func (f framer) gives(t *testing.T, input string, seed uint64, want []string, wantErr error) {
	t.Helper()
	random := rand.New(rand.NewPCG(seed, 0))
	for _, most := range []int{len(input), 1, 7} {
		var pieces [][]byte
		for rest := []byte(input); len(rest) > 0; {
			n := len(rest)
			if most < n {
				n = 1 + random.IntN(most)
			}
			pieces, rest = append(pieces, rest[:n]), rest[n:]
		}
		var got []string
		err := loop.Feed(f(func(_ *loop.Conn, frame []byte) {
			got = append(got, string(frame))
			_ = append(frame, "must not reach the next frame"...)
		}), pieces...)
		require.Equal(t, want, got, "from %q", pieces)
		require.ErrorIs(t, err, wantErr, "from %q", pieces)
	}
}

// Guarantees C3, C7.
func TestFramesDoNotDependOnHowTheBytesAreSplit(t *testing.T) {
	big, little := binary.BigEndian, binary.LittleEndian
	for _, tc := range []struct {
		framer framer
		input  string
		want   []string
		err    error
	}{
		{lines(3), "", nil, nil},
		{lines(3), "a\r\n\nb\rc\nabc\r\nend", []string{"a", "", "b\rc", "abc"}, io.ErrUnexpectedEOF},
		{lines(3), "ok\nlong\nlost\n", []string{"ok"}, loop.ErrFrameTooLarge},
		{lines(3), "endless", nil, loop.ErrFrameTooLarge},
		{delimited("aab", 3), "aaabaabxyzaab", []string{"a", "", "xyz"}, nil},
		{delimited("--", 3), "ok--cut-", []string{"ok"}, io.ErrUnexpectedEOF},
		{delimited("--", 3), "long--", nil, loop.ErrFrameTooLarge},
		{prefixed(1, big, 3), "\x00\x03abc", []string{"", "abc"}, nil},
		{prefixed(2, big, 3), "\x00\x01a\x00", []string{"a"}, io.ErrUnexpectedEOF},
		{prefixed(4, little, 3), "\x01\x00\x00\x00a\x02\x00\x00\x00b", []string{"a"}, io.ErrUnexpectedEOF},
		{prefixed(2, little, 3), "\x04\x00", nil, loop.ErrFrameTooLarge},
		{prefixed(8, big, math.MaxInt), strings.Repeat("\xff", 8), nil, loop.ErrFrameTooLarge},
	} {
		tc.framer.gives(t, tc.input, 1, tc.want, tc.err)
	}
}

// What a helper has been through is overwritten with delimiters, so a second look would find a frame there.
func TestASearchLooksAtEachByteABoundedNumberOfTimes(t *testing.T) {
	const size = 2000
	for delimiter, f := range map[string]framer{"\n": lines(size), "###": delimited("###", size)} {
		var sizes []int
		search, seen := f(func(_ *loop.Conn, frame []byte) { sizes = append(sizes, len(frame)) }), 0
		err := loop.Feed(func(c *loop.Conn, in []byte) int {
			stale := max(seen-len(delimiter)+1, 0)
			seen = len(in)
			return search(c, append(bytes.Repeat([]byte{delimiter[0]}, stale), in[stale:]...))
		}, slices.Collect(slices.Chunk([]byte(strings.Repeat(".", size)+delimiter), 1))...)
		assert.NoError(t, err)
		assert.Equal(t, []int{size}, sizes)
	}
}

func TestABadFramingArgumentIsNamedToEachConnection(t *testing.T) {
	r, ignore := newRig(t), func(*loop.Conn, []byte) {}
	for want, bad := range map[string]onData{
		"size 0 is not positive": loop.Lines(0, ignore),
		"frames is nil":          loop.Lines(1, nil),
		"delimiter is empty":     loop.Delimited(nil, 1, ignore),
		"width 3":                loop.LengthPrefixed(3, binary.BigEndian, 1, ignore),
		"byte order is nil":      loop.LengthPrefixed(2, nil, 1, ignore),
	} {
		server := &end{Script: loop.Handler{OnData: bad}}
		say(t, plainPeer(r, server), "x")
		assert.ErrorContains(t, r.Closed(server), want)
	}
}

// Guarantee C6.
func TestFramesBeforeOneThatIsTooLargeStillGetTheirReplies(t *testing.T) {
	r := newRig(t)
	server := &end{Script: loop.Handler{OnData: loop.Lines(3, func(c *loop.Conn, line []byte) { r.Write(c, string(line)) })}}
	nc := plainPeer(r, server)
	say(t, nc, "ok\ntoo long\nno\n")
	replies, err := io.ReadAll(nc)
	assert.NoError(t, err)
	assert.Equal(t, "ok", string(replies))
	assert.ErrorIs(t, r.Closed(server), loop.ErrFrameTooLarge)
}

// upTo returns the frames before the first that is too large, and the error to expect.
func upTo(limit int, frames []string, otherwise error) (want []string, _ error) {
	for _, frame := range frames {
		if len(frame) > limit {
			return want, loop.ErrFrameTooLarge
		}
		want = append(want, frame)
	}
	return want, otherwise
}

func FuzzLines(f *testing.F) {
	f.Add("one\r\ntwo\n\r\r\nthree\r", uint8(4), uint64(1))
	f.Fuzz(func(t *testing.T, input string, most uint8, seed uint64) {
		var all []string
		for line := range strings.Lines(input) {
			all = append(all, strings.TrimSuffix(strings.TrimSuffix(line, "\n"), "\r"))
		}
		limit := int(most) + 1
		want, err := upTo(limit, all, nil)
		if err == nil && input != "" && !strings.HasSuffix(input, "\n") {
			want, err = append([]string(nil), want[:len(want)-1]...), io.ErrUnexpectedEOF
		}
		lines(limit).gives(t, input, seed, want, err)
	})
}

func FuzzDelimited(f *testing.F) {
	f.Add("xaaabaabyaa", "aab", uint8(2), uint64(1))
	f.Fuzz(func(t *testing.T, input, delimiter string, most uint8, seed uint64) {
		if delimiter == "" {
			t.Skip()
		}
		limit, parts := int(most)+1, strings.Split(input, delimiter)
		var atEnd error
		if rest := parts[len(parts)-1]; len(rest) >= limit+len(delimiter) {
			atEnd = loop.ErrFrameTooLarge
		} else if rest != "" {
			atEnd = io.ErrUnexpectedEOF
		}
		want, err := upTo(limit, parts[:len(parts)-1], atEnd)
		delimited(delimiter, limit).gives(t, input, seed, want, err)
	})
}

func FuzzLengthPrefixed(f *testing.F) {
	f.Add("\x02\x00ab\x00\x00\x09", uint8(1), uint8(4), uint64(1))
	f.Fuzz(func(t *testing.T, input string, log, most uint8, seed uint64) {
		width, limit := 1<<(log%4), int(most)+1
		var want []string
		var err error
		for rest := input; rest != "" && err == nil; {
			var header [8]byte
			n := copy(header[:width], rest)
			switch size := binary.LittleEndian.Uint64(header[:]); {
			case n == width && size > uint64(limit):
				err = loop.ErrFrameTooLarge
			case n < width || int(size) > len(rest)-width:
				err = io.ErrUnexpectedEOF
			default:
				want, rest = append(want, rest[width:][:size]), rest[width:][size:]
			}
		}
		prefixed(width, binary.LittleEndian, limit).gives(t, input, seed, want, err)
	})
}
