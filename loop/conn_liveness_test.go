package loop_test

import (
	"context"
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
