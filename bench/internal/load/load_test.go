//go:build linux

package load

import (
	"io"
	"net"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"
	"golang.org/x/sys/unix"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// against returns a generator whose server answers each whole message with reply, or hangs up if that is nil.
func against(t *testing.T, size int, reply func(request []byte) []byte) *Generator {
	ln, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	var server sync.WaitGroup
	server.Go(func() {
		for c, err := ln.Accept(); err == nil; c, err = ln.Accept() {
			server.Go(func() {
				defer c.Close()
				for request := make([]byte, size); ; {
					if _, err := io.ReadFull(c, request); err != nil {
						return
					}
					if n, _ := c.Write(reply(request)); n == 0 {
						return
					}
				}
			})
		}
	})
	g, err := New(ln.Addr().String(), size, false)
	require.NoError(t, err)
	t.Cleanup(func() {
		assert.NoError(t, g.Close())
		ln.Close()
		server.Wait()
	})
	return g
}

func TestRequestsCountedAreThoseServed(t *testing.T) {
	for size, conns := range map[int]int{512: 70, 16 << 20: 1} { // more than a batch, and more than a socket takes
		var served atomic.Int64
		g := against(t, size, func(request []byte) []byte {
			served.Add(1)
			return request
		})
		require.NoError(t, g.Connect(conns))
		assert.EqualValues(t, conns, served.Swap(0))
		sample, err := g.Run(10 * time.Millisecond)
		require.NoError(t, err)
		assert.Equal(t, served.Load(), int64(sample["requests"]))
		assert.GreaterOrEqual(t, served.Load(), int64(conns))
	}
}

func TestChurnReplacesAConnectionAfterItsReply(t *testing.T) {
	g := against(t, 512, func(request []byte) []byte { return request })
	g.Churn = true
	require.NoError(t, g.Connect(1))
	first := g.conns[0].fd
	var before, after unix.Stat_t
	require.NoError(t, unix.Fstat(int(first), &before))
	require.NoError(t, g.follow(g.conns[0], time.Now()))
	assert.NotEqual(t, first, g.conns[0].fd)
	// The server is in this process, so it may have taken the descriptor's number for another socket.
	err := unix.Fstat(int(first), &after)
	assert.True(t, err != nil || after.Ino != before.Ino, "the first connection is still open")
}

func TestAWrongReplyIsAnError(t *testing.T) {
	var first []byte
	for name, c := range map[string]struct {
		reply func([]byte) []byte
		want  error
	}{
		"changed":  {func(r []byte) []byte { return append(r[:511], ^r[511]) }, errCorrupt},
		"too long": {func(r []byte) []byte { return append(r, 0) }, errCorrupt},
		"none":     {func([]byte) []byte { return nil }, io.EOF},
		"stale": {func(r []byte) []byte {
			first = append(first, r...)
			return first[:512]
		}, errCorrupt},
	} {
		g := against(t, 512, c.reply)
		err := g.Connect(1)
		if err == nil {
			_, err = g.Run(0)
		}
		assert.ErrorIs(t, err, c.want, name)
	}
}
