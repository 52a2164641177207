package stats_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/eddy/eddy/bench/internal/stats"
)

func TestSummaryHasTheMedian(t *testing.T) {
	got, ok := stats.Summarize([]float64{6, 1, 2, 11})
	assert.True(t, ok)
	assert.Equal(t, stats.Summary{Rounds: 4, Median: 4, Min: 1, Low: 1, High: 11}, got)
}

func TestTheIntervalHasTheRanksOfTheSignTest(t *testing.T) {
	for n, want := range map[int][2]float64{
		1: {1, 1}, 5: {1, 5}, 6: {1, 6}, 8: {1, 8}, 9: {2, 8}, 11: {2, 10}, 12: {3, 10}, 20: {6, 15}, 100: {40, 61},
		2000: {956, 1045},
	} {
		var ranks []float64
		for i := range n {
			ranks = append(ranks, float64(n-i))
		}
		got, _ := stats.Summarize(ranks)
		assert.Equal(t, want, [2]float64{got.Low, got.High}, n)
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
