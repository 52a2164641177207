package report

import (
	"fmt"
	"strings"
)

// EveryPeer is the [Target.Peer] that stands for the best of all the peers.
const EveryPeer = "every peer"

// A Target bounds a subject's median: from below if higher is better, and otherwise from above.
type Target struct {
	Subject string
	Metric  Metric

	// Peer, if set, makes Bound a multiple of the best median among the peers whose names begin with it.
	Peer  string
	Bound float64
}

const (
	met      = "met"
	missed   = "**missed**"
	unproven = "not measured"
)

func (g Target) String() string {
	sign := "≤"
	if g.Metric.Higher {
		sign = "≥"
	}
	if g.Peer == "" {
		return fmt.Sprintf("%s %s %s", g.Metric.Label, sign, g.Metric.Unit.Format(g.Bound))
	}
	return fmt.Sprintf("%s %s %g× %s", g.Metric.Label, sign, g.Bound, g.Peer)
}

func (m Metric) asGood(a, b float64) bool { return a == b || a > b == m.Higher }

// judge returns what was measured, and the verdict. A target is never met while one of its peers has no figure.
func (t Table) judge(g Target) (measured, verdict string) {
	own, ok := t.row(g.Subject).summary(g.Metric)
	if !ok {
		return "", unproven
	}
	value, bound, complete := own.Median, g.Bound, true
	if g.Metric.Unit == Count {
		value = hundredths(value)
	}
	measured = g.Metric.Unit.Format(value)
	if g.Peer != "" {
		var name string
		var best float64
		if name, best, complete = t.bestPeer(g.Metric, g.Peer); name == "" {
			return measured, unproven
		}
		bound *= best
		measured = fmt.Sprintf("%s (%s; %s %s)", ratio(value, best), measured, name, g.Metric.Unit.Format(best))
	}
	switch {
	case !g.Metric.asGood(value, bound):
		return measured, missed
	case !complete:
		return measured, unproven
	default:
		return measured, met
	}
}

func (t Table) bestPeer(m Metric, peer string) (name string, best float64, complete bool) {
	complete = true
	for _, r := range t.Rows {
		if IsEddy(r.Subject) || peer != EveryPeer && !strings.HasPrefix(r.Subject, peer) {
			continue
		}
		s, ok := r.summary(m)
		complete = complete && ok
		if ok && (name == "" || m.asGood(s.Median, best)) {
			name, best = r.Subject, s.Median
		}
	}
	return name, best, complete
}

func ratio(a, b float64) string {
	if b == 0 {
		return "–"
	}
	return digits(a/b) + "×"
}
