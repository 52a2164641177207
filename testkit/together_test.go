package testkit_test

import (
	"context"
	"net"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/eddy/eddy/executor"
	"github.com/eddy/eddy/loop"
	"github.com/eddy/eddy/testkit"
)

// Guarantee D3.
func TestPeersThatSendInTurnOrTogetherShowALostUpdate(t *testing.T) {
	find := func(run func(s *testkit.Sim, send func())) *testkit.Failure {
		return testkit.Find(t, testkit.Config{}, func(t testing.TB, s *testkit.Sim) {
			owner, count := s.Executor("owner"), 0
			_, err := s.Loop("server").Listen("tcp", ":80", loop.Serve(func(ctx context.Context, nc net.Conn) error {
				if _, err := nc.Read(make([]byte, 1)); err != nil {
					return err
				}
				seen, _ := executor.Submit(owner, func() (int, error) { return count, nil }).Await(ctx)
				return owner.Execute(func() { count = seen + 1 })
			}), loop.ConnConfig{})
			require.NoError(t, err)
			ann, err := s.Dial("ann", "server:80")
			require.NoError(t, err)
			bob, err := s.Dial("bob", "server:80")
			require.NoError(t, err)
			run(s, func() { ann.Send("+"); bob.Send("+") })
			s.RunUntilIdle()
			require.Equal(t, 2, count)
		})
	}
	assert.NotNil(t, find(func(_ *testkit.Sim, send func()) { send() }))

	found := find((*testkit.Sim).Together)
	require.NotNil(t, found)
	assert.Contains(t, found.String(), found.Trace.String(), "a short run is shown whole, since its order is the fault")
}

func TestPeersThatActTogetherTakeNoStepAndLoseNothing(t *testing.T) {
	long := strings.Repeat("x", 1<<20)
	for name, c := range map[string]struct {
		text string
		end  func(*testkit.Peer)
		want error
	}{
		"half close":      {"hi", (*testkit.Peer).CloseWrite, nil},
		"long half close": {long, (*testkit.Peer).CloseWrite, nil},
		"close":           {"hi", (*testkit.Peer).Close, nil},
		"long close":      {long, (*testkit.Peer).Close, nil},
		"reset":           {"", (*testkit.Peer).Reset, syscall.ECONNRESET},
	} {
		t.Run(name, func(t *testing.T) {
			s, received := testkit.New(t), 0
			var outcomes []error
			h := &loop.Handler{
				OnData:  func(_ *loop.Conn, in []byte) int { received += len(in); return len(in) },
				OnClose: func(_ *loop.Conn, err error) { outcomes = append(outcomes, err) },
			}
			ann, bob := s.Serve(h, loop.ConnConfig{}), s.Serve(h, loop.ConnConfig{})
			steps := len(s.Trace())
			s.Together(func() {
				ann.Send(c.text)
				s.Together(func() { bob.Send(c.text) })
				c.end(ann)
				c.end(bob)
				assert.Len(t, s.Trace(), steps)
			})
			assert.Equal(t, 2*len(c.text), received)
			require.Len(t, outcomes, 2)
			for _, err := range outcomes {
				assert.ErrorIs(t, err, c.want)
			}
		})
	}
}
