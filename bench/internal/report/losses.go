package report

import (
	"fmt"
	"slices"
	"strings"
)

// loses reports whether r is eddy, and some peer has a better median.
func (t Table) loses(r Row, m Metric) bool {
	own, ok := r.summary(m)
	peer, best, _ := t.bestPeer(m, EveryPeer)
	return IsEddy(r.Subject) && ok && peer != "" && !m.asGood(own.Median, best)
}

// Losses returns a Markdown table of where a peer did better than eddy, by a table's first metric or a ranked one.
// If there is no such place it returns nothing.
func Losses(tables []Table) string {
	cells := [][]string{{"Scenario", "By", "Best peer", "Behind it"}}
	for _, t := range tables {
		for i, m := range t.Metrics {
			losers := slices.DeleteFunc(t.shown(), func(r Row) bool { return !t.loses(r, m) })
			if len(losers) == 0 || i > 0 && !m.Ranked {
				continue
			}
			peer, _, _ := t.bestPeer(m, EveryPeer)
			best, _ := t.row(peer).summary(m)
			var behind []string
			for _, r := range losers {
				own, _ := r.summary(m)
				how := ratio(own.Median, best.Median)
				if own.Min <= best.Max && best.Min <= own.Max {
					how += ", rounds overlap"
				}
				behind = append(behind, fmt.Sprintf("%s %s (%s)", r.Subject, m.Unit.Format(own.Median), how))
			}
			cells = append(cells, []string{t.Name, m.Label, peer + " " + m.Unit.Format(best.Median), strings.Join(behind, "; ")})
		}
	}
	if len(cells) == 1 {
		return ""
	}
	return "### Where eddy loses\n\n" + grid(cells) + "\n"
}
