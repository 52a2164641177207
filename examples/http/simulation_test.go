package main

import (
	"io"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/eddy/eddy/loop"
	"github.com/eddy/eddy/testkit"
)

const post = "POST / HTTP/1.1\r\nHost: h\r\nContent-Length: 3\r\n\r\n"

// simulate serves a fresh book at web:80.
func simulate(t testing.TB, s *testkit.Sim) (*loop.Loop, *book) {
	l, b := s.Loop("web"), new(book)
	_, err := listen(l, ":80", b.handle)
	require.NoError(t, err)
	return l, b
}

func visit(t testing.TB, s *testkit.Sim) *testkit.Peer {
	peer, err := s.Dial("guest", "web:80")
	require.NoError(t, err)
	return peer
}

// Guarantee R1.
func TestEachGuestIsToldItsOwnNumberInEveryOrder(t *testing.T) {
	orders := map[string]bool{}
	testkit.Explore(t, testkit.Config{}, func(t testing.TB, s *testkit.Sim) {
		_, b := simulate(t, s)
		heard := map[string]string{}
		for _, name := range []string{"ann", "bob"} {
			s.Loop(name).Dial(t.Context(), "tcp", "web:80", &loop.Handler{
				OnOpen: func(c *loop.Conn) {
					_, err := c.WriteString(post + name + post + name)
					require.NoError(t, err)
				},
				OnData: func(_ *loop.Conn, in []byte) int {
					heard[name] += string(in)
					return len(in)
				},
			}, loop.ConnConfig{})
		}
		s.RunUntilIdle()
		require.Len(t, b.entries, 4)
		for _, entry := range b.entries {
			number, name, _ := strings.Cut(entry, ": ")
			require.Contains(t, heard[strings.Trim(name, "\"\n")], "you are guest "+number+"\n")
		}
		orders[strings.Join(b.entries, "")] = true
	})
	require.Greater(t, len(orders), 2, "the guests never took turns")
}

// Guarantees R4, S8.
func TestAShutdownWaitsForARequestWhereverItWasCut(t *testing.T) {
	testkit.Explore(t, testkit.Config{}, func(t testing.TB, s *testkit.Sim) {
		l, _ := simulate(t, s)
		idle, busy, request := visit(t, s), visit(t, s), post+"ann"
		cut := 1 + s.Choose(len(request)-1)
		busy.Send(request[:cut])
		done := l.ShutdownGracefully(0, 5*time.Second)
		s.Advance(4 * time.Second)
		busy.Send(request[cut:])
		response := busy.Receive()
		require.Contains(t, response, "\r\nConnection: close\r\n")
		require.Contains(t, response, "you are guest 1\n")
		report, err := testkit.Await(s, done)
		require.NoError(t, err)
		require.Zero(t, report)
		require.Empty(t, idle.Receive())
		require.Equal(t, io.EOF, idle.Err())
	})
}

func TestASilentClientIsClosedAndASlowOneIsTold(t *testing.T) {
	s := testkit.New(t)
	simulate(t, s)
	silent, slow := visit(t, s), visit(t, s)
	slow.Send(post + "a")
	s.Advance(patience - 1)
	slow.Send("n")
	require.Empty(t, silent.Receive()+slow.Receive())
	require.NoError(t, silent.Err())
	s.Advance(1)
	require.Empty(t, silent.Receive())
	require.Equal(t, io.EOF, silent.Err())
	require.Contains(t, slow.Receive(), "HTTP/1.1 408 ")
	require.Equal(t, io.EOF, slow.Err())
}

func TestARequestThatIsCutShortSignsNothing(t *testing.T) {
	s := testkit.New(t)
	_, b := simulate(t, s)
	for _, leave := range []func(*testkit.Peer){(*testkit.Peer).CloseWrite, (*testkit.Peer).Reset} {
		peer := visit(t, s)
		peer.Send(post + "an")
		leave(peer)
	}
	require.Empty(t, b.entries)
}
