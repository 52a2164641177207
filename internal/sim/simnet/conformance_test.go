package simnet_test

import (
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/eddy/eddy/internal/checks/conformance"
	"github.com/eddy/eddy/internal/checks/testcert"
	"github.com/eddy/eddy/loop"
	"github.com/eddy/eddy/testkit"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func world(cfg testkit.Config, network, address string) conformance.Factory {
	return func(t *testing.T) conformance.World {
		s := testkit.NewWith(t, cfg)
		w := conformance.World{Network: network, Until: s.RunUntil, Pass: s.Advance, Buffering: 128 << 10}
		w.NewLoop = func(cfg loop.Config) *loop.Loop { return s.LoopWith("host", cfg) }
		w.Address = func(*loop.Loop) string { return address }
		if network == "tcp" {
			w.PacketNetwork = "udp"
		}
		return w
	}
}

func TestTheSimulatedNetworkConforms(t *testing.T) {
	if testing.Short() {
		t.Skip("it is a long simulation")
	}
	plain := testkit.Config{Strategy: testkit.InOrder, WholeIO: true}
	slow := testkit.Config{Network: testkit.Network{Latency: 100 * time.Microsecond, Jitter: 100 * time.Microsecond}}
	for name, factory := range map[string]conformance.Factory{
		"in order": world(plain, "tcp", ":0"),
		"uniform":  world(testkit.Config{Strategy: testkit.Uniform}, "tcp", ":0"),
		"priority": world(testkit.Config{Strategy: testkit.Priority, Seed: 1}, "tcp", ":0"),
		"slow":     world(slow, "tcp", ":0"),
		"unix":     world(plain, "unix", ""),
		"local":    world(plain, "local", ""),
	} {
		t.Run(name, func(t *testing.T) { conformance.Run(t, factory) })
	}
}

func TestTLSOnTheSimulatedNetworkConforms(t *testing.T) {
	server, client := testcert.Pair(t)
	conformance.Run(t, func(t *testing.T) conformance.World {
		w := world(testkit.Config{Strategy: testkit.Uniform, WholeIO: true}, "tcp", ":0")(t)
		w.PacketNetwork, w.Buffering = "", 256<<10
		w.Server = func(cfg *loop.ConnConfig) { cfg.TLS = server }
		w.Client = func(cfg *loop.ConnConfig) { cfg.TLS = client }
		return w
	})
}
