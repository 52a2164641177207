package testkit_test

import (
	"context"
	"errors"
	"maps"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/eddy/eddy/loop"
	"github.com/eddy/eddy/promise"
	"github.com/eddy/eddy/scheduled"
	"github.com/eddy/eddy/testkit"
)

// gossip runs faults on three hosts that send their names to each other ten times a second, and redial when they must.
func gossip(t testing.TB, s *testkit.Sim, f testkit.Faults, heard func(host, from string)) {
	f.Hosts, f.For = []string{"a", "b", "c"}, 3*time.Second
	f.Boot = func(host string) {
		l := s.Loop(host)
		heard(host, "boot")
		_, err := l.Listen("tcp", ":1", &loop.Handler{OnData: loop.Lines(9, func(_ *loop.Conn, line []byte) { heard(host, string(line)) })}, loop.ConnConfig{})
		require.NoError(t, err)
		for _, to := range slices.DeleteFunc(slices.Clone(f.Hosts), func(other string) bool { return other == host }) {
			var conn *promise.Future[*loop.Conn]
			_, err := l.ScheduleAtFixedRate(0, 100*time.Millisecond, func() {
				if conn == nil {
					conn = l.Dial(context.Background(), "tcp", to+":1", nil, loop.ConnConfig{})
				}
				c, err := conn.Result()
				if err == nil {
					_, err = c.WriteString(host + "\n")
				}
				if err != nil && !errors.Is(err, promise.ErrPending) {
					conn = nil
				}
			}, scheduled.SkipMissed())
			require.NoError(t, err)
		}
	}
	s.RunFaults(f)
}

func TestRunFaultsUsesEveryKindAndThenHealsAll(t *testing.T) {
	if testing.Short() {
		t.Skip("it is a long simulation")
	}
	log, failed, _ := testkit.Record(t, func(t testing.TB) {
		testkit.ExploreTB(t, testkit.Config{Runs: 120}, func(t testing.TB, s *testkit.Sim) {
			pairs := map[string]bool{}
			gossip(t, s, testkit.Faults{}, func(host, from string) { pairs[from+host] = true })
			s.Advance(2 * time.Second)
			clear(pairs)
			s.Advance(100 * time.Millisecond)
			require.Equal(t, []string{"ab", "ac", "ba", "bc", "ca", "cb"}, slices.Sorted(maps.Keys(pairs)))
			require.Equal(t, s.Now(), s.Loop("a").Now())
		})
	})
	require.False(t, failed, log)
	assert.Regexp(t, `runs 120, different schedules \d\d\d, faults: crash \d+, hold \d+, one-way partition \d+, partition \d+, `+
		`pause \d+, reset \d+, skew \d+, slow link \d+\n`, log)
}

func TestKeepMajorityLeavesTwoOfThreeAlone(t *testing.T) {
	if testing.Short() {
		t.Skip("it is a long simulation")
	}
	body := func(keep bool) func(testing.TB, *testkit.Sim) {
		return func(t testing.TB, s *testkit.Sim) {
			last := s.Now()
			gossip(t, s, testkit.Faults{KeepMajority: keep, Kinds: testkit.Pauses}, func(_, _ string) {
				require.Less(t, s.Now().Sub(last), 250*time.Millisecond)
				last = s.Now()
			})
		}
	}
	assert.Nil(t, testkit.Find(t, testkit.Config{}, body(true)))
	assert.NotNil(t, testkit.Find(t, testkit.Config{ShrinkRuns: -1}, body(false)))
}

func TestAFailureShrinksToTheFaultThatItNeedsAndTellsItsStory(t *testing.T) {
	body := func(t testing.TB, s *testkit.Sim) {
		boots := 0
		gossip(t, s, testkit.Faults{}, func(host, from string) {
			switch {
			case host == "b" && from == "boot":
				boots++
				s.Note("boot\nnumber %d", boots)
			case host == "b" && s.Now().Second() > 0:
				require.Equal(t, 1, boots)
			}
		})
	}
	found := testkit.Find(t, testkit.Config{Seed: 3}, body)
	require.NotNil(t, found)
	report := found.String()
	assert.Regexp(t, `^Faults and notes:\n0s +test +boot number 1\n\S+ +fault +b crashes: .*\n\S+ +fault +b boots\n\S+ +test +boot number 2\n\n`, report)
	assert.Regexp(t, `each the cause of the next:\n.*\n(?:.*\n){0,3}.* [ac] +timer from faults_test.go:\d+.*\n.* network +[ac] > b: data, 2 B\n.* b +channel from faults_test.go:\d+\n\n`, report)
	assert.Regexp(t, `Error Trace:\s+\S+faults_test.go`, report)
	assert.NotContains(t, report, "/loop/")
	assert.NotContains(t, report, "/runtime/")
	assert.Equal(t, found.Tape, testkit.Find(t, testkit.Config{Seed: 3}, body).Tape)
	assert.Equal(t, report, testkit.Find(t, testkit.Config{Tape: found.Tape}, body).String())
}

func TestBadFaultsAreNamed(t *testing.T) {
	boot := func(string) {}
	for want, f := range map[string]testkit.Faults{
		"Hosts is empty": {Boot: boot}, "Boot is nil": {Hosts: []string{"a"}}, `has " A" twice`: {Hosts: []string{"a", " A"}, Boot: boot},
		"For -1ns": {Hosts: []string{"a"}, Boot: boot, For: -1}, "Kinds 0x400": {Hosts: []string{"a"}, Boot: boot, Kinds: 1 << 10},
		"not a host name": {Hosts: []string{"a:1"}, Boot: boot},
	} {
		assert.Contains(t, failing(t, func(t testing.TB) { testkit.New(t).RunFaults(f) }), want)
	}
	assert.Contains(t, failing(t, func(t testing.TB) { testkit.New(t).Crash("nobody") }), `no such host: "nobody"`)
	assert.Nil(t, testkit.Find(t, testkit.Config{Runs: 20}, func(_ testing.TB, s *testkit.Sim) { s.RunFaults(testkit.Faults{Hosts: []string{"alone"}, Boot: boot}) }))
}

func TestNoSlowLinkOutlastsRunFaults(t *testing.T) {
	if testing.Short() {
		t.Skip("it is a long simulation")
	}
	testkit.Explore(t, testkit.Config{Runs: 100}, func(t testing.TB, s *testkit.Sim) {
		pairs := map[string]bool{}
		gossip(t, s, testkit.Faults{Kinds: testkit.SlowLinks}, func(host, from string) { pairs[from+host] = true })
		clear(pairs)
		s.Advance(500 * time.Millisecond)
		require.Len(t, pairs, 6)
	})
}

func TestRunFaultsKeepsTheTestsOwnBandwidth(t *testing.T) {
	s := testkit.New(t)
	got := 0
	c, _ := connect(t, s, &loop.Handler{OnData: func(_ *loop.Conn, in []byte) int { got += len(in); return len(in) }})
	s.SetBandwidth("client", "server", 1000)
	s.RunFaults(testkit.Faults{Hosts: []string{"client", "server"}, Boot: func(string) {}, Kinds: testkit.Pauses})
	_, _ = c.Write(make([]byte, 10000))
	s.Advance(time.Second)
	assert.Equal(t, 1000, got)
}

func TestRunFaultsRefusesAnExhaustiveSearch(t *testing.T) {
	found := testkit.Find(t, testkit.Config{Strategy: testkit.Exhaustive}, func(_ testing.TB, s *testkit.Sim) {
		s.RunFaults(testkit.Faults{Hosts: []string{"a"}, Boot: func(string) {}})
	})
	require.NotNil(t, found)
	assert.Contains(t, found.Log, "too many choices for the strategy Exhaustive")
}
