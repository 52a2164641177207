//go:build linux

package main

import (
	"context"
	"slices"

	"github.com/eddy/eddy/bench/internal/report"
	"github.com/eddy/eddy/bench/internal/stats"
)

type measurement func(context.Context, trial) (stats.Sample, error)

// A scenario is a table that has no results yet, and the way to fill it.
type scenario struct {
	*report.Table
	measure   measurement
	longer    int  // A measurement takes this many times -duration, if more than once.
	onRequest bool // It runs only if -run selects it.

	// These pairs are measured only if -subjects selects both sides.
	extras []report.Pair
}

// sides are the subjects in the two columns of the published table. Either may be empty.
type sides [2]string

// versus describes a comparison for each of two sides.
type versus struct {
	eddy sides
	peer string
	by   report.Metric // Defaults to the scenario's first.

	atLeast, noRoundUnder float64

	aspect    string // This follows the scenario's title in the published table.
	published bool   // The manual has it.
	headline  bool   // The README has it too.
}

func newScenario(name, title string, measure measurement, metrics ...report.Metric) scenario {
	return scenario{Table: &report.Table{Name: name, Title: title, Metrics: metrics}, measure: measure}
}

func (s scenario) compare(all ...versus) scenario {
	for _, v := range all {
		c := report.Comparison{Metric: v.by, AtLeast: v.atLeast, NoRoundUnder: v.noRoundUnder, Headline: v.headline}
		if v.by.Key == "" {
			c.Metric = s.Metrics[0]
		}
		if v.published || v.headline {
			c.Work = s.Title + v.aspect
		}
		for column, subject := range v.eddy {
			if subject != "" {
				c.Pair, c.Column = report.Pair{Subject: subject, Peer: v.peer}, column
				s.Comparisons = append(s.Comparisons, c)
			}
		}
	}
	return s
}

// extra adds each comparison of eddy with peers that the scenario lacks, to be run on request and not published.
func (s scenario) extra(eddy sides, peers ...string) scenario {
	for _, peer := range peers {
		for _, subject := range eddy {
			pair := report.Pair{Subject: subject, Peer: peer}
			if !slices.ContainsFunc(s.Comparisons, func(c report.Comparison) bool { return c.Pair == pair }) {
				s = s.compare(versus{eddy: sides{subject}, peer: peer})
				s.extras = append(s.extras, pair)
			}
		}
	}
	return s
}

func (s scenario) limit(eddy sides, m report.Metric, atMost float64) scenario {
	for _, subject := range eddy {
		if subject != "" {
			s.Limits = append(s.Limits, report.Limit{Subject: subject, Metric: m, AtMost: atMost})
		}
	}
	return s
}

func (s scenario) times(longer int) scenario {
	s.longer = longer
	return s
}

func (s scenario) ifRequested() scenario {
	s.onRequest = true
	return s
}

// published returns the scenarios cut down to what the manual shows.
func published(all []scenario) []scenario {
	for _, s := range all {
		s.Comparisons = slices.DeleteFunc(s.Comparisons, func(c report.Comparison) bool { return c.Work == "" })
		s.Limits = slices.DeleteFunc(s.Limits, func(l report.Limit) bool { return !slices.Contains(s.Subjects(), l.Subject) })
	}
	return slices.DeleteFunc(all, func(s scenario) bool { return len(s.Comparisons) == 0 })
}

// hasTarget reports whether a verdict depends on a pair. A limit depends on the first pair that has its subject.
func (s scenario) hasTarget(p report.Pair) bool {
	if slices.ContainsFunc(s.Comparisons, func(c report.Comparison) bool { return c.Pair == p && c.HasTarget() }) {
		return true
	}
	first := slices.IndexFunc(s.Comparisons, func(c report.Comparison) bool { return c.Subject == p.Subject })
	return s.Comparisons[first].Pair == p && slices.ContainsFunc(s.Limits, func(l report.Limit) bool { return l.Subject == p.Subject })
}
