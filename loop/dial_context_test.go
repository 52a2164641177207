package loop_test

import (
	"context"
	"io"
	"net"
	"net/netip"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/eddy/eddy/executor"
	"github.com/eddy/eddy/loop"
	"github.com/eddy/eddy/promise"
	"github.com/eddy/eddy/scheduled"
	"github.com/eddy/eddy/testkit"
)

type (
	starter = func(context.Context, executor.Service, func(context.Context) (string, error)) *promise.Future[string]
	caller  = func(func(context.Context) (string, error)) *promise.Future[string]
)

// forEachCaller explores body with each kind of caller that may use DialContext, and a server that speaks first.
func forEachCaller(t *testing.T, body func(t testing.TB, s *testkit.Sim, client *loop.Loop, call caller)) {
	for name, tc := range map[string]struct {
		start  starter
		onLoop bool
	}{
		"a routine on the loop": {executor.Async[string], true},
		"a routine elsewhere":   {executor.Async[string], false},
		"a goroutine":           {executor.Go[string], false},
	} {
		t.Run(name, func(t *testing.T) {
			testkit.Explore(t, testkit.Config{Runs: 100}, func(t testing.TB, s *testkit.Sim) {
				greet := &loop.Handler{OnOpen: func(c *loop.Conn) {
					_, _ = c.WriteString("hello") // the client may have given up
					_ = c.CloseWrite()
				}}
				require.NoError(t, errOf(s.Loop("server").Listen("tcp", ":80", greet, loop.ConnConfig{})))
				client := s.Loop("client")
				var on executor.Service = client
				if !tc.onLoop {
					on = s.Executor("other")
				}
				body(t, s, client, func(fn func(context.Context) (string, error)) *promise.Future[string] {
					return tc.start(context.Background(), on, fn)
				})
			})
		})
	}
}

// Guarantees C7, R2.
func TestDialContextLosesNoGreetingAndOutlivesItsContext(t *testing.T) {
	forEachCaller(t, func(t testing.TB, s *testkit.Sim, client *loop.Loop, call caller) {
		got, err := testkit.Await(s, call(func(ctx context.Context) (string, error) {
			ctx, cancel := context.WithCancel(ctx)
			nc, err := client.DialContext(ctx, "tcp", "server:80")
			cancel()
			if err != nil {
				return "", err
			}
			defer nc.Close()
			greeting, err := io.ReadAll(nc)
			return string(greeting), err
		}))
		assert.NoError(t, err)
		assert.Equal(t, "hello", got)
	})
}

// Guarantee C24.
func TestDialContextWhoseContextEndsGivesTheConnectionOrLeavesItClosed(t *testing.T) {
	forEachCaller(t, func(t testing.TB, s *testkit.Sim, client *loop.Loop, call caller) {
		s.SetLatency("client", "server", time.Second)
		ctx, cancel := scheduled.WithTimeout(context.Background(), s.Executor("clock"), 2*time.Second)
		defer cancel()
		_, err := testkit.Await(s, call(func(context.Context) (string, error) {
			return "", errOf(client.DialContext(ctx, "tcp", "server:80"))
		}))
		s.Advance(time.Minute)
		assert.Equal(t, err == nil, client.Stats().Channels == 1, err)
		if err != nil {
			assert.ErrorIs(t, err, context.DeadlineExceeded)
			assert.ErrorAs(t, err, new(*net.OpError))
		}
	})
}

// Guarantees C24, R4.
func TestDialContextLeavesNothingOpenWhenItsRoutinesExecutorShutsDown(t *testing.T) {
	for steps, tooLate := 0, false; !tooLate; steps++ {
		s := testkit.New(t)
		client, other := s.Loop("client"), s.Executor("other")
		require.NoError(t, errOf(s.Loop("server").Listen("tcp", ":80", nil, loop.ConnConfig{})))
		executor.Spawn(t.Context(), other, func(context.Context) error {
			tooLate = errOf(client.DialContext(t.Context(), "tcp", "server:80")) == nil
			return nil
		})
		for range steps {
			s.Step()
		}
		other.ShutdownNow()
		s.RunUntilIdle()
		require.Equal(t, tooLate, client.Stats().Channels == 1, "after %d steps", steps)
	}
}

// Guarantees C10, P4.
func TestDialContextFailsAsPackageNetDoesAndDialsNothingInACallback(t *testing.T) {
	s := testkit.New(t)
	client := s.Loop("client")
	s.Loop("server")
	fails := func(ctx context.Context, network string) error {
		nc, err := client.DialContext(ctx, network, "server:80")
		assert.Equal(t, net.Conn(nil), nc, "not even a nil pointer")
		assert.ErrorAs(t, err, new(*net.OpError))
		assert.Zero(t, client.Stats().Channels)
		return err
	}
	require.NoError(t, client.Execute(func() { assert.ErrorIs(t, fails(t.Context(), "tcp"), promise.ErrWouldBlock) }))
	_, err := testkit.Await(s, executor.Spawn(t.Context(), client, func(ctx context.Context) error {
		assert.ErrorAs(t, fails(ctx, "sctp"), new(net.UnknownNetworkError))
		assert.ErrorContains(t, fails(nil, "tcp"), "ctx is nil")
		return fails(ctx, "tcp")
	}))
	assert.ErrorIs(t, err, syscall.ECONNREFUSED)
}

func TestDialContextTakesUDPAsAResolverNeeds(t *testing.T) {
	s := testkit.New(t)
	client := s.Loop("client")
	echo := &loop.PacketHandler{OnPacket: func(c *loop.PacketConn, p []byte, from netip.AddrPort) { assert.NoError(t, errOf(c.WriteTo(p, from))) }}
	require.NoError(t, errOf(s.Loop("server").ListenPacket("udp", ":53", echo, loop.PacketConfig{})))
	got, err := testkit.Await(s, executor.Async(t.Context(), client, func(ctx context.Context) (string, error) {
		nc, err := client.DialContext(ctx, "udp", "server:53")
		if err != nil {
			return "", err
		}
		defer nc.Close()
		assert.Implements(t, (*net.PacketConn)(nil), nc)
		assert.NoError(t, errOf(io.WriteString(nc, "query")))
		reply := make([]byte, 16)
		n, err := nc.Read(reply)
		return string(reply[:n]), err
	}))
	assert.NoError(t, err)
	assert.Equal(t, "query", got)
}
