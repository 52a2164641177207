// Package stats summarizes measurements.
package stats

import (
	"math"
	"slices"
	"time"
)

// A Sample is what one measurement found, by the key of each metric. Times are in nanoseconds.
type Sample map[string]float64

// MinRounds is the fewest values that give a median an interval of 95%.
const MinRounds = 6

// A Summary describes the rounds of one figure.
type Summary struct {
	Rounds      int
	Median, Min float64

	// Low and High are the narrowest pair of order statistics, as far from either end, that holds the true median
	// with a confidence of 95% or more. That assumes only that rounds are independent. With fewer than [MinRounds]
	// there is no such pair, and they are the least and the greatest value.
	Low, High float64
}

// Summarize returns the summary of values, or false if there are none.
func Summarize(values []float64) (Summary, bool) {
	n := len(values)
	if n == 0 {
		return Summary{}, false
	}
	sorted, out := slices.Sorted(slices.Values(values)), outside(n)
	return Summary{
		Rounds: n, Median: (sorted[(n-1)/2] + sorted[n/2]) / 2, Min: sorted[0], Low: sorted[out], High: sorted[n-1-out],
	}, true
}

// outside returns how many of n values the interval leaves out at each end. The true median is below the interval if
// no more than that many values fell under it, and each does so as a fair coin falls.
func outside(n int) int {
	logFactorial := func(k int) float64 {
		v, _ := math.Lgamma(float64(k + 1))
		return v
	}
	var tail float64
	for k := 0; ; k++ {
		tail += math.Exp(logFactorial(n) - logFactorial(k) - logFactorial(n-k) - float64(n)*math.Ln2)
		if tail > 0.025 {
			return max(k-1, 0)
		}
	}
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
