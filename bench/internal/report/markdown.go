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

// grid lays out cells, whose first line is the heading, and ends the paragraph. A heading alone gives nothing.
func grid(cells [][]string) string {
	if len(cells) == 1 {
		return ""
	}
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
	return b.String() + "\n"
}
