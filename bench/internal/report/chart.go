package report

import (
	"fmt"
	"html"
	"strings"
)

// The chart's measures, in pixels.
const (
	margin     = 20
	panelWidth = 470
	labelWidth = 150
	barWidth   = 230
	rowHeight  = 20
	headHeight = 42
	panelGap   = 24
)

const chartStyle = `text{font:12px Helvetica,Arial,sans-serif;fill:#24292f}` +
	`.title{font-size:14px;font-weight:bold}.note{fill:#57606a}.name{text-anchor:end}` +
	`.eddy{fill:#1f6feb}.loses{fill:#e8820c}.peer{fill:#b6bec7}.range{stroke:#24292f;fill:none}`

const legend = "Bars are medians, and lines run from the lowest round to the highest. " +
	"Blue: eddy. Orange: eddy, where a peer did better. Gray: peers."

// Chart returns an SVG image with a panel of bars, two to a line, for each table that was run.
func Chart(tables []Table, captions ...string) string {
	var body strings.Builder
	top, bottom, column := margin, margin, 0
	for _, t := range tables {
		if len(t.shown()) == 0 {
			continue
		}
		bottom = max(bottom, t.panel(&body, margin+column*panelWidth, top)+panelGap)
		if column = 1 - column; column == 0 {
			top = bottom
		}
	}
	for _, line := range append([]string{legend}, captions...) {
		text(&body, "note", margin, bottom, line)
		bottom += rowHeight
	}
	return fmt.Sprintf(`<svg xmlns="http://www.w3.org/2000/svg" width="%d" height="%d" viewBox="0 0 %[1]d %[2]d">
<title>eddy beside its peers</title>
<style>%s</style>
<rect width="100%%" height="100%%" fill="#fff"/>
%s</svg>
`, 2*(margin+panelWidth), bottom, chartStyle, body.String())
}

// panel draws the first metric with its top left corner at x and y, and returns where it ends.
func (t Table) panel(b *strings.Builder, x, y int) (bottom int) {
	m, better := t.Metrics[0], "lower"
	if m.Higher {
		better = "higher"
	}
	text(b, "title", x, y+14, t.Title)
	text(b, "note", x, y+31, fmt.Sprintf("%s, %s is better", m.Label, better))

	var longest float64
	for _, r := range t.Rows {
		s, _ := r.summary(m)
		longest = max(longest, s.Max)
	}
	left := x + labelWidth
	length := func(v float64) float64 {
		if v <= 0 {
			return 0
		}
		return v / longest * barWidth
	}
	y += headHeight
	for _, r := range t.shown() {
		text(b, "name", left-8, y+12, r.Subject)
		if s, ok := r.summary(m); ok {
			class := "peer"
			if t.loses(r, m) {
				class = "loses"
			} else if IsEddy(r.Subject) {
				class = "eddy"
			}
			fmt.Fprintf(b, `<rect class="%s" x="%d" y="%d" width="%.1f" height="15"/>`+"\n",
				class, left, y, max(length(s.Median), 1))
			fmt.Fprintf(b, `<path class="range" d="M%.1f %d.5H%.1f"/>`+"\n",
				float64(left)+length(s.Min), y+7, float64(left)+length(s.Max))
			text(b, "value", left+int(length(s.Max))+7, y+12, m.Unit.Format(s.Median))
		} else {
			status, _ := r.trouble()
			text(b, "note", left, y+12, status)
		}
		y += rowHeight
	}
	return y
}

func text(b *strings.Builder, class string, x, y int, s string) {
	fmt.Fprintf(b, `<text class="%s" x="%d" y="%d">%s</text>`+"\n", class, x, y, html.EscapeString(s))
}
