package manual

import (
	"bytes"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/eddy/eddy/loop"
	"github.com/eddy/eddy/testkit"
)

func TestAnHourHasSixtyTicks(t *testing.T) {
	s := testkit.New(t)
	ticks := 0
	_, err := s.Executor("worker").ScheduleAtFixedRate(time.Minute, time.Minute, func() { ticks++ })
	require.NoError(t, err)

	s.Advance(time.Hour)
	require.Equal(t, 60, ticks)
}

func shout(*loop.Loop) *loop.Handler {
	return &loop.Handler{OnData: loop.Lines(80, func(c *loop.Conn, line []byte) {
		_, _ = c.Write(append(bytes.ToUpper(line), '\n'))
	})}
}

func TestAPartitionDelaysTheReply(t *testing.T) {
	s := testkit.New(t)
	l := s.Loop("server")
	_, err := l.Listen("tcp", ":80", shout(l), loop.ConnConfig{})
	require.NoError(t, err)
	client, err := s.Dial("client", "server:80")
	require.NoError(t, err)

	s.Partition("client", "server")
	client.Send("anyone?\n")
	require.Empty(t, client.Receive())
	s.Heal("client", "server")
	require.Equal(t, "ANYONE?\n", client.Receive())
}

func TestTwoClientsAtOnceGetDifferentNumbers(t *testing.T) {
	testkit.Explore(t, testkit.Config{}, func(t testing.TB, s *testkit.Sim) {
		next := 0
		tickets := &loop.Handler{OnData: loop.Lines(80, func(c *loop.Conn, _ []byte) {
			next++
			_, _ = fmt.Fprint(c, next)
		})}
		_, err := s.Loop("server").Listen("tcp", ":80", tickets, loop.ConnConfig{})
		require.NoError(t, err)
		ann, err := s.Dial("ann", "server:80")
		require.NoError(t, err)
		bob, err := s.Dial("bob", "server:80")
		require.NoError(t, err)

		s.Together(func() {
			ann.Send("ticket\n")
			bob.Send("ticket\n")
		})
		require.Contains(t, []string{"12", "21"}, ann.Receive()+bob.Receive())
	})
}

func TestTheServerAnswersOnceTheFaultsAreOver(t *testing.T) {
	testkit.Explore(t, testkit.Config{Runs: 20}, func(t testing.TB, s *testkit.Sim) {
		boot := func(host string) {
			l := s.Loop(host)
			_, err := l.Listen("tcp", ":80", shout(l), loop.ConnConfig{})
			require.NoError(t, err)
		}
		s.RunFaults(testkit.Faults{Hosts: []string{"server"}, Boot: boot, Kinds: testkit.Crashes | testkit.Pauses})

		client, err := s.Dial("client", "server:80")
		require.NoError(t, err)
		client.Send("back?\n")
		require.Equal(t, "BACK?\n", client.Receive())
	})
}

func TestALineIsAnsweredOnceItIsWhole(t *testing.T) {
	peer := testkit.New(t).Serve(shout(nil), loop.ConnConfig{})
	peer.Send("one\ntw")
	require.Equal(t, "ONE\n", peer.Receive())
}

func TestItDoesNotMatterWhereTheInputIsCut(t *testing.T) {
	require.Equal(t, "ONE\nTWO\n", testkit.Feed(t, "one\r\ntwo\n", loop.ConnConfig{}, shout))
}
