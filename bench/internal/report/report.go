// Package report judges measurements against their targets, and renders them as tables and as a chart.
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
	Time                 // nanoseconds
	Bytes                // bytes
	Fraction             // written as a percentage
)

// Format writes v, in most units to three significant digits.
func (u Unit) Format(v float64) string {
	switch u {
	case Rate:
		return scale(v, "/s", "k/s", "M/s", "G/s")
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

// A Metric is one column of a table.
type Metric struct {
	Key    string // in a sample
	Label  string
	Unit   Unit
	Higher bool // is better
	Ranked bool // losing by it is reported, even if it is not its table's first
}

// A Row is one subject's results.
type Row struct {
	Subject string
	Samples []stats.Sample // one a round
	Failed  string         // why; a failed row has no figures
	Skipped string         // why
}

// IsEddy reports whether a subject is eddy rather than a peer.
func IsEddy(subject string) bool { return strings.HasPrefix(subject, "eddy") }

func (r Row) summary(m Metric) (stats.Summary, bool) {
	var values []float64
	for _, sample := range r.Samples {
		if v, ok := sample[m.Key]; ok && r.Failed == "" {
			values = append(values, v)
		}
	}
	return stats.Summarize(values)
}

// A Table is one scenario's results. A row with no samples that neither failed nor was skipped is not shown.
type Table struct {
	Name, Title string
	Metrics     []Metric // the first is the one that is compared and drawn
	Reference   string   // the peer that the others are divided by
	Tenth       string   // the name of the table with a tenth of this one's size, if any
	Targets     []Target
	Rows        []Row

	// Saturates says that the servers should be busy all the time, so that one which is not was held back by its load.
	Saturates bool
}

// ServerBusy is the share of its core that a server used.
var ServerBusy = Metric{Key: "busy", Label: "server busy", Unit: Fraction, Higher: true}

const saturated = 0.95

func (t Table) loadBound(r Row) bool {
	busy, ok := r.summary(ServerBusy)
	return t.Saturates && ok && busy.Median < saturated
}

func (t Table) row(subject string) Row {
	for _, r := range t.Rows {
		if r.Subject == subject {
			return r
		}
	}
	return Row{}
}

func (r Row) shown() bool { return len(r.Samples) > 0 || r.Failed != "" || r.Skipped != "" }

func (t Table) shown() (rows []Row) {
	for _, r := range t.Rows {
		if r.shown() {
			rows = append(rows, r)
		}
	}
	return rows
}
