package blocking_test

import (
	"testing"

	"go.uber.org/goleak"

	"github.com/eddy/eddy/internal/checks/conformance"
	"github.com/eddy/eddy/internal/core/seam"
	"github.com/eddy/eddy/internal/transport"
	"github.com/eddy/eddy/internal/transport/blocking"
	"github.com/eddy/eddy/loop"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

type host struct{ seam.Host }

func (host) Network() transport.Network { return blocking.Network{} }

// world is the real world, with every socket on this transport.
func world(t *testing.T, network string) conformance.World {
	w := conformance.RealTime(t, network)
	newLoop := w.NewLoop
	w.NewLoop = func(cfg loop.Config) *loop.Loop {
		seam.Of(&cfg.Executor).Host = host{seam.Real()}
		return newLoop(cfg)
	}
	return w
}

func TestConformance(t *testing.T) {
	for _, network := range []string{"tcp", "unix"} {
		t.Run(network, func(t *testing.T) {
			t.Parallel()
			conformance.Run(t, func(t *testing.T) conformance.World { return world(t, network) })
		})
	}
}
