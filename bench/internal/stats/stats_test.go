package stats_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/eddy/eddy/bench/internal/stats"
)

func TestSummaryHasTheMedianAndTheRange(t *testing.T) {
	for _, c := range []struct {
		values []float64
		want   stats.Summary
		spread float64
	}{
		{[]float64{7}, stats.Summary{Median: 7, Min: 7, Max: 7}, 0},
		{[]float64{100, 8, 10}, stats.Summary{Median: 10, Min: 8, Max: 100}, 4.6},
		{[]float64{6, 1, 2, 11}, stats.Summary{Median: 4, Min: 1, Max: 11}, 1.25},
		{[]float64{-3, -1}, stats.Summary{Median: -2, Min: -3, Max: -1}, 0.5},
		{[]float64{0, 0, 1}, stats.Summary{Max: 1}, 0},
	} {
		got, ok := stats.Summarize(c.values)
		assert.True(t, ok)
		assert.Equal(t, c.want, got)
		assert.InDelta(t, c.spread, got.Spread(), 1e-9)
	}
}

func TestNothingHasNoFigures(t *testing.T) {
	_, ok := stats.Summarize(nil)
	assert.False(t, ok)
	assert.Empty(t, stats.Latencies(nil))
}

func TestPercentilesAreByNearestRank(t *testing.T) {
	for n, want := range map[time.Duration]stats.Sample{
		1:    {"p50": 1, "p99": 1},
		99:   {"p50": 50, "p99": 99},
		100:  {"p50": 50, "p99": 99},
		1001: {"p50": 501, "p99": 991},
	} {
		var times []time.Duration
		for i := range n {
			times = append(times, n-i)
		}
		assert.Equal(t, want, stats.Latencies(times))
	}
}
