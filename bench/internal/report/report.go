// Package report turns paired measurements into ratios, judges them against their targets, and renders them for a
// terminal and for the docs.
package report

import (
	"slices"
	"strings"

	"github.com/eddy/eddy/bench/internal/stats"
)

// A Metric is one figure of a sample.
type Metric struct {
	Key    string // in a sample
	Label  string
	Unit   Unit
	Higher bool // is better
}

// ServerBusy is the share of its core that a server used.
var ServerBusy = Metric{Key: "busy", Label: "server busy", Unit: Fraction, Higher: true}

func (m Metric) summary(samples []stats.Sample) (stats.Summary, bool) {
	var values []float64
	for _, sample := range samples {
		if v, ok := sample[m.Key]; ok {
			values = append(values, v)
		}
	}
	return stats.Summarize(values)
}

// A Pair is one of eddy's subjects and a peer, which are measured back to back.
type Pair struct{ Subject, Peer string }

// A Comparison sets the two sides of a pair against each other by one metric. Its ratio is above 1 if eddy is better.
type Comparison struct {
	Pair
	Metric Metric

	AtLeast      float64 // If set, this is the target for the median ratio.
	NoRoundUnder float64 // If set, this is the target for every round's ratio.

	// Work names the comparison's line in the docs. If it is empty, the comparison is not published.
	Work string

	// Headline puts that line in the README too.
	Headline bool

	// Column is 0 for an executor or epoll, and 1 for a loop or io_uring.
	Column int
}

// HasTarget reports whether the comparison gets a verdict.
func (c Comparison) HasTarget() bool { return c.AtLeast > 0 || c.NoRoundUnder > 0 }

// A Limit is a target for a subject's own figure, with no peer.
type Limit struct {
	Subject string
	Metric  Metric
	AtMost  float64
}

// A Row is one subject's results.
type Row struct {
	Subject string
	Samples []stats.Sample
	Failed  string // This says why the subject failed. It then has no figures.
	Skipped string // This says why the subject could not be measured.
}

// A Round is what the two sides of a pair gave, one straight after the other.
type Round struct {
	Pair
	Own, Other stats.Sample
}

// A Table is one scenario's comparisons and results.
type Table struct {
	Name, Title string
	Metrics     []Metric
	Comparisons []Comparison
	Limits      []Limit

	Rows   []*Row // These are the subjects that were tried.
	Rounds []Round
}

// IsEddy reports whether a subject is eddy rather than a peer.
func IsEddy(subject string) bool { return strings.HasPrefix(subject, "eddy") }

// Subjects returns both sides of every comparison, each once.
func (t *Table) Subjects() (subjects []string) {
	for _, c := range t.Comparisons {
		for _, side := range []string{c.Subject, c.Peer} {
			if !slices.Contains(subjects, side) {
				subjects = append(subjects, side)
			}
		}
	}
	return subjects
}

// Row returns a subject's row, which it adds if there is none.
func (t *Table) Row(subject string) *Row {
	r := t.find(subject)
	if r == nil {
		r = &Row{Subject: subject}
		t.Rows = append(t.Rows, r)
	}
	return r
}

func (t *Table) find(subject string) *Row {
	for _, r := range t.Rows {
		if r.Subject == subject {
			return r
		}
	}
	return nil
}

// samples returns nothing for a subject that has failed, since what it gave before may be wrong too.
func (t *Table) samples(subject string) []stats.Sample {
	if r := t.find(subject); r != nil && r.Failed == "" {
		return r.Samples
	}
	return nil
}

// PairLatest makes a round of the latest samples of two subjects, given in either order.
func (t *Table) PairLatest(a, b string) {
	if !slices.ContainsFunc(t.Comparisons, func(c Comparison) bool { return c.Pair == Pair{a, b} }) {
		a, b = b, a
	}
	own, other := t.samples(a), t.samples(b)
	t.Rounds = append(t.Rounds, Round{Pair{a, b}, own[len(own)-1], other[len(other)-1]})
}

// An outcome summarizes the rounds of a comparison.
type outcome struct{ ratio, own, peer stats.Summary }

// outcome leaves out a round in which a figure is not positive, since that has no ratio.
func (t *Table) outcome(c Comparison) (o outcome, ok bool) {
	if t.samples(c.Subject) == nil || t.samples(c.Peer) == nil {
		return o, false
	}
	var ratios, owns, peers []float64
	for _, r := range t.Rounds {
		own, peer := r.Own[c.Metric.Key], r.Other[c.Metric.Key]
		if r.Pair != c.Pair || own <= 0 || peer <= 0 {
			continue
		}
		ratio := peer / own
		if c.Metric.Higher {
			ratio = own / peer
		}
		ratios, owns, peers = append(ratios, ratio), append(owns, own), append(peers, peer)
	}
	o.own, _ = stats.Summarize(owns)
	o.peer, _ = stats.Summarize(peers)
	o.ratio, ok = stats.Summarize(ratios)
	return o, ok
}
