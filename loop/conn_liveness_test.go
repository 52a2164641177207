package loop_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/eddy/eddy/internal/checks/conformance"
	"github.com/eddy/eddy/loop"
	"github.com/eddy/eddy/testkit"
)

// linked returns the ends of a simulated connection between two hosts.
func linked(t testing.TB, s *testkit.Sim, server, client *end) (accepted, dialed *loop.Conn) {
	_, err := s.Loop("server").Listen("tcp", ":80", server.Handler(), server.Config)
	require.NoError(t, err)
	dialed, err = testkit.Await(s, s.Loop("client").Dial(context.Background(), "tcp", "server:80", client.Handler(), client.Config))
	require.NoError(t, err)
	s.RunUntilIdle()
	return server.Conn(), dialed
}

// Guarantee C18.
func TestADeadPeerIsNoticedOneReadTimeoutAfterItsLastByte(t *testing.T) {
	for _, beat := range []string{".", conformance.Noise(100 << 10)} { // the second fills the buffers
		s := testkit.New(t)
		server := &end{
			Script: loop.Handler{OnWriteIdle: func(c *loop.Conn) { say(t, c, beat) }},
			Config: loop.ConnConfig{ReadIdleTimeout: 25 * time.Second, WriteIdleTimeout: 10 * time.Second},
		}
		client := &end{Script: loop.Handler{OnData: func(c *loop.Conn, in []byte) int {
			_, _ = c.WriteString("!") // in the end it is refused
			return len(in)
		}}}
		accepted, _ := linked(t, s, server, client)
		s.Advance(time.Hour)
		assert.Equal(t, 360, server.Count("write idle"))
		s.Partition("server", "client")
		start := s.Now()
		assert.ErrorIs(t, errOf(testkit.Await(s, accepted.Closed())), os.ErrDeadlineExceeded)
		assert.Equal(t, 25*time.Second, s.Now().Sub(start))
		s.Heal("server", "client")
	}
}

// Guarantees C14, C18.
func TestInputThatWaitsBehindALargeReplyCountsOnlyWhileThePeerTakesIt(t *testing.T) {
	s := testkit.New(t)
	server, client := &end{Config: loop.ConnConfig{ReadIdleTimeout: 10 * time.Second, WriteIdleTimeout: 10 * time.Second}}, conformance.Deaf()
	server.Script.OnWriteIdle = conformance.Ignore
	client.Script.OnData = func(c *loop.Conn, in []byte) int {
		c.PauseRead()
		return len(in)
	}
	accepted, dialed := linked(t, s, server, client)
	say(t, accepted, conformance.Noise(4<<20))
	say(t, dialed, "next request")
	for range 20 {
		s.Advance(4 * time.Second)
		dialed.ResumeRead()
	}
	assert.Equal(t, []string{"open", "unwritable"}, server.Events())
	s.Advance(21 * time.Second)
	assert.ErrorContains(t, errOf(accepted.Closed().Result()), "ReadIdleTimeout")
	dialed.Abort(nil)
}

// Guarantee C19.
func TestADrainGivesANewConnectionASecond(t *testing.T) {
	s := testkit.New(t)
	ln, err := s.Loop("server").Listen("tcp", ":80", echoHandler, loop.ConnConfig{})
	require.NoError(t, err)
	late, err := s.Dial("client", "server:80")
	require.NoError(t, errors.Join(err, errOf(s.Dial("client", "server:80"))))
	start, drained := s.Now(), ln.Drain(time.Minute)
	s.Advance(900 * time.Millisecond)
	late.Send("in time")
	assert.Equal(t, "in time", late.Receive())
	require.NoError(t, errOf(testkit.Await(s, drained)))
	assert.Equal(t, time.Second, s.Now().Sub(start))
}

// Guarantee C22.
func TestABroadcastReachesMembersThatMoveAndCloseInAnyOrder(t *testing.T) {
	testkit.Explore(t, testkit.Config{}, func(t testing.TB, s *testkit.Sim) {
		b, err := loop.NewBroadcast(loop.BroadcastConfig{})
		require.NoError(t, err)
		client, other := new(end), s.Loop("server")
		accepted, _ := linked(t, s, new(end), client)
		require.NoError(t, b.Add(accepted))
		first, sent := accepted.Loop(), ""
		for i := range 8 {
			sent += fmt.Sprint(i)
			b.Send([]byte(sent[i:]))
			if s.Choose(3) == 2 {
				accepted.MoveTo([]*loop.Loop{first, other}[s.Choose(2)])
			}
			for range s.Choose(3) {
				s.Step()
			}
		}
		closes := s.Choose(2) == 1
		if closes {
			require.NoError(t, accepted.Close())
		}
		s.Advance(time.Minute)
		require.Equal(t, sent, client.Data())
		require.Equal(t, closes, b.Len() == 0)
	})
}

// Guarantee C22.
func TestABroadcastCopiesOnceAndDoesNotPileUpBehindAStuckLoop(t *testing.T) {
	s := testkit.New(t)
	b, err := loop.NewBroadcast(loop.BroadcastConfig{MaxBacklog: 1 << 20})
	require.NoError(t, err)
	accepted, _ := linked(t, s, new(end), new(end))
	require.NoError(t, b.Add(accepted))
	message := make([]byte, 100)
	assert.LessOrEqual(t, testing.AllocsPerRun(1000, func() { b.Send(message) }), 1.0)
	assert.Zero(t, accepted.Unsent(), "the loop has not run")
	for range 40_000 {
		b.Send(message)
	}
	assert.Greater(t, accepted.Unsent(), 1<<19)
	assert.Zero(t, accepted.Loop().Stats().Buffered)
	assert.ErrorIs(t, errOf(testkit.Await(s, accepted.Closed())), loop.ErrOutputLimit)
}
