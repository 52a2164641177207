package main

import (
	"crypto/sha256"
	"io"
	"math/rand/v2"
	"net"
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/eddy/eddy/examples/internal/servetest"
	"github.com/eddy/eddy/executor"
	"github.com/eddy/eddy/group"
)

func TestMain(m *testing.M) { servetest.Main(m, main) }

func backend(t *testing.T) *net.TCPListener {
	ln, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	require.NoError(t, err)
	t.Cleanup(func() { _ = ln.Close() })
	return ln
}

// eachDirection runs test twice, with the two ends of a proxied connection in either order.
func eachDirection(t *testing.T, test func(t *testing.T, loops *group.Loops, a, b *servetest.Peer)) {
	for _, first := range []string{"client", "server"} {
		t.Run(first, func(t *testing.T) {
			loops, to := servetest.Loops(t, 2), backend(t)
			ln, err := listen(loops, servetest.AnyPort, to.Addr().String())
			require.NoError(t, err)
			a, b := servetest.Dial(t, ln.Addr().String()), servetest.Accept(t, to)
			if first == "server" {
				a, b = b, a
			}
			test(t, loops, a, b)
		})
	}
}

// Guarantees C6, C7.
func TestAHalfCloseIsPassedOnAndTheOtherDirectionStays(t *testing.T) {
	eachDirection(t, func(t *testing.T, loops *group.Loops, a, b *servetest.Peer) {
		a.Send("question")
		require.NoError(t, a.CloseWrite())
		assert.Equal(t, "question", b.Rest())
		b.Send("answer")
		require.NoError(t, b.CloseWrite())
		assert.Equal(t, "answer", a.Rest())
		assert.Eventually(t, func() bool { return loops.Stats().Channels == 1 }, time.Minute, time.Millisecond)
	})
}

func TestAResetIsPassedOn(t *testing.T) {
	eachDirection(t, func(t *testing.T, _ *group.Loops, a, b *servetest.Peer) {
		a.Send("part")
		b.Expect("part")
		require.NoError(t, a.SetLinger(0))
		require.NoError(t, a.Close())
		expectReset(t, b)
	})
}

func expectReset(t *testing.T, p *servetest.Peer) {
	_, err := io.ReadAll(p.In)
	assert.Error(t, err)
	assert.NotErrorIs(t, err, os.ErrDeadlineExceeded)
}

// Guarantee C5.
func TestAStalledReaderHoldsBackItsWriterButNotTheOtherDirection(t *testing.T) {
	eachDirection(t, func(t *testing.T, loops *group.Loops, a, b *servetest.Peer) {
		// Write until a write stalls. Without back-pressure none does, unless the machine is slow.
		sent, random := sha256.New(), rand.NewChaCha8([32]byte{})
		chunk, total := make([]byte, 256<<10), 0
		for n := len(chunk); n == len(chunk); total += n {
			require.Less(t, total, 60<<20, "the writer was never held back")
			_, _ = random.Read(chunk)
			require.NoError(t, a.SetWriteDeadline(time.Now().Add(100*time.Millisecond)))
			n, _ = a.Write(chunk)
			sent.Write(chunk[:n])
		}
		stats := loops.Stats()
		assert.Less(t, int64(stats.BytesRead-stats.BytesWritten), int64(1<<20), "bytes held by the proxy")

		b.Send("still here")
		a.Expect("still here")

		require.NoError(t, a.CloseWrite())
		received := sha256.New()
		_, err := b.In.WriteTo(received)
		require.NoError(t, err)
		assert.Equal(t, sent.Sum(nil), received.Sum(nil))
	})
}

// Guarantee S7.
func TestAShutdownNeverPassesOffPartOfAStreamAsTheWhole(t *testing.T) {
	eachDirection(t, func(t *testing.T, loops *group.Loops, a, b *servetest.Peer) {
		a.Send("part")
		b.Expect("part")
		report, err := loops.ShutdownGracefully(0, 100*time.Millisecond).Await(t.Context())
		require.ErrorIs(t, err, executor.ErrCutShort)
		assert.Equal(t, 2, report.AbortedChannels)
		expectReset(t, b)
	})
}

func TestAClientIsResetIfTheServerCannotBeReached(t *testing.T) {
	ln, err := listen(servetest.Loops(t, 1), servetest.AnyPort, "127.0.0.1:99999")
	require.NoError(t, err)
	client, err := net.Dial("tcp", ln.Addr().String())
	if err == nil { // the reset may come before Dial has returned
		defer client.Close()
		require.NoError(t, client.SetDeadline(time.Now().Add(time.Minute)))
		_, err = io.ReadAll(client)
	}
	assert.Error(t, err)
	assert.NotErrorIs(t, err, os.ErrDeadlineExceeded)
}

func TestASignalLetsAnOpenConnectionFinish(t *testing.T) {
	servetest.EachSignal(t, func(t *testing.T, sig os.Signal) {
		to := backend(t)
		proxy := servetest.Start(t, "-listen", servetest.AnyPort, "-to", to.Addr().String())
		client, server := servetest.Dial(t, proxy.Addr), servetest.Accept(t, to)
		client.Send("question")
		server.Expect("question")

		proxy.Signal(sig)
		server.Send("answer")
		require.NoError(t, server.Close())
		assert.Equal(t, "answer", client.Rest())
		require.NoError(t, client.Close())
		proxy.Wait()
	})
}

func TestABadFlagIsNamed(t *testing.T) {
	servetest.Fails(t, "-to needs a host:port", "-listen", servetest.AnyPort)
}
