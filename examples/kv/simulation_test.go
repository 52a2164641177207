package main

import (
	"fmt"
	"io"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/eddy/eddy/examples/internal/servetest"
	"github.com/eddy/eddy/loop"
	"github.com/eddy/eddy/testkit"
)

// simulate serves an empty store at kv:6380.
func simulate(t testing.TB, s *testkit.Sim) *loop.Loop {
	l := s.Loop("kv")
	_, err := listen(l, ":6380", nil)
	require.NoError(t, err)
	return l
}

func peer(t testing.TB, s *testkit.Sim) *testkit.Peer {
	p, err := s.Dial("peer", "kv:6380")
	require.NoError(t, err)
	return p
}

func ask(p *testkit.Peer, request string) string {
	p.Send(request + "\n")
	return p.Receive()
}

// A client sends its requests and the end of input from a loop of its own, and keeps the lines that come back.
type client struct {
	replies []string
	done    bool
}

func startClient(t testing.TB, s *testkit.Sim, host, requests string) *client {
	cl := new(client)
	dialed := s.Loop(host).Dial(t.Context(), "tcp", "kv:6380", &loop.Handler{
		OnOpen: func(c *loop.Conn) {
			_, _ = c.WriteString(requests) // OnClose follows a failure
			_ = c.CloseWrite()
		},
		OnData:  loop.Lines(64, func(_ *loop.Conn, line []byte) { cl.replies = append(cl.replies, string(line)) }),
		OnClose: func(*loop.Conn, error) { cl.done = true },
	}, loop.ConnConfig{})
	dialed.OnComplete(func(_ *loop.Conn, err error) { cl.done = cl.done || err != nil })
	return cl
}

// Guarantee C3.
func TestRepliesAreTheSameHoweverTheRequestsAreCut(t *testing.T) {
	if testing.Short() {
		t.Skip("it takes seconds under the race detector, on one goroutine")
	}
	for input, want := range map[string]string{
		encode("SET", "k", "a\r\nb") + "get k\r\n" + encode("INCR", "n") + "ECHO 'x y'\n": lines("+OK", "$4", "a\r\nb", ":1", "$3", "x y"),
		"PING\nQUIT\nPING\nPING\n": lines("+PONG", "+OK"),
		"SET k 1\nDEL k":           lines("+OK", "-ERR Protocol error: "+errCutShort.Error()),
	} {
		assert.Equal(t, want, testkit.Feed(t, input, loop.ConnConfig{}, func(l *loop.Loop) *loop.Handler { return newServer(l).handler() }))
	}
}

func TestEveryIncrementGetsANumberOfItsOwnInAnyOrder(t *testing.T) {
	testkit.Explore(t, testkit.Config{Races: true, Runs: servetest.Runs(200), Network: testkit.Network{Jitter: time.Millisecond, Buffer: 16}}, func(t testing.TB, s *testkit.Sim) {
		simulate(t, s)
		a := startClient(t, s, "a", strings.Repeat(encode("INCR", "n"), 3))
		b := startClient(t, s, "b", strings.Repeat("incr n\n", 3))
		s.RunUntil("both clients to finish", func() bool { return a.done && b.done })
		require.IsIncreasing(t, a.replies)
		require.IsIncreasing(t, b.replies)
		require.ElementsMatch(t, []string{":1", ":2", ":3", ":4", ":5", ":6"}, append(a.replies, b.replies...))
	})
}

func TestABrokenConnectionNeverAppliesPartOfARequest(t *testing.T) {
	stored := map[string]bool{}
	testkit.Explore(t, testkit.Config{Races: true, Runs: servetest.Runs(200), Network: testkit.Network{Reset: 0.2, Refuse: 0.1}}, func(t testing.TB, s *testkit.Sim) {
		simulate(t, s)
		writer := startClient(t, s, "writer", "SET k 12345\n")
		s.RunUntil("the writer to finish", func() bool { return writer.done })
		s.SetNetwork(testkit.Network{})
		value := ask(peer(t, s), "GET k")
		stored[value] = true
		if len(writer.replies) > 0 {
			require.Equal(t, lines("$5", "12345"), value, "an acknowledged write was lost")
		}
	})
	assert.Equal(t, map[string]bool{lines("$-1"): true, lines("$5", "12345"): true}, stored)
}

func TestAnExpiryThatRacesARewriteNeverTakesTheNewValue(t *testing.T) {
	testkit.Explore(t, testkit.Config{Races: true, Runs: servetest.Runs(200), TimeSlip: time.Second}, func(t testing.TB, s *testkit.Sim) {
		simulate(t, s)
		p := peer(t, s)
		p.Send("SET k old PX 100\nSET k new\n")
		s.Advance(time.Second)
		require.Equal(t, lines("+OK", "+OK", "$3", "new"), ask(p, "GET k"))
	})
}

// Guarantee T1.
func TestAKeyLivesForAMonthOfVirtualTime(t *testing.T) {
	const month = 30 * 24 * time.Hour
	s := testkit.New(t)
	simulate(t, s)
	p := peer(t, s)
	assert.Equal(t, lines("+OK"), ask(p, fmt.Sprint("SET k v PX ", month.Milliseconds())))
	s.Advance(month - time.Second)
	assert.Equal(t, lines(":1"), ask(p, "TTL k"))
	s.Advance(time.Second)
	assert.Equal(t, lines(":-2"), ask(p, "TTL k"))
}

// Guarantee S7.
func TestAShutdownServesClientsUntilTheyAreQuietAndLeavesNothingOpen(t *testing.T) {
	testkit.Explore(t, testkit.Config{Races: true, Runs: servetest.Runs(50), Strict: true}, func(t testing.TB, s *testkit.Sim) {
		l := simulate(t, s)
		p := peer(t, s)
		stopped := l.ShutdownGracefully(time.Second, time.Minute)
		s.Advance(time.Second / 2)
		require.Equal(t, lines("+OK"), ask(p, "SET k v EX 3600"))
		report, err := testkit.Await(s, stopped)
		require.NoError(t, err)
		require.False(t, report.TimedOut)
		require.Empty(t, p.Receive())
		require.Equal(t, io.EOF, p.Err())
	})
}

func TestAShutdownClosesAClientThatIsNeverQuietAfterAWholeReply(t *testing.T) {
	s := testkit.New(t)
	l := simulate(t, s)
	p := peer(t, s)
	stopped := l.ShutdownGracefully(time.Second, time.Minute)
	for p.Err() == nil {
		s.Advance(100 * time.Millisecond)
		require.Equal(t, lines("+PONG"), ask(p, "PING"))
	}
	require.Equal(t, io.EOF, p.Err())
	report, err := testkit.Await(s, stopped)
	require.NoError(t, err)
	require.False(t, report.TimedOut)
}
