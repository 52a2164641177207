package report

import (
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"
)

// The lines between which [Replace] writes.
const (
	Begin = "<!-- bench:begin -->"
	End   = "<!-- bench:end -->"
)

// Replace returns page with body in place of what is between its marks.
func Replace(page, body string) (string, error) {
	before, rest, _ := strings.Cut(page, Begin)
	_, after, ok := strings.Cut(rest, End)
	if !ok {
		return "", fmt.Errorf("no block from %s to %s", Begin, End)
	}
	return before + Begin + "\n\n" + strings.TrimSpace(body) + "\n\n" + End + after, nil
}

// Targets returns a Markdown table of the verdicts on the subjects that were run, or nothing if they have no targets.
func Targets(tables []Table) string {
	cells := [][]string{{"Scenario", "Subject", "Target", "Measured", "Verdict"}}
	for _, t := range tables {
		for _, g := range t.Targets {
			if t.row(g.Subject).shown() {
				measured, verdict := t.judge(g)
				cells = append(cells, []string{t.Name, g.Subject, g.String(), measured, verdict})
			}
		}
	}
	if len(cells) == 1 {
		return ""
	}
	return "### Targets\n\n" + grid(cells) + "\n"
}

// Figures returns every table that has something to show, in Markdown that also lines up in a terminal.
func Figures(tables []Table) string {
	var b strings.Builder
	for _, t := range tables {
		if len(t.shown()) == 0 {
			continue
		}
		var tenth Table
		if i := slices.IndexFunc(tables, func(o Table) bool { return o.Name == t.Tenth }); i >= 0 {
			tenth = tables[i]
		}
		fmt.Fprintf(&b, "### %s: %s\n\n%s\n%s", t.Name, t.Title, grid(t.cells(tenth)), t.notes())
	}
	return b.String()
}

func (t Table) cells(tenth Table) [][]string {
	first := t.Metrics[0]
	head := []string{"Subject", first.Label, "÷ " + t.Reference}
	if t.Tenth != "" {
		head = append(head, "÷ own "+t.Tenth)
	}
	for _, m := range t.Metrics[1:] {
		head = append(head, m.Label)
	}
	cells := [][]string{head}
	for _, r := range t.shown() {
		line := []string{r.Subject, r.cell(first), r.over(t.row(t.Reference), first)}
		if status, _ := r.trouble(); status != "" {
			line[1] = status
		}
		if t.Tenth != "" {
			line = append(line, r.over(tenth.row(r.Subject), first))
		}
		for _, m := range t.Metrics[1:] {
			line = append(line, r.cell(m))
		}
		cells = append(cells, line)
	}
	return cells
}

func (r Row) trouble() (status, why string) {
	switch {
	case r.Failed != "":
		return "failed", r.Failed
	case r.Skipped != "":
		return "skipped", r.Skipped
	default:
		return "", ""
	}
}

func (r Row) cell(m Metric) string {
	s, ok := r.summary(m)
	switch {
	case !ok:
		return "–"
	case len(r.Samples) == 1 || m.Unit == Count:
		return m.Unit.Format(s.Median)
	default:
		return fmt.Sprintf("%s ±%.0f%%", m.Unit.Format(s.Median), 100*s.Spread())
	}
}

func (r Row) over(other Row, m Metric) string {
	own, ok := r.summary(m)
	if !ok {
		return "–"
	}
	divisor, _ := other.summary(m)
	return ratio(own.Median, divisor.Median)
}

func (t Table) notes() string {
	var notes string
	var bound []string
	for _, r := range t.Rows {
		if status, why := r.trouble(); status != "" {
			line, _, _ := strings.Cut(why, "\n")
			notes += fmt.Sprintf("%s %s: %s\n\n", r.Subject, status, line)
		}
		if t.loadBound(r) {
			bound = append(bound, r.Subject)
		}
	}
	if len(bound) > 0 {
		notes += fmt.Sprintf("Under %.0f%% busy, and so held back by the load or by another process: %s.\n\n",
			100*saturated, strings.Join(bound, ", "))
	}
	return notes
}

// grid lays out cells, whose first line is the heading.
func grid(cells [][]string) string {
	widths := make([]int, len(cells[0]))
	for _, line := range cells {
		for i, cell := range line {
			widths[i] = max(widths[i], utf8.RuneCountInString(cell))
		}
	}
	rule := make([]string, len(widths))
	for i, width := range widths {
		rule[i] = strings.Repeat("-", width)
	}
	var b strings.Builder
	for _, line := range slices.Concat(cells[:1], [][]string{rule}, cells[1:]) {
		for i, cell := range line {
			fmt.Fprintf(&b, "| %-*s ", widths[i], cell)
		}
		b.WriteString("|\n")
	}
	return b.String()
}
