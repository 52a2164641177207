package main

import (
	"io"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/eddy/eddy/examples/internal/servetest"
	"github.com/eddy/eddy/group"
	"github.com/eddy/eddy/testkit"
)

func TestMain(m *testing.M) { servetest.Main(m, main) }

// start returns a server, and a client on each of its loops.
func start(t testing.TB, s *testkit.Sim) (loops *group.Loops, ann, bob *testkit.Peer) {
	loops = s.Loops("server", 2)
	_, err := listen(loops, ":80")
	require.NoError(t, err)
	ann, err = s.Dial("ann", "server:80")
	require.NoError(t, err)
	bob, err = s.Dial("bob", "server:80")
	require.NoError(t, err)
	s.RunUntilIdle()
	return loops, ann, bob
}

// stop checks that a shutdown is clean, and returns the virtual time that it took.
func stop(t testing.TB, s *testkit.Sim, loops *group.Loops) time.Duration {
	began := s.Now()
	report, err := testkit.Await(s, loops.ShutdownGracefully(0, time.Minute))
	require.NoError(t, err)
	require.Zero(t, report)
	return s.Now().Sub(began)
}

func TestIdleClientsHoldNoShutdown(t *testing.T) {
	testkit.Explore(t, testkit.Config{Runs: 50}, func(t testing.TB, s *testkit.Sim) {
		loops, ann, bob := start(t, s)
		ann.Send("hi\n")
		s.RunUntilIdle()
		bob.Send("ho\n")
		require.Zero(t, stop(t, s, loops))
		for _, client := range []*testkit.Peer{ann, bob} {
			require.Equal(t, "hi\nho\n", client.Receive())
			require.Equal(t, io.EOF, client.Err())
		}
	})
}

func TestAClientThatOnlyListensHoldsAShutdownForASecondAtMost(t *testing.T) {
	s := testkit.New(t)
	loops, ann, bob := start(t, s)
	ann.Send("hi\n")
	s.RunUntilIdle()
	assert.LessOrEqual(t, stop(t, s, loops), time.Second)
	assert.Equal(t, "hi\n", bob.Receive())
	assert.Equal(t, io.EOF, bob.Err())
}

func TestAClientThatHasFinishedSendingGetsWhatWasQueued(t *testing.T) {
	testkit.Explore(t, testkit.Config{Runs: 50}, func(t testing.TB, s *testkit.Sim) {
		_, ann, _ := start(t, s)
		s.Together(func() {
			ann.Send("one\ntwo\n")
			ann.CloseWrite()
		})
		require.Equal(t, "one\ntwo\n", ann.Receive())
		require.Equal(t, io.EOF, ann.Err())
	})
}

// flood has a client send n of the longest lines, and read them. The buffers on the way to another hold about 200.
func flood(t testing.TB, client *testkit.Peer, n int) {
	line := strings.Repeat("x", maxLine-1) + "\n"
	for range n {
		client.Send(line)
		require.Equal(t, line, client.Receive())
	}
}

func TestAClientThatLeavesWithLinesQueuedFailsNoShutdown(t *testing.T) {
	s := testkit.New(t)
	loops, ann, bob := start(t, s)
	flood(t, ann, 300)
	bob.Reset()
	s.Advance(time.Minute)
	require.Zero(t, stop(t, s, loops))
}

func TestAClientThatFallsBehindIsDropped(t *testing.T) {
	s := testkit.New(t)
	loops, ann, bob := start(t, s)
	flood(t, ann, 300+maxQueued)
	bob.Receive()
	assert.Error(t, bob.Err())
	assert.NotEqual(t, io.EOF, bob.Err())
	s.Advance(time.Minute)
	require.Zero(t, stop(t, s, loops))
}

func TestALineThatIsTooLongEndsItsConnection(t *testing.T) {
	_, ann, bob := start(t, testkit.New(t))
	ann.Send(strings.Repeat("x", maxLine) + "\n")
	assert.Empty(t, ann.Receive()+bob.Receive())
	assert.Error(t, ann.Err())
	assert.NoError(t, bob.Err())
}

func TestASignalEndsAnIdleClientCleanly(t *testing.T) {
	servetest.EachSignal(t, func(t *testing.T, sig os.Signal) {
		p := servetest.Start(t)
		ann := servetest.Dial(t, p.Addr)
		ann.Send("one\n")
		ann.Expect("one\n")
		bob := servetest.Dial(t, p.Addr)
		bob.Send("two\n")
		ann.Expect("two\n")
		p.Signal(sig)
		assert.Empty(t, ann.Rest())
		assert.Contains(t, []string{"two\n", "one\ntwo\n"}, bob.Rest())
		assert.Empty(t, p.Wait())
	})
}
