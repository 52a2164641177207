package report

import (
	"fmt"

	"github.com/eddy/eddy/bench/internal/stats"
)

type verdict string

const (
	verdictMet        verdict = "met"
	verdictMissed     verdict = "MISSED"
	verdictUndecided  verdict = "undecided"
	verdictFewRounds  verdict = "undecided: too few rounds"
	verdictUnmeasured verdict = "not measured"
)

// decide gives the verdict on an interval that may lie wholly on the good side of its target, or on the bad.
func decide(s stats.Summary, good, bad bool) verdict {
	switch {
	case s.Rounds == 0:
		return verdictUnmeasured
	case s.Rounds < stats.MinRounds:
		return verdictFewRounds
	case good:
		return verdictMet
	case bad:
		return verdictMissed
	default:
		return verdictUndecided
	}
}

func atLeast(s stats.Summary, bound float64) verdict {
	return decide(s, s.Low >= bound, s.High < bound)
}

func atMost(s stats.Summary, bound float64) verdict { return decide(s, s.High <= bound, s.Low > bound) }

// noRoundUnder needs no interval to be missed, since one round shows that.
func noRoundUnder(s stats.Summary, bound float64) verdict {
	if s.Rounds > 0 && s.Min < bound {
		return verdictMissed
	}
	return decide(s, true, false)
}

// A judgment is the verdict on one target.
type judgment struct {
	subject, target, measured string
	verdict                   verdict
}

// judge returns the verdicts on the subjects that were tried.
func (t *Table) judge() (all []judgment) {
	add := func(subject, target, measured string, v verdict) {
		if v == verdictUnmeasured {
			measured = absent
		}
		if t.find(subject) != nil {
			all = append(all, judgment{subject, target, measured, v})
		}
	}
	for _, c := range t.Comparisons {
		o, _ := t.outcome(c)
		if c.AtLeast > 0 {
			target := fmt.Sprintf("%s: %g× %s", c.Metric.Label, c.AtLeast, c.Peer)
			add(c.Subject, target, formatRatio(o.ratio), atLeast(o.ratio, c.AtLeast))
		}
		if c.NoRoundUnder > 0 {
			target := fmt.Sprintf("%s: no round under %g× %s", c.Metric.Label, c.NoRoundUnder, c.Peer)
			add(c.Subject, target, "lowest "+ratioDigits(o.ratio.Min)+"×", noRoundUnder(o.ratio, c.NoRoundUnder))
		}
	}
	for _, l := range t.Limits {
		s, _ := l.Metric.summary(t.samples(l.Subject))
		if l.Metric.Unit == Count {
			s.Low, s.High = hundredths(s.Low), hundredths(s.High)
		}
		format := l.Metric.Unit.Format
		add(l.Subject, fmt.Sprintf("%s: at most %s", l.Metric.Label, format(l.AtMost)),
			fmt.Sprintf("%s (%s–%s)", format(s.Median), format(s.Low), format(s.High)), atMost(s, l.AtMost))
	}
	return all
}
