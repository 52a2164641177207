package testkit_test

import (
	"context"
	"net"
	"net/netip"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/eddy/eddy/loop"
	"github.com/eddy/eddy/testkit"
)

// post sends a datagram for each letter, and returns where those that arrive are put.
func post(t testing.TB, s *testkit.Sim, letters string) *string {
	got := new(string)
	h := &loop.PacketHandler{OnPacket: func(_ *loop.PacketConn, p []byte, _ netip.AddrPort) { *got += string(p) }}
	_, err := s.Loop("server").ListenPacket("udp", ":9", h, loop.PacketConfig{})
	require.NoError(t, err)
	c, err := testkit.Await(s, s.Loop("client").DialPacket(context.Background(), "udp", "server:9", &loop.PacketHandler{}, loop.PacketConfig{}))
	require.NoError(t, err)
	for _, letter := range []byte(letters) {
		_, err := c.Write([]byte{letter})
		require.NoError(t, err)
	}
	return got
}

func TestEachDatagramFaultHappensOnlyIfAskedFor(t *testing.T) {
	for network, want := range map[testkit.Network][]string{
		{}:                     {"ab"},
		{Latency: time.Second}: {"ab"},
		{Loss: 0.5}:            {"ab", "a", "b", ""},
		{Duplicate: 0.5}:       {"ab", "aab", "abb", "aabb"},
		{Reorder: 0.5}:         {"ab", "ba"},
		{Jitter: time.Second}:  {"ab", "ba"},
		{Buffer: 1}:            {"ab", "a"},
	} {
		assert.ElementsMatch(t, want, outcomes(t, testkit.Config{Runs: 100, Network: network}, func(t testing.TB, s *testkit.Sim) string {
			got := post(t, s, "ab")
			s.Advance(time.Minute)
			return *got
		}), "%+v", network)
	}
}

func TestAPartitionLosesDatagramsForGood(t *testing.T) {
	for _, inFlight := range []bool{false, true} {
		s := testkit.NewWith(t, testkit.Config{Network: testkit.Network{Latency: time.Second}})
		got := post(t, s, "a")
		if inFlight {
			s.RunUntilIdle()
		}
		s.Partition("client", "server")
		s.Advance(time.Second)
		s.Heal("client", "server")
		s.Advance(time.Minute)
		assert.Empty(t, *got)
		assert.Contains(t, s.Trace().String(), "client > server: datagram lost")
	}
}

// Guarantee C6.
func TestTheTestItselfCanCloseAViewThatHasADatagramQueued(t *testing.T) {
	s := testkit.New(t)
	got := post(t, s, "")
	c, err := s.Loop("server").ListenPacket("udp", ":0", nil, loop.PacketConfig{})
	require.NoError(t, err)
	pc := c.NetPacketConn()
	_, err = pc.WriteTo([]byte("a"), &net.UDPAddr{Port: 9})
	require.NoError(t, err)
	require.NoError(t, pc.Close())
	s.RunUntilIdle()
	assert.Equal(t, "a", *got)
}
