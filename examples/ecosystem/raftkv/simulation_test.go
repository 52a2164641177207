package main

import (
	"context"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/eddy/eddy/executor"
	"github.com/eddy/eddy/scheduled"
	"github.com/eddy/eddy/testkit"
)

var explored = testkit.Config{Runs: 50, Network: testkit.Network{Latency: time.Millisecond, Jitter: 2 * time.Millisecond}}

func TestTheStoreIsLinearizableWhateverFails(t *testing.T) {
	cfg := explored
	cfg.Races = true
	testkit.Explore(t, cfg, cluster(func(*config) {}))
}

// cluster returns the body of a test with three nodes, and a client at each.
func cluster(adjust func(*config)) func(testing.TB, *testkit.Sim) {
	return func(t testing.TB, s *testkit.Sim) {
		hosts, addrs := []string{"a", "b", "c"}, []string{"a:1", "b:1", "c:1"}
		stored, leaders := make([][]record, len(hosts)), map[uint64]string{}
		boot := func(host string) {
			l, i := s.Loop(host), slices.Index(hosts, host)
			disk := memoryDisk{l, &stored[i], func() time.Duration { return time.Duration(1+s.Choose(10)) * time.Millisecond }}
			cfg := config{id: uint64(i + 1), addrs: addrs, disk: disk, random: s.Choose}
			cfg.onLead = func(term uint64) {
				s.Note("leads in term %d", term)
				s.Observe(func() {
					require.Empty(t, leaders[term], "term %d has had a leader already", term)
					leaders[term] = host
				})
			}
			adjust(&cfg)
			_, err := start(l, cfg)
			require.NoError(t, err)
		}

		h, healed, clients := &history{seen: map[string]bool{}}, false, s.Loop("clients")
		workload := executor.NewScope(t.Context(), clients, 0)
		for _, addr := range addrs {
			k := &client{loop: clients, addr: addr, timeout: 100 * time.Millisecond}
			workload.Async(func(ctx context.Context) error {
				for n := 0; ; n++ {
					id, last := fmt.Sprint(addr[:1], n), healed
					r := request{ID: id, Put: !last && s.Choose(2) == 1, Value: id}
					if _, err := h.record(r, func() (string, error) { return k.do(ctx, r) }); err == nil && last {
						return nil // the cluster is working again
					}
					if _, err := scheduled.Sleep(clients, time.Duration(1+s.Choose(80))*time.Millisecond).Await(ctx); err != nil {
						return err
					}
				}
			})
		}

		s.RunFaults(testkit.Faults{Hosts: hosts, Boot: boot, For: 5 * time.Second})
		healed = true
		patience, cancel := s.WithTimeout(time.Minute)
		defer cancel()
		done := executor.Async(t.Context(), clients, func(context.Context) (int, error) { return 0, workload.Wait() })
		s.RunUntil("progress", func() bool { return done.IsDone() || patience.Err() != nil })
		require.True(t, done.IsDone(), "no progress a minute after the faults")
		require.NoError(t, h.check())
	}
}
