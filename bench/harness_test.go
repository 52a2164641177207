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
		"backlog-100k": inProcess("backlog", 100),
		"timers-1m":    inProcess("timers", 100),
		"echo-256":     echo{conns: 4, size: 512}.throughput,
		"echo-64kib":   echo{conns: 2, size: 64 << 10}.throughput,
		"echo-tls":     echo{conns: 2, size: 512, secure: true}.throughput,
		"idle-memory":  echo{conns: 10, size: 512}.idleMemory,
	}
	leftOut := []string{"routines-100k", "routines-1m", "timers-500k", "echo-48kib", "execute-1", "backlog-1m", "timers-10m", "echo-1", "echo-1k", "echo-10k", "kv", "kv-pipelined"}
	h := harnessFor(t)
	for _, s := range scenarios() {
		if small, ok := smaller[s.Name]; ok {
			s.measure = small
		}
		for _, subject := range s.subjects {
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
	names := []string{""}
	for _, s := range scenarios() {
		assert.NotContains(t, names, s.Name)
		assert.Contains(t, names, s.Tenth)
		names = append(names, s.Name)
		assert.Contains(t, s.subjects, s.Reference, s.Name)
		for _, target := range s.Targets {
			assert.Contains(t, s.subjects, target.Subject, s.Name)
			assert.Contains(t, s.Metrics, target.Metric, s.Name)
			assert.Contains(t, append([]string{"", report.EveryPeer}, s.subjects...), target.Peer, s.Name)
		}
	}
}

func TestRoundsInterleaveAndRotate(t *testing.T) {
	all := []scenario{
		scenario{Table: table("major", "", "b", rate), subjects: []string{"a", "b"}}.aim(rate, 1, "b", "a"),
		{Table: table("minor", "", "y", rate), subjects: []string{"x", "y"}},
	}
	order := func(args ...string) (subjects string) {
		for _, st := range harnessFor(t, append(args, "-rounds=3")...).plan(all) {
			subjects += all[st.scenario].subjects[st.row]
		}
		return subjects
	}
	assert.Equal(t, "abxy"+"ba"+"abyx", order())
	assert.Equal(t, "xy"+"yx"+"xy", order("-run", " MINOR "))
	assert.Equal(t, "bbb", order("-subjects", "b"))
}

func TestAFailedOrMissingSubjectDoesNotStopTheOthers(t *testing.T) {
	t.Setenv("PATH", t.TempDir())
	tables, err := harnessFor(t, "-rounds=2", "-run=.").runAll(t.Context(), []scenario{{
		Table:    table("submit", "", "channel", roundTrip),
		subjects: []string{"unheard of", netty.NIO, "channel"},
		measure:  inProcess("submit", 0),
	}})
	assert.EqualError(t, err, "unheard of failed in submit")
	rows := tables[0].Rows
	assert.Contains(t, rows[0].Failed, `no subject "unheard of"`)
	assert.Contains(t, rows[1].Skipped, "no java")
	assert.Len(t, rows[2].Samples, 2)
}

func TestAnInterruptedRunKeepsWhatItMeasured(t *testing.T) {
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	tables, err := harnessFor(t).runAll(ctx, []scenario{{
		Table:    table("work", "", "b", rate),
		subjects: []string{"a", "b"},
		measure: func(ctx context.Context, t trial) (stats.Sample, error) {
			if t.subject == "a" {
				return stats.Sample{"rate": 1}, nil
			}
			interrupt()
			return nil, ctx.Err()
		},
	}})
	assert.ErrorIs(t, err, context.Canceled)
	assert.Equal(t, []report.Row{{Subject: "a", Samples: []stats.Sample{{"rate": 1}}}, {Subject: "b"}}, tables[0].Rows)
}

func TestOnlyEddyIsProfiled(t *testing.T) {
	dir := t.TempDir()
	args := []string{"-run=submit", "-subjects=loop|channel", "-rounds=1", "-duration=2ms", "-cpuprofile", dir}
	require.NoError(t, run(t.Context(), args, io.Discard, io.Discard))
	files, err := filepath.Glob(filepath.Join(dir, "*"))
	require.NoError(t, err)
	require.Equal(t, []string{filepath.Join(dir, "submit-eddy-loop-1.pprof")}, files)
	profile, err := os.ReadFile(files[0])
	require.NoError(t, err)
	assert.NotEmpty(t, profile)
}

func TestWriteReplacesOnlyTheMarkedSection(t *testing.T) {
	root := t.TempDir()
	require.NoError(t, os.Mkdir(filepath.Join(root, "docs"), 0o700))
	t.Chdir(filepath.Join(root, "docs")) // as good as bench, for finding ../docs
	before, after := "Prose.\n"+report.Begin, report.End+"\nMore prose.\n"
	require.NoError(t, os.WriteFile(pageFile, []byte(before+"\nstale\n"+after), 0o600))

	args := []string{"-write", "-run=submit", "-subjects", "loop|channel", "-rounds=1", "-duration=2ms"}
	require.NoError(t, run(t.Context(), args, io.Discard, io.Discard))
	page, pageErr := os.ReadFile(pageFile)
	chart, chartErr := os.ReadFile(chartFile)
	require.NoError(t, errors.Join(pageErr, chartErr))
	assert.True(t, strings.HasPrefix(string(page), before) && strings.HasSuffix(string(page), after))
	assert.NotContains(t, string(page), "stale")
	for _, want := range []string{"-subjects 'loop|channel' -rounds=1", machine(), "### Targets", "(performance.svg)"} {
		assert.Contains(t, string(page), want)
	}
	assert.Contains(t, string(chart), "go run . -write")
	assert.Contains(t, string(chart), "Submit, then Await")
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
