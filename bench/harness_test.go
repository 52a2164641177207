//go:build linux

package main

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/eddy/eddy/bench/internal/netty"
	"github.com/eddy/eddy/bench/internal/report"
	"github.com/eddy/eddy/bench/internal/servers"
	"github.com/eddy/eddy/bench/internal/stats"
	"github.com/eddy/eddy/bench/internal/tasks"
)

// The harness starts its own program as a worker, and here that is the test.
func TestMain(m *testing.M) {
	if isWorker(os.Args[1:]) {
		main()
		return
	}
	os.Setenv("GORACE", "atexit_sleep_ms=0") // or each worker would take a second to exit
	m.Run()
}

func harnessFor(t *testing.T, args ...string) *harness {
	o, err := parse(append([]string{"-rounds=1", "-duration=2ms"}, args...), io.Discard)
	require.NoError(t, err)
	h, err := newHarness(o, io.Discard)
	require.NoError(t, err)
	t.Cleanup(h.close)
	return h
}

func TestEveryGoSubjectYieldsEveryMetric(t *testing.T) {
	smaller := map[string]measurement{
		"backlog-100k":  inProcess("backlog", 100),
		"routines-1m":   inProcess("suspended", 100),
		"routines-100k": inProcess("suspended", 100),
		"timers-500k":   inProcess("timer-batch", 100),
		"churn":         echo{conns: 4, size: 512, churn: true}.throughput,
		"timers-1m":     inProcess("timers", 100),
		"echo-256":      echo{conns: 4, size: 512}.throughput,
		"echo-64kib":    echo{conns: 2, size: 64 << 10}.throughput,
		"echo-tls":      echo{conns: 2, size: 512, secure: true}.throughput,
		"idle-memory":   echo{conns: 10, size: 512}.idleMemory,
	}
	leftOut := []string{"echo-48kib", "execute-1", "backlog-1m", "timers-10m", "echo-1", "echo-1k", "echo-10k", "kv", "kv-pipelined"}
	h := harnessFor(t)
	for _, s := range scenarios() {
		if small, ok := smaller[s.Name]; ok {
			s.measure = small
		}
		for _, subject := range s.Subjects() {
			if slices.Contains(leftOut, s.Name) || isNetty(subject) || subject == servers.GnetTuned {
				continue
			}
			t.Run(s.Name+"/"+subject, func(t *testing.T) {
				sample, err := h.measure(t.Context(), s, subject, 0)
				if errors.As(err, new(skip)) {
					t.Skip(err)
				}
				require.NoError(t, err)
				for _, m := range s.Metrics {
					assert.Contains(t, sample, m.Key)
				}
			})
		}
	}
}

func TestScenariosReferOnlyToWhatTheyMeasure(t *testing.T) {
	var names []string
	for _, s := range scenarios() {
		assert.NotContains(t, names, s.Name)
		names = append(names, s.Name)
		assert.NotEmpty(t, s.Comparisons, s.Name)
		for _, c := range s.Comparisons {
			assert.Contains(t, s.Metrics, c.Metric, s.Name)
		}
		for _, l := range s.Limits {
			assert.Contains(t, s.Subjects(), l.Subject, s.Name)
			assert.Contains(t, s.Metrics, l.Metric, s.Name)
		}
	}
}

func TestTheManualShowsAtMostThirtyRows(t *testing.T) {
	rows := map[[2]string]bool{}
	for _, s := range published(scenarios()) {
		for _, c := range s.Comparisons {
			rows[[2]string{c.Work, c.Peer}] = true
		}
	}
	assert.Contains(t, rows, [2]string{"A whole webhook service, with HTTP", twin})
	assert.LessOrEqual(t, len(rows), 30)
}

func TestSidesAreNeighborsAndTakeTurnsToGoFirst(t *testing.T) {
	all := []scenario{
		newScenario("work", "", nil, rate).compare(
			versus{eddy: sides{"a", "b"}, peer: "p", atLeast: 1},
			versus{eddy: sides{"a"}, peer: "q"},
		).extra(sides{"a", "b"}, "q", "r"),
		newScenario("extra", "", nil, rate).compare(versus{eddy: sides{"x"}, peer: "y"}).ifRequested(),
	}
	order := func(args ...string) string {
		var heats []string
		for _, next := range harnessFor(t, append(args, "-rounds=3")...).plan(all) {
			heats = append(heats, strings.Join(next.subjects, ""))
		}
		return strings.Join(heats, " ")
	}
	assert.Equal(t, "apb aq bpa apb qa", order())
	assert.Equal(t, "xy yx xy", order("-run", " EXTRA "))
	assert.Equal(t, "bp pb bp", order("-subjects", "b|p"))
	assert.Equal(t, "bq qb", order("-subjects", "b|q"))
	assert.Equal(t, "ar ra", order("-subjects", "a|r"))
	assert.Equal(t, "a b a b a b", order("-subjects", "a|b"))
}

func TestEveryComparisonWithATargetIsInEveryRound(t *testing.T) {
	h, all := harnessFor(t, "-rounds=4"), scenarios()
	for i := range all {
		all[i].measure = func(context.Context, trial) (stats.Sample, error) { return stats.Sample{}, nil }
		for _, subject := range all[i].Subjects() {
			h.programs[subject] = program{}
		}
	}
	_, err := h.runAll(t.Context(), all)
	require.NoError(t, err)
	for _, s := range slices.DeleteFunc(all, func(s scenario) bool { return s.onRequest }) {
		rounds := map[report.Pair]int{}
		for _, r := range s.Rounds {
			rounds[r.Pair]++
		}
		for _, c := range s.Comparisons {
			switch {
			case c.HasTarget():
				assert.Equal(t, 4, rounds[c.Pair], c)
			case slices.Contains(s.extras, c.Pair):
				assert.Zero(t, rounds[c.Pair], c)
			default:
				assert.Contains(t, []int{2, 4}, rounds[c.Pair], c)
			}
		}
		for _, l := range s.Limits {
			assert.GreaterOrEqual(t, len(s.Row(l.Subject).Samples), 4, l)
		}
	}
}

func TestAFailedOrMissingSubjectDoesNotStopTheOthers(t *testing.T) {
	t.Setenv("PATH", t.TempDir())
	s := newScenario("submit", "", inProcess("submit", 0), roundTrip).compare(
		versus{eddy: sides{"unheard of", tasks.Executor}, peer: tasks.Channel},
		versus{eddy: onlyExecutor, peer: netty.NIO},
	)
	_, err := harnessFor(t, "-rounds=2", "-run=.").runAll(t.Context(), []scenario{s})
	assert.EqualError(t, err, "unheard of failed in submit")
	assert.Contains(t, s.Row("unheard of").Failed, `no subject "unheard of"`)
	assert.Contains(t, s.Row(netty.NIO).Skipped, "no java")
	assert.Len(t, s.Rounds, 2)
}

func TestAnInterruptedRunKeepsWhatItMeasured(t *testing.T) {
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	measure := func(ctx context.Context, t trial) (stats.Sample, error) {
		if t.subject == "a" {
			return stats.Sample{"rate": 1}, nil
		}
		interrupt()
		return nil, ctx.Err()
	}
	tables, err := harnessFor(t).runAll(ctx, []scenario{newScenario("work", "", measure, rate).compare(versus{eddy: sides{"a"}, peer: "b"})})
	assert.ErrorIs(t, err, context.Canceled)
	assert.Equal(t, []*report.Row{{Subject: "a", Samples: []stats.Sample{{"rate": 1}}}, {Subject: "b"}}, tables[0].Rows)
}

func TestOnlyEddyIsProfiled(t *testing.T) {
	dir := t.TempDir()
	args := []string{"-run=chain", "-subjects=loop$|channel", "-rounds=1", "-duration=2ms", "-cpuprofile", dir}
	require.NoError(t, run(t.Context(), args, io.Discard, io.Discard))
	files, err := filepath.Glob(filepath.Join(dir, "*"))
	require.NoError(t, err)
	require.Equal(t, []string{filepath.Join(dir, "chain-eddy-loop-1.pprof")}, files)
	profile, err := os.ReadFile(files[0])
	require.NoError(t, err)
	assert.NotEmpty(t, profile)
}

func TestBadArgumentsAreRefusedBeforeMeasuring(t *testing.T) {
	t.Chdir(t.TempDir())
	for args, want := range map[string]string{
		"submit":               "select scenarios with -run",
		"-run (":               "missing closing )",
		"-run nothing":         "-list shows them",
		"-rounds 0":            "must be positive",
		"-write":               report.Begin,
		"-write -cpuprofile x": "cannot go with",
	} {
		assert.ErrorContains(t, run(t.Context(), strings.Fields(args), io.Discard, io.Discard), want)
	}
}

func TestRedisBenchmarkOutputIsParsed(t *testing.T) {
	const output = `"test","rps","avg_latency_ms","min_latency_ms","p50_latency_ms","p95_latency_ms","p99_latency_ms","max_latency_ms"
"SET","71300.50","0.400","0.100","0.390","0.500","0.607","1.200"
`
	rate, p99, err := parseRedisBenchmark(output, "SET")
	require.NoError(t, err)
	assert.InDelta(t, 71300.5, rate, 0)
	assert.Equal(t, 607*time.Microsecond, p99)
	_, _, err = parseRedisBenchmark(output, "GET")
	assert.ErrorContains(t, err, "no result for GET")
}
