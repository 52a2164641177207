package report

import (
	"fmt"
	"slices"

	"github.com/eddy/eddy/bench/internal/stats"
)

// columns name the two forms of eddy that a line has side by side.
var columns = [2]string{"Executor, or epoll", "Loop, or io_uring"}

// A line is what the docs say of one work and one peer. A column that was not measured has no rounds.
type line struct {
	work, peer string
	unit       Unit
	headline   bool
	columns    [2]outcome
}

func published(tables []*Table) (lines []line) {
	for _, t := range tables {
		for _, c := range t.Comparisons {
			o, ok := t.outcome(c)
			if !ok || c.Work == "" {
				continue
			}
			i := slices.IndexFunc(lines, func(l line) bool { return l.work == c.Work && l.peer == c.Peer })
			if i < 0 {
				i, lines = len(lines), append(lines, line{work: c.Work, peer: c.Peer, unit: c.Metric.Unit})
			}
			lines[i].columns[c.Column] = o
			lines[i].headline = lines[i].headline || c.Headline
		}
	}
	return lines
}

// Summary returns the Markdown table for the docs, with a line for each published work and peer.
func Summary(tables []*Table) string {
	cells := [][]string{{"Work", "Peer", "The peer's", columns[0], "Times better", columns[1], "Times better"}}
	for _, l := range published(tables) {
		var own []string
		var peers []float64
		for _, o := range l.columns {
			if o.ratio.Rounds == 0 {
				own = append(own, "", "")
				continue
			}
			own, peers = append(own, l.unit.Format(o.own.Median), formatRatio(o.ratio)), append(peers, o.peer.Median)
		}
		peer, _ := stats.Summarize(peers)
		cells = append(cells, append([]string{l.work, l.peer, l.unit.Format(peer.Median)}, own...))
	}
	table := grid(cells)
	return table + footnote(table)
}

// Headline returns the Markdown table for the README: the headline lines of [Summary], with their medians only.
// It returns nothing if none of them was measured.
func Headline(tables []*Table) string {
	cells := [][]string{{"Work", "Peer", columns[0], columns[1]}}
	for _, l := range published(tables) {
		if !l.headline {
			continue
		}
		row := []string{l.work, l.peer, "", ""}
		for column, o := range l.columns {
			if o.ratio.Rounds > 0 {
				row[2+column] = fmt.Sprintf("%s× (%s)", ratioDigits(o.ratio.Median), l.unit.Format(o.own.Median))
			}
		}
		cells = append(cells, row)
	}
	return grid(cells)
}
