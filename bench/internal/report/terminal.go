package report

import (
	"fmt"
	"strconv"
	"strings"
)

// Figures returns the medians and the ratios of every table that was run, in Markdown that lines up in a terminal.
func Figures(tables []*Table) string {
	var b strings.Builder
	for _, t := range tables {
		if len(t.Rows) > 0 {
			fmt.Fprintf(&b, "### %s: %s\n\n%s%s%s", t.Name, t.Title, t.medians(), t.ratios(), t.troubles())
		}
	}
	return b.String() + footnote(b.String())
}

func (t *Table) medians() string {
	head := []string{"Subject"}
	for _, m := range t.Metrics {
		head = append(head, m.Label)
	}
	cells := [][]string{head}
	for _, r := range t.Rows {
		line := []string{r.Subject}
		for _, m := range t.Metrics {
			cell := absent
			if s, ok := m.summary(t.samples(r.Subject)); ok {
				cell = m.Unit.Format(s.Median)
			}
			line = append(line, cell)
		}
		cells = append(cells, line)
	}
	return grid(cells)
}

func (t *Table) ratios() string {
	cells := [][]string{{"Subject", "Against", "By", "Times better", "Rounds"}}
	for _, c := range t.Comparisons {
		if o, ok := t.outcome(c); ok {
			cells = append(cells, []string{c.Subject, c.Peer, c.Metric.Label, formatRatio(o.ratio), strconv.Itoa(o.ratio.Rounds)})
		}
	}
	return grid(cells)
}

func (t *Table) troubles() string {
	var b strings.Builder
	for _, r := range t.Rows {
		status, why := "failed", r.Failed
		if why == "" {
			status, why = "skipped", r.Skipped
		}
		if why != "" {
			line, _, _ := strings.Cut(why, "\n")
			fmt.Fprintf(&b, "%s %s: %s\n\n", r.Subject, status, line)
		}
	}
	return b.String()
}

// Verdicts returns a table of the targets of the subjects that were tried, or nothing if they have none.
func Verdicts(tables []*Table) string {
	cells := [][]string{{"Scenario", "Subject", "Target", "Measured", "Verdict"}}
	for _, t := range tables {
		for _, j := range t.judge() {
			cells = append(cells, []string{t.Name, j.subject, j.target, j.measured, string(j.verdict)})
		}
	}
	if len(cells) == 1 {
		return ""
	}
	return "### Targets\n\n" + grid(cells)
}
