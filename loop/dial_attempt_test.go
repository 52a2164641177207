package loop_test

import (
	"context"
	"fmt"
	"net"
	"net/netip"
	"runtime"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/eddy/eddy/internal/checks/conformance"
	"github.com/eddy/eddy/internal/checks/testcert"
	"github.com/eddy/eddy/loop"
	"github.com/eddy/eddy/testkit"
)

// hosts is a resolver that gives every name the same addresses.
type hosts []netip.Addr

func (h hosts) LookupNetIP(_ context.Context, _, host string) ([]netip.Addr, error) {
	if len(h) == 0 {
		return nil, &net.DNSError{Err: "not in the registry", Name: host}
	}
	return h, nil
}

// Guarantees C10, C24.
func TestADialOverlapsItsAttemptsAndOnlyOneOpens(t *testing.T) {
	const ms, silent, refusing = time.Millisecond, -1, -2
	serverTLS, clientTLS := testcert.Pair(t)
	for name, tc := range map[string]struct {
		latencies []time.Duration
		winner    int
		takes     time.Duration
		want      error
	}{
		"the first is quick":   {[]time.Duration{10 * ms, 0}, 0, 20 * ms, nil},
		"two are silent":       {[]time.Duration{silent, silent, 10 * ms}, 2, 520 * ms, nil},
		"the first is slow":    {[]time.Duration{200 * ms, 100 * ms}, 0, 400 * ms, nil},
		"a refusal is no wait": {[]time.Duration{refusing, 10 * ms}, 1, 20 * ms, nil},
		"all fail":             {[]time.Duration{refusing, silent}, 0, 30 * time.Second, syscall.ECONNREFUSED},
	} {
		t.Run(name, func(t *testing.T) {
			for _, secure := range []bool{false, true} {
				s := testkit.New(t)
				client, start, opens := s.Loop("client"), s.Now(), 0
				var addrs hosts
				listening, cfg := loop.ConnConfig{}, loop.ConnConfig{}
				if secure {
					listening.TLS, cfg.TLS = serverTLS, clientTLS
				}
				for i, latency := range tc.latencies {
					ip := netip.AddrFrom4([4]byte{10, 1, 1, byte(i)})
					addrs = append(addrs, ip)
					ln, err := s.Loop(ip.String()).Listen("tcp", ":80", nil, listening)
					require.NoError(t, err)
					switch latency {
					case silent:
						s.Partition("client", ip.String())
					case refusing:
						require.NoError(t, ln.Close())
					default:
						s.SetLatency("client", ip.String(), latency)
					}
				}
				cfg.Resolver = addrs
				c, err := testkit.Await(s, client.Dial(t.Context(), "tcp", "service:80", &loop.Handler{OnOpen: func(*loop.Conn) { opens++ }}, cfg))
				require.ErrorIs(t, err, tc.want)
				if !secure {
					assert.Equal(t, tc.takes, s.Now().Sub(start))
				}
				if s.Advance(time.Minute); err == nil {
					assert.Equal(t, addrs[tc.winner].String()+":80", c.RemoteAddr().String())
					assert.Equal(t, 1, opens)
				}
				assert.Equal(t, opens, client.Stats().Channels)
			}
		})
	}
}

func TestFallbackAlternatesBetweenTheFamilies(t *testing.T) {
	var addrs []net.Addr
	for _, text := range []string{"[::1]:1", "[::2]:1", "[::3]:1", "10.0.0.1:1", "10.0.0.2:1"} {
		addrs = append(addrs, net.TCPAddrFromAddrPort(netip.MustParseAddrPort(text)))
	}
	assert.Equal(t, "[[::1]:1 10.0.0.1:1 [::2]:1 10.0.0.2:1 [::3]:1]", fmt.Sprint(loop.Alternating(addrs)))
}

// Guarantee C10.
func TestADialUsesItsResolverAndItsLocalAddress(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("only 127.0.0.1 is sure to be there")
	}
	r, server := newRig(t), new(end)
	_, port, err := net.SplitHostPort(r.Listen(server).Addr().String())
	require.NoError(t, err)
	dial := func(local string, resolver hosts) error {
		cfg := loop.ConnConfig{Resolver: resolver}
		cfg.Socket.LocalAddr = netip.MustParseAddrPort(local)
		return conformance.Failure(r, r.Away.Dial(t.Context(), "tcp", " service:"+port, nil, cfg))
	}
	both := hosts{netip.IPv6Loopback(), netip.MustParseAddr("127.0.0.1")}
	require.NoError(t, dial("127.0.0.7:0", both))
	r.Saw(server, "open")
	assert.Contains(t, server.Conn().RemoteAddr().String(), "127.0.0.7:")
	assert.ErrorIs(t, dial("127.0.0.1:"+port, both), syscall.EADDRINUSE)
	assert.ErrorContains(t, dial("127.0.0.7:0", both[:1]), "no address of LocalAddr's family")
	assert.ErrorContains(t, dial("127.0.0.7:0", hosts{}), "not in the registry")

	cfg := loop.PacketConfig{Resolver: both}
	cfg.Socket.LocalAddr = netip.MustParseAddrPort("127.0.0.8:0")
	c := conformance.Must(r, r.Away.DialPacket(t.Context(), "udp", "service:"+port, nil, cfg))
	assert.Contains(t, c.LocalAddr().String(), "127.0.0.8:")
}

func TestASimulatedDialBindsItsOwnHostOnly(t *testing.T) {
	s := testkit.New(t)
	client := s.Loop("10.1.1.1")
	_, err := s.Loop("10.1.1.2").Listen("tcp", ":80", nil, loop.ConnConfig{})
	require.NoError(t, err)
	dial := func(local string, resolver loop.Resolver) (*loop.Conn, error) {
		cfg := loop.ConnConfig{Resolver: resolver}
		cfg.Socket.LocalAddr = netip.MustParseAddrPort(local)
		return testkit.Await(s, client.Dial(t.Context(), "tcp", "service:80", nil, cfg))
	}
	server := hosts{netip.MustParseAddr("10.1.1.2")}
	c, err := dial("0.0.0.0:5000", server)
	require.NoError(t, err)
	assert.Equal(t, "10.1.1.1:5000", c.LocalAddr().String())
	assert.ErrorIs(t, errOf(dial("10.1.1.2:0", server)), syscall.EADDRNOTAVAIL)
	assert.ErrorIs(t, errOf(dial("0.0.0.0:0", hosts{netip.MustParseAddr("10.9.9.9")})), syscall.EHOSTUNREACH)
}
