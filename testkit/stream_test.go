package testkit_test

import (
	"context"
	"net"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/eddy/eddy/group"
	"github.com/eddy/eddy/internal/checks/conformance"
	"github.com/eddy/eddy/loop"
	"github.com/eddy/eddy/testkit"
)

func roundTrip(t testing.TB, s *testkit.Sim, c *loop.Conn, got *inbox) time.Duration {
	start, want := s.Now(), got.data+"x"
	write(t, c, "x")
	s.RunUntil("the echo", func() bool { return got.data == want })
	return s.Now().Sub(start)
}

func TestLatencyIsTheNetworksUnlessALinkHasItsOwn(t *testing.T) {
	s := testkit.NewWith(t, testkit.Config{Network: testkit.Network{Latency: 10 * time.Millisecond}})
	start := s.Now()
	c, got := connect(t, s, echo())
	assert.Equal(t, 20*time.Millisecond, s.Now().Sub(start))
	assert.Equal(t, 20*time.Millisecond, roundTrip(t, s, c, got))
	s.SetNetwork(testkit.Network{})
	assert.Zero(t, roundTrip(t, s, c, got))
	s.SetLatency(" Server", "CLIENT", time.Second)
	assert.Equal(t, 2*time.Second, roundTrip(t, s, c, got))
}

func TestJitterVariesTheLatencyWithinItsBound(t *testing.T) {
	cfg := testkit.Config{Network: testkit.Network{Latency: time.Second, Jitter: time.Second}}
	times := outcomes(t, cfg, func(t testing.TB, s *testkit.Sim) time.Duration {
		c, got := connect(t, s, echo())
		return roundTrip(t, s, c, got)
	})
	assert.Greater(t, len(times), 8)
	for _, d := range times {
		assert.InDelta(t, 3*time.Second, d, float64(time.Second))
	}
}

// Guarantee C4.
func TestAStreamIsCutAnywhereButNeverChanged(t *testing.T) {
	text := conformance.Noise(300)
	cfg := testkit.Config{Network: testkit.Network{Jitter: time.Millisecond, Buffer: 64, Loss: 1, Duplicate: 1, Reorder: 1}}
	firstReads := outcomes(t, cfg, func(t testing.TB, s *testkit.Sim) (first int) {
		c, got := connect(t, s, &loop.Handler{OnData: func(c *loop.Conn, in []byte) int {
			if first == 0 {
				first = len(in)
			}
			return echo().OnData(c, in)
		}})
		write(t, c, text)
		require.NoError(t, c.CloseWrite())
		s.RunUntil("the close", func() bool { return got.closed })
		require.NoError(t, got.cause)
		require.Equal(t, text, got.data)
		return first
	})
	assert.Subset(t, firstReads, []int{1, 2, 64})
	assert.Greater(t, len(firstReads), 20)
}

func TestALongTransferDoesNotCrumbleIntoBytes(t *testing.T) {
	text := strings.Repeat("x", 256<<10)
	testkit.Explore(t, testkit.Config{Runs: 20, MaxSteps: 10_000, Network: testkit.Network{Buffer: 16 << 10}}, func(t testing.TB, s *testkit.Sim) {
		received := 0
		c, _ := connect(t, s, &loop.Handler{OnData: func(_ *loop.Conn, in []byte) int { received += len(in); return len(in) }})
		write(t, c, text)
		s.RunUntilIdle()
		require.Len(t, text, received)
	})
}

func TestShortReadsAndShortWritesBothHappenUnlessTurnedOff(t *testing.T) {
	traces := func(whole bool) (all string) {
		for seed := range uint64(30) {
			s := testkit.NewWith(t, testkit.Config{Seed: seed, WholeIO: whole})
			c, _ := connect(t, s, new(inbox).handler())
			write(t, c, "0123456789")
			s.RunUntilIdle()
			all += s.Trace().String()
		}
		return all
	}
	short, whole := traces(false), traces(true)
	for _, pattern := range []string{`client > server: short read, \d B`, `client > server: data, \d B`} {
		assert.Regexp(t, pattern, short)
		assert.NotRegexp(t, pattern, whole)
	}
}

func TestBuffersHoldJustWhatTheyAreSaidTo(t *testing.T) {
	s := testkit.NewWith(t, testkit.Config{Network: testkit.Network{Buffer: 100}})
	c, _ := connect(t, s, &loop.Handler{OnOpen: (*loop.Conn).PauseRead})
	write(t, c, strings.Repeat("x", 1000))
	s.RunUntilIdle()
	assert.Equal(t, 800, c.Unsent())
}

func TestAPartitionStallsOneLinkUntilItHeals(t *testing.T) {
	testkit.Explore(t, testkit.Config{Runs: 30}, func(t testing.TB, s *testkit.Sim) {
		c, got := connect(t, s, echo())
		write(t, c, "on its way")
		s.Step()
		s.Partition("server", "client")
		write(t, c, ", and after")
		late := c.Loop().Dial(context.Background(), "tcp", "server:80", echo(), loop.ConnConfig{})
		third, err := s.Dial("third", "server:80")
		require.NoError(t, err)
		third.Send("hi")
		require.Equal(t, "hi", third.Receive())
		s.Advance(time.Second)
		require.Empty(t, got.data)
		require.False(t, late.IsDone())

		s.Heal("client", "server")
		s.RunUntilIdle()
		require.Equal(t, "on its way, and after", got.data)
		_, err = late.Result()
		require.NoError(t, err)
	})
}

func TestADialAcrossAPartitionTimesOut(t *testing.T) {
	s := testkit.New(t)
	listen(t, s, "server", echo())
	client, start := s.Loop("client"), s.Now()
	s.Partition("client", "server")
	_, err := testkit.Await(s, client.Dial(context.Background(), "tcp", "server:80", echo(), loop.ConnConfig{ConnectTimeout: time.Minute}))
	var failure net.Error
	require.ErrorAs(t, err, &failure)
	assert.True(t, failure.Timeout())
	assert.Equal(t, time.Minute, s.Now().Sub(start))
}

// Guarantee C10.
func TestAResetReachesBothEndsAndLosesWhatWasOnItsWay(t *testing.T) {
	for name, reset := range map[string]func(*testkit.Sim){
		"by the test": func(s *testkit.Sim) { s.Reset("client", "server") },
		"by chance":   func(s *testkit.Sim) { s.SetNetwork(testkit.Network{Reset: 1}) },
	} {
		s, server := testkit.NewWith(t, testkit.Config{Network: testkit.Network{Latency: time.Second}}), new(inbox)
		c, client := connect(t, s, server.handler())
		write(t, c, "lost")
		s.RunUntilIdle()
		reset(s)
		s.Advance(time.Minute)
		assert.ErrorIs(t, client.cause, syscall.ECONNRESET, name)
		assert.ErrorIs(t, server.cause, syscall.ECONNRESET, name)
		assert.Empty(t, server.data, name)
	}
}

func TestADialIsRefusedByChance(t *testing.T) {
	refusals := func(chance float64) []bool {
		return outcomes(t, testkit.Config{Runs: 20, Network: testkit.Network{Refuse: chance}}, func(t testing.TB, s *testkit.Sim) bool {
			listen(t, s, "server", echo())
			_, err := dial(s, s.Loop("client"), "server:80", echo())
			if err != nil {
				require.ErrorIs(t, err, syscall.ECONNREFUSED)
			}
			return err != nil
		})
	}
	assert.Equal(t, []bool{false}, refusals(0))
	assert.Len(t, refusals(0.5), 2)
	assert.Equal(t, []bool{true}, refusals(1))
}

// Guarantee C10.
func TestAddressesMeanWhatTheyDoOnARealNetwork(t *testing.T) {
	s := testkit.New(t)
	listen(t, s, "Server", echo())
	server, client := s.Loop("server"), s.Loop("192.0.2.7")
	for _, address := range []string{"SERVER:80", "10.0.0.1:80"} {
		c, err := dial(s, client, address, echo())
		require.NoError(t, err)
		assert.Equal(t, "10.0.0.1:80", c.RemoteAddr().String())
		assert.Contains(t, c.LocalAddr().String(), "192.0.2.7:")
	}
	for _, address := range []string{":80", "localhost:80", "127.0.0.1:80", "[::1]:80"} {
		_, err := dial(s, server, address, echo())
		assert.NoError(t, err)
		_, err = dial(s, client, address, echo())
		assert.ErrorIs(t, err, syscall.ECONNREFUSED)
	}
	for address, want := range map[string]string{"nowhere:80": "no such host", "server": "missing port", "server:65536": "invalid port"} {
		_, err := dial(s, client, address, echo())
		assert.ErrorContains(t, err, want)
		_, err = client.Listen("tcp", address, echo(), loop.ConnConfig{})
		assert.ErrorContains(t, err, want)
	}
	_, err := server.Listen("tcp", ":80", echo(), loop.ConnConfig{})
	assert.ErrorIs(t, err, syscall.EADDRINUSE)
	_, err = client.Listen("tcp", "server:81", echo(), loop.ConnConfig{})
	assert.ErrorIs(t, err, syscall.EADDRNOTAVAIL)
}

func TestWithReusePortAnyListenerMayGetAConnection(t *testing.T) {
	names := outcomes(t, testkit.Config{Runs: 30}, func(t testing.TB, s *testkit.Sim) (name string) {
		h := &loop.Handler{OnOpen: func(c *loop.Conn) { name = c.Loop().Name() }}
		_, err := group.Server{Workers: s.Loops("server", 2), Handler: h, ReusePort: true}.Listen("tcp", ":80")
		require.NoError(t, err)
		_, err = s.Dial("client", "server:80")
		require.NoError(t, err)
		return name
	})
	assert.ElementsMatch(t, []string{"server-0", "server-1"}, names)
}
