// Package stats summarizes measurements.
package stats

import (
	"math"
	"slices"
	"time"
)

// A Sample is what one measurement found, by the key of each metric. Times are in nanoseconds.
type Sample map[string]float64

// A Summary describes the rounds of one metric.
type Summary struct {
	Median, Min, Max float64
}

// Summarize returns the summary of values, or false if there are none.
func Summarize(values []float64) (Summary, bool) {
	n := len(values)
	if n == 0 {
		return Summary{}, false
	}
	sorted := slices.Sorted(slices.Values(values))
	return Summary{Median: (sorted[(n-1)/2] + sorted[n/2]) / 2, Min: sorted[0], Max: sorted[n-1]}, true
}

// Spread is half the range, as a fraction of the median. Around a median of zero it is zero.
func (s Summary) Spread() float64 {
	if s.Median == 0 {
		return 0
	}
	return (s.Max - s.Min) / 2 / math.Abs(s.Median)
}

// Latencies sorts times, and returns their median as "p50" and their 99th percentile as "p99", by nearest rank.
// Without times the sample is empty.
func Latencies(times []time.Duration) Sample {
	if len(times) == 0 {
		return Sample{}
	}
	slices.Sort(times)
	rank := func(percent int) float64 { return float64(times[(len(times)*percent+99)/100-1]) }
	return Sample{"p50": rank(50), "p99": rank(99)}
}
