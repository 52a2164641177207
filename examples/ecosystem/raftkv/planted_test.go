package main

import (
	"flag"
	"testing"

	"github.com/stretchr/testify/require"
	"go.etcd.io/raft/v3/raftpb"
	"go.uber.org/goleak"

	"github.com/eddy/eddy/promise"
	"github.com/eddy/eddy/testkit"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// A forgetful disk loses part of each hard state.
type forgetful struct {
	disk
	lose func(*raftpb.HardState)
}

func (d forgetful) append(r record) *promise.Future[struct{}] {
	d.lose(&r.State)
	return d.disk.append(r)
}

func TestPlantedBugsAreFound(t *testing.T) {
	if testing.Short() {
		t.Skip("it is a long simulation")
	}
	for name, plant := range map[string]func(*config){
		"read without confirming": func(cfg *config) { cfg.flaw = readsWithoutConfirming },
		"read before applying":    func(cfg *config) { cfg.flaw = readsBeforeApplying },
		"send before storing":     func(cfg *config) { cfg.flaw = sendsBeforeStoring },
		"vote not stored":         func(cfg *config) { cfg.disk = forgetful{cfg.disk, func(s *raftpb.HardState) { s.Vote = 0 }} },
		"term not stored":         func(cfg *config) { cfg.disk = forgetful{cfg.disk, func(s *raftpb.HardState) { s.Term, s.Vote = 0, 0 }} },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			cfg := explored
			cfg.Runs, cfg.Seed, cfg.ShrinkRuns = 2000, *seed, *shrink
			failure := testkit.Find(t, cfg, cluster(plant))
			require.NotNil(t, failure)
			require.False(t, failure.Unrepeatable, "%v", failure)
			t.Logf("found in run %d\n%v", failure.Run, failure)
		})
	}
}

var (
	seed   = flag.Uint64("seed", 0, "for the planted bugs")
	shrink = flag.Int("shrink", -1, "Config.ShrinkRuns for the planted bugs")
)
