package loop_test

import (
	"encoding/binary"
	"fmt"
	"io"
	"net/netip"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/eddy/eddy/netpoll"

	"github.com/eddy/eddy/loop"
	"github.com/eddy/eddy/testkit"
)

func TestFramesReadEachKindOfLengthHoweverTheBytesAreSplit(t *testing.T) {
	long := strings.Repeat("x", 200)
	for name, tc := range map[string]struct {
		field loop.LengthField
		input string
		want  []string
		err   error
	}{
		"at an offset, counting itself": {loop.LengthField{Offset: 1, Width: 4, Adjust: -4}, "Q\x00\x00\x00\x06hiS\x00\x00\x00\x04", []string{"5:hi", "5:"}, nil},
		"with more header behind":       {loop.LengthField{Width: 3, Adjust: 2}, "\x00\x00\x01abc", []string{"3:abc"}, nil},
		"little-endian":                 {loop.LengthField{Width: 3, Order: binary.LittleEndian}, "\x02\x00\x00hi", []string{"3:hi"}, nil},
		"varint":                        {loop.LengthField{Offset: 1, Varint: true}, "a\xc8\x01" + long + "b\x00", []string{"3:" + long, "2:"}, nil},

		"less than its header":   {loop.LengthField{Width: 2, Adjust: -2}, "\x00\x02\x00\x01x", []string{"2:"}, loop.ErrBadLength},
		"negative":               {loop.LengthField{Width: 4, Adjust: -4}, "\xff\xff\xff\xfe", nil, loop.ErrFrameTooLarge},
		"wrapping when adjusted": {loop.LengthField{Width: 8, Adjust: 3}, strings.Repeat("\xff", 8) + "xx", nil, loop.ErrFrameTooLarge},
		"an endless varint":      {loop.LengthField{Varint: true}, strings.Repeat("\x80", 11), nil, loop.ErrBadLength},
		"a varint of 65 bits":    {loop.LengthField{Varint: true}, strings.Repeat("\xff", 9) + "\x02", nil, loop.ErrBadLength},
		"one byte too many":      {loop.LengthField{Width: 1}, "\xc9", nil, loop.ErrFrameTooLarge},
		"cut before the field":   {loop.LengthField{Offset: 3, Width: 1}, "ab", nil, io.ErrUnexpectedEOF},
		"cut in the body":        {loop.LengthField{Varint: true}, "\x02a", nil, io.ErrUnexpectedEOF},
	} {
		for size := 1; size <= len(tc.input); size++ {
			var got []string
			onData := loop.Frames(tc.field, len(long), func(_ *loop.Conn, header, body []byte) {
				got = append(got, fmt.Sprintf("%d:%s", len(header), body))
			})
			require.ErrorIs(t, loop.Feed(onData, slices.Collect(slices.Chunk([]byte(tc.input), size))...), tc.err, name)
			require.Equal(t, tc.want, got, name)
		}
	}
}

func TestBadNetworkSettingsAreNamed(t *testing.T) {
	s := testkit.New(t)
	l := s.Loop("host")
	for want, field := range map[string]loop.LengthField{
		"LengthField.Width 0": {}, "LengthField.Width 9": {Width: 9}, "LengthField.Offset -1": {Offset: -1, Width: 1},
		"Varint excludes": {Varint: true, Width: 1},
	} {
		ln, err := l.Listen("tcp", ":0", &loop.Handler{OnData: loop.Frames(field, 1, func(*loop.Conn, []byte, []byte) {}), OnClose: func(_ *loop.Conn, err error) {
			assert.ErrorContains(t, err, want)
		}}, loop.ConnConfig{})
		require.NoError(t, err)
		c, err := testkit.Await(s, l.Dial(t.Context(), "tcp", ln.Addr().String(), &loop.Handler{OnOpen: func(c *loop.Conn) { say(t, c, "x") }}, loop.ConnConfig{}))
		require.NoError(t, err)
		assert.Error(t, errOf(testkit.Await(s, c.Closed())))
	}
	first, err := l.ListenWith("tcp", ":0", loop.ListenConfig{MaxConns: 1})
	require.NoError(t, err)
	noAddress := netpoll.Options{LocalAddr: netip.AddrPortFrom(netip.Addr{}, 80)}
	for want, cfg := range map[string]loop.ListenConfig{
		"MaxConns -1": {MaxConns: -1}, "Backlog -1": {Backlog: -1}, "MaxConns 2 is not that": {MaxConns: 2, Join: first},
		"ReplaceStale needs": {ReplaceStale: true},
		"WriteIdleTimeout":   {Conn: loop.ConnConfig{WriteIdleTimeout: -1}}, "LocalAddr has a port": {Conn: loop.ConnConfig{Socket: noAddress}},
	} {
		assert.ErrorContains(t, errOf(l.ListenWith("tcp", ":0", cfg)), want)
	}
	assert.ErrorContains(t, errOf(loop.New(loop.Config{MaxBuffered: -1})), "MaxBuffered")
	assert.ErrorContains(t, errOf(loop.NewBroadcast(loop.BroadcastConfig{MaxOutput: -1})), "MaxOutput")
}
