package loop_test

import (
	"context"
	"net"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/eddy/eddy/executor"
	"github.com/eddy/eddy/internal/checks/conformance"
	"github.com/eddy/eddy/loop"
	"github.com/eddy/eddy/testkit"
)

func liveHeap() int {
	var stats runtime.MemStats
	runtime.GC()
	runtime.GC() // for the pools
	runtime.ReadMemStats(&stats)
	return int(stats.HeapAlloc)
}

// Guarantee C21.
func TestMaxOutputBoundsTheMemoryOfAnyKindOfPiece(t *testing.T) {
	path := filepath.Join(t.TempDir(), "file")
	require.NoError(t, os.WriteFile(path, []byte("x"), 0o600))
	file, err := os.Open(path)
	require.NoError(t, err)
	defer file.Close()
	small, shared, large := []byte("1234567\n"), make([]byte, 256), make([]byte, 100<<10)
	for name, write := range map[string]func(*loop.Conn, *loop.Broadcast){
		"small writes":             func(c *loop.Conn, _ *loop.Broadcast) { _, _ = c.Write(small) },
		"flushed bytes":            func(c *loop.Conn, _ *loop.Broadcast) { _, _ = c.Write(small[:1]); c.Flush() },
		"between shared bytes":     func(c *loop.Conn, _ *loop.Broadcast) { _, _ = c.Write(small); _, _ = c.WriteShared(shared) },
		"between ranges of a file": func(c *loop.Conn, _ *loop.Broadcast) { _, _ = c.Write(small); c.SendFile(file, 0, 1) },
		"between broadcasts":       func(c *loop.Conn, b *loop.Broadcast) { _, _ = c.Write(small); b.Send(small) },
		"skipped broadcasts": func(c *loop.Conn, b *loop.Broadcast) {
			b.Send(large[:3000])
			b.Send(large)
			b.Send(small)
			_, _ = c.Write(nil)
		},
	} {
		for _, limit := range []int{400 << 10, 4000 << 10} {
			r := newRig(t)
			b, err := loop.NewBroadcast(loop.BroadcastConfig{Skip: true})
			require.NoError(t, err)
			c, _ := r.Connect(&end{Config: loop.ConnConfig{MaxOutput: limit}}, conformance.Deaf())
			require.NoError(t, b.Add(c))
			r.On(r.Home, func() { // nothing is sent meanwhile
				before := liveHeap()
				for i, last := 0, -1; c.Unsent() > last && i < limit; i++ {
					last = c.Unsent()
					write(c, b)
				}
				held := liveHeap() - before
				assert.Less(t, held, 5*limit/2+256<<10, name)
				assert.Greater(t, held, limit/4, name)
			})
			c.Abort(nil) // so that its memory is not freed during the next measurement
			assert.Error(t, conformance.Failure(r, c.Closed()))
			r.On(r.Home, func() {})
		}
	}
}

// Guarantee C21.
func TestBufferedCountsWhatFewBytesKeepAlive(t *testing.T) {
	s := testkit.NewWith(t, testkit.Config{WholeIO: true})
	peer := s.Serve(&loop.Handler{OnData: loop.Lines(1<<20, func(*loop.Conn, []byte) {})}, loop.ConnConfig{})
	buffered := func() int { return peer.Conn().Loop().Stats().Buffered }
	peer.Send(strings.Repeat("x", 40<<10))
	peer.Send("\nx")
	assert.Greater(t, buffered(), 20<<10)
	peer.Send("\n")
	assert.Zero(t, buffered())

	peer = s.Serve(loop.Serve(func(ctx context.Context, _ net.Conn) error { return executor.WaitDone(ctx) }), loop.ConnConfig{})
	peer.Send(strings.Repeat("x", 50<<10))
	assert.GreaterOrEqual(t, buffered(), 50<<10, "what a view has read ahead")
	peer.Reset()
	s.RunUntilIdle()
	assert.Zero(t, buffered())
}

// Guarantees C21, C22.
func TestAConnectionInManyBroadcastsGetsThemInTheOrderSent(t *testing.T) {
	s := testkit.New(t)
	peer, want := s.Serve(nil, loop.ConnConfig{}), ""
	rooms := make([]*loop.Broadcast, 40)
	for i := range rooms {
		var err error
		rooms[i], err = loop.NewBroadcast(loop.BroadcastConfig{})
		require.NoError(t, err)
		require.NoError(t, rooms[i].Add(peer.Conn()))
		require.NoError(t, rooms[i].Add(peer.Conn()))
	}
	rooms[3].Remove(peer.Conn())
	rooms[30].Remove(peer.Conn())
	for i := range 200 {
		room, text := i*7%len(rooms), string(rune('0'+i%75))
		rooms[room].Send([]byte(text))
		if room != 3 && room != 30 {
			want += text
		}
	}
	assert.Equal(t, want, peer.Receive())
	peer.Reset()
	s.RunUntilIdle()
	for _, room := range rooms {
		assert.Zero(t, room.Len())
	}
}

// Guarantee C3.
func TestASimulationSpoilsWhatOnDataWasLent(t *testing.T) {
	var lent [][]byte
	peer := testkit.NewWith(t, testkit.Config{WholeIO: true}).Serve(&loop.Handler{OnData: func(_ *loop.Conn, in []byte) int {
		lent = append(lent, in)
		if in[0] == 'a' {
			return 1
		}
		return 0
	}}, loop.ConnConfig{})
	peer.Send("ab")
	require.Len(t, lent, 2)
	assert.Equal(t, "##", string(lent[0]))
	peer.Send("c")
	assert.Equal(t, "bc", string(lent[2]), "what was not consumed is kept whole")
}
