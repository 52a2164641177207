package loop_test

import (
	"context"
	"errors"
	"net"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/eddy/eddy/internal/checks/conformance"
	"github.com/eddy/eddy/loop"
	"github.com/eddy/eddy/scheduled"
	"github.com/eddy/eddy/testkit"
)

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

// Guarantee C19.
func TestADrainClosesASubscriberThatHasNeverSentAnything(t *testing.T) {
	s := testkit.New(t)
	feed := &loop.Handler{OnWriteIdle: func(c *loop.Conn) { say(t, c, "tick") }}
	ln, err := s.Loop("server").Listen("tcp", ":80", feed, loop.ConnConfig{IdleTimeout: time.Minute, WriteIdleTimeout: 300 * time.Millisecond})
	require.NoError(t, errors.Join(err, errOf(s.Dial("client", "server:80"))))
	s.Advance(10 * time.Second)
	assert.NoError(t, errOf(testkit.Await(s, ln.Drain(2*time.Second))))
}

// Guarantee C19.
func TestADrainWaitsForWhatAViewHasReadAhead(t *testing.T) {
	s := testkit.New(t)
	l := s.Loop("server")
	ln, err := l.Listen("tcp", ":80", loop.Serve(func(ctx context.Context, nc net.Conn) error {
		return errors.Join(errOf(scheduled.Sleep(l, time.Second).Await(ctx)), conformance.EchoView(ctx, nc))
	}), loop.ConnConfig{})
	require.NoError(t, err)
	peer, err := s.Dial("client", "server:80")
	require.NoError(t, err)
	peer.Send("request")
	assert.NoError(t, errOf(testkit.Await(s, ln.Drain(time.Minute))))
	assert.Equal(t, "request", peer.Receive())
}
