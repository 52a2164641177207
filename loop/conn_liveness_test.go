package loop_test

import (
	"cmp"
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

// Guarantee C6.
func TestCloseTimeoutCountsFromThePeersLastProgress(t *testing.T) {
	const size, rate = 4 << 20, 64 << 10
	for _, end := range []func(*loop.Conn) error{(*loop.Conn).Close, (*loop.Conn).CloseWrite} {
		for _, stopsAt := range []time.Duration{time.Hour, 40 * time.Second} {
			s := testkit.NewWith(t, testkit.Config{WholeIO: true, Network: testkit.Network{Bandwidth: rate}})
			client := new(conformance.End)
			accepted, _ := linked(t, s, new(conformance.End), client)
			say(t, accepted, string(make([]byte, size)))
			require.NoError(t, end(accepted))
			start := s.Now()
			s.Advance(min(stopsAt, 2*size/rate*time.Second))
			s.Partition("client", "server")
			_, err := testkit.Await(s, accepted.Closed())
			if stopsAt == time.Hour {
				assert.NoError(t, err)
				assert.Equal(t, size, client.Len())
			} else {
				assert.ErrorContains(t, err, "CloseTimeout of 30s")
				assert.InDelta(t, 70, s.Now().Sub(start).Seconds(), 2)
			}
		}
	}
}

// Guarantee C6.
func TestAPeerThatVanishesWithAFewBytesUnconfirmedIsIdleOnTime(t *testing.T) {
	s := testkit.NewWith(t, testkit.Config{Network: testkit.Network{Latency: time.Millisecond}})
	server := &end{Config: loop.ConnConfig{IdleTimeout: time.Minute}, Script: loop.Handler{OnIdle: conformance.Ignore}}
	accepted, _ := linked(t, s, server, new(end))
	s.RunUntil("the accept", func() bool { return server.Conn() != nil })
	s.Partition("client", "server")
	say(t, cmp.Or(accepted, server.Conn()), "anyone?")
	s.Advance(time.Minute)
	assert.Equal(t, 1, server.Count("idle"))
}
