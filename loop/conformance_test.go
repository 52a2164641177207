package loop_test

import (
	"cmp"
	"context"
	"net"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/eddy/eddy/internal/checks/conformance"
	"github.com/eddy/eddy/internal/checks/testcert"
	"github.com/eddy/eddy/loop"
	"github.com/eddy/eddy/netpoll"
)

// onEachBackend runs test on the default back end, and on Linux on each of the two instead.
func onEachBackend(t *testing.T, test func(t *testing.T, f conformance.Factory)) {
	available := func(backend netpoll.Backend) error {
		l, err := loop.New(loop.Config{Backend: backend})
		if err == nil {
			require.NoError(t, l.Shutdown(context.Background()))
		}
		return err
	}
	backends := []netpoll.Backend{""}
	if available(netpoll.Epoll) == nil {
		backends = []netpoll.Backend{netpoll.Epoll, netpoll.IOUring}
	}
	for _, backend := range backends {
		t.Run(cmp.Or(string(backend), "default"), func(t *testing.T) {
			if err := available(backend); err != nil {
				t.Skip(err)
			}
			test(t, func(t *testing.T) conformance.World {
				w := conformance.RealTime(t, "tcp")
				newLoop := w.NewLoop
				w.NewLoop = func(cfg loop.Config) *loop.Loop {
					cfg.Backend = backend
					return newLoop(cfg)
				}
				return w
			})
		})
	}
}

func TestConformanceOnTCP(t *testing.T) {
	t.Parallel()
	onEachBackend(t, conformance.Run)
}

func TestConformanceOnTCP6(t *testing.T) {
	t.Parallel()
	probe, err := net.Listen("tcp6", "[::1]:0")
	if err != nil {
		t.Skip("no IPv6 loopback:", err)
	}
	require.NoError(t, probe.Close())
	conformance.RunAddresses(t, func(t *testing.T) conformance.World { return conformance.RealTime(t, "tcp6") })
}

func TestConformanceOnUnix(t *testing.T) {
	t.Parallel()
	conformance.Run(t, func(t *testing.T) conformance.World { return conformance.RealTime(t, "unix") })
}

func TestConformanceOverTLS(t *testing.T) {
	t.Parallel()
	server, client := testcert.Pair(t)
	conformance.Run(t, func(t *testing.T) conformance.World {
		w := conformance.RealTime(t, "tcp")
		w.PacketNetwork = ""
		w.Server = func(cfg *loop.ConnConfig) { cfg.TLS = server }
		w.Client = func(cfg *loop.ConnConfig) { cfg.TLS = client }
		return w
	})
}
