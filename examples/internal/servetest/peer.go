package servetest

import (
	"bufio"
	"context"
	"io"
	"net"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/eddy/eddy/group"
	"github.com/eddy/eddy/loop"
)

// AnyPort is a loopback address whose port the kernel picks.
const AnyPort = "127.0.0.1:0"

// patience is how long a test waits before it gives up. No passing test waits it out.
const patience = 30 * time.Second

// Loops returns n loops that last as long as the test, and fail it if a callback panics.
func Loops(t *testing.T, n int) *group.Loops {
	var cfg loop.Config
	cfg.Executor.OnPanic = func(err error) { t.Error(err) }
	loops, err := group.NewLoops(n, cfg)
	require.NoError(t, err)
	t.Cleanup(func() {
		if loops.Terminated().IsDone() { // the test has shut them down, and seen the outcome
			return
		}
		ctx, cancel := context.WithTimeout(context.Background(), patience)
		defer cancel()
		assert.NoError(t, loops.Shutdown(ctx))
	})
	return loops
}

// A Peer is the test's end of a connection.
type Peer struct {
	*net.TCPConn
	In *bufio.Reader

	t *testing.T
}

// Dial connects to addr, for as long as the test lasts.
func Dial(t *testing.T, addr string) *Peer {
	nc, err := net.DialTimeout("tcp", addr, patience)
	require.NoError(t, err)
	return newPeer(t, nc.(*net.TCPConn))
}

// Accept takes a connection from ln, for as long as the test lasts.
func Accept(t *testing.T, ln *net.TCPListener) *Peer {
	require.NoError(t, ln.SetDeadline(time.Now().Add(patience)))
	nc, err := ln.AcceptTCP()
	require.NoError(t, err)
	return newPeer(t, nc)
}

func newPeer(t *testing.T, nc *net.TCPConn) *Peer {
	t.Cleanup(func() { _ = nc.Close() }) // the test may have closed it
	require.NoError(t, nc.SetDeadline(time.Now().Add(patience)))
	return &Peer{nc, bufio.NewReader(nc), t}
}

// Send writes s. Any goroutine may call it.
func (p *Peer) Send(s string) {
	p.t.Helper()
	_, err := io.WriteString(p, s)
	assert.NoError(p.t, err)
}

// Expect checks that want is what arrives next.
func (p *Peer) Expect(want string) {
	p.t.Helper()
	got := make([]byte, len(want))
	n, err := io.ReadFull(p.In, got)
	require.Equal(p.t, want, string(got[:n]), "the read's error: %v", err)
}

// Rest returns what arrives until a clean end of input.
func (p *Peer) Rest() string {
	p.t.Helper()
	rest, err := io.ReadAll(p.In)
	require.NoError(p.t, err)
	return string(rest)
}

// Runs returns n for a search's Config.Runs, or a tenth of that under -short.
func Runs(n int) int {
	if testing.Short() {
		return n / 10
	}
	return n
}
