package report

import (
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/eddy/eddy/bench/internal/stats"
)

// A Unit says how a metric's values are written.
type Unit int

// The units.
const (
	Count    Unit = iota // to two decimals, at which precision it is also judged
	Rate                 // a second
	CPURate              // for each second of CPU time
	Time                 // nanoseconds
	Bytes                // bytes
	Fraction             // written as a percentage
)

// Format writes v, in most units to three significant digits.
func (u Unit) Format(v float64) string {
	switch u {
	case Rate:
		return scale(v, "/s", "k/s", "M/s", "G/s")
	case CPURate:
		return scale(v, "", "k", "M", "G") + "/CPU s"
	case Time:
		return scale(v, " ns", " µs", " ms", " s")
	case Bytes:
		return scale(v, " B", " kB", " MB", " GB")
	case Fraction:
		return fmt.Sprintf("%.1f%%", 100*v)
	default:
		return strconv.FormatFloat(hundredths(v), 'f', -1, 64)
	}
}

func hundredths(v float64) float64 { return math.Round(v*100) / 100 }

func scale(v float64, suffixes ...string) string {
	for len(suffixes) > 1 && math.Abs(v) >= 999.5 {
		v, suffixes = v/1000, suffixes[1:]
	}
	return digits(v) + suffixes[0]
}

func digits(v float64) string {
	decimals := 0
	for limit := 99.95; math.Abs(v) < limit && v != 0 && decimals < 4; limit /= 10 {
		decimals++
	}
	return strconv.FormatFloat(v, 'f', decimals, 64)
}

// absent stands for a figure that there is not.
const absent = "–"

func ratioDigits(v float64) string {
	switch {
	case v >= 9.995:
		return strconv.FormatFloat(v, 'f', 1, 64)
	case v >= 0.0995:
		return strconv.FormatFloat(v, 'f', 2, 64)
	default:
		return strconv.FormatFloat(v, 'f', 3, 64)
	}
}

// formatRatio writes a median and its interval, with an asterisk if that is only the range of too few rounds.
func formatRatio(s stats.Summary) string {
	text := fmt.Sprintf("%s× (%s–%s)", ratioDigits(s.Median), ratioDigits(s.Low), ratioDigits(s.High))
	if s.Rounds < stats.MinRounds {
		text += fewMark
	}
	return text
}

const fewMark = "*"

// footnote explains the asterisk, if text has one.
func footnote(text string) string {
	if !strings.Contains(text, ")"+fewMark) {
		return ""
	}
	return fmt.Sprintf("An asterisk marks the range of fewer than %d rounds, which is not a 95%% interval.\n\n", stats.MinRounds)
}
