package report

import (
	"fmt"
	"html"
	"math"
	"strings"

	"github.com/eddy/eddy/bench/internal/stats"
)

// The chart's measures, in pixels.
const (
	chartWidth = 1000
	margin     = 16
	peerLeft   = 400
	plotLeft   = 530
	plotWidth  = 440
	plotTop    = 66
	rowHeight  = 20
)

// The colors are attributes, since not every viewer applies a style sheet.
const (
	ink    = "#24292f"
	faint  = "#57606a"
	better = "#1f6feb"
	worse  = "#d9730d"
	level  = "#6e7781"
)

// An axis is a scale of ratios, from one power of two to another.
type axis struct{ low, high int }

func axisFor(lines []line) axis {
	a := axis{-1, 1}
	for _, l := range lines {
		for _, o := range l.columns {
			if o.ratio.Rounds > 0 {
				a.low = min(a.low, int(math.Floor(math.Log2(o.ratio.Low))))
				a.high = max(a.high, int(math.Ceil(math.Log2(o.ratio.High))))
			}
		}
	}
	return a
}

func (a axis) x(ratio float64) float64 {
	return plotLeft + plotWidth*(math.Log2(ratio)-float64(a.low))/float64(a.high-a.low)
}

// A canvas collects the elements of an image.
type canvas struct{ strings.Builder }

// Chart returns an SVG image of the ratios of [Summary] and their intervals, on a logarithmic scale.
func Chart(tables []*Table, captions ...string) string {
	var c canvas
	lines := published(tables)
	a, bottom := axisFor(lines), float64(plotTop+len(lines)*rowHeight)
	for i, l := range lines {
		y := float64(plotTop + i*rowHeight)
		if i%2 == 0 {
			fmt.Fprintf(&c, `<rect y="%g" width="%d" height="%d" fill="#f3f5f8"/>`+"\n", y, chartWidth, rowHeight)
		}
		c.text(margin, y+14, "start", ink, l.work)
		c.text(peerLeft, y+14, "start", faint, l.peer)
	}
	c.scale(a, bottom)
	for i, l := range lines {
		for column, o := range l.columns {
			if r := o.ratio; r.Rounds > 0 {
				y := float64(plotTop + i*rowHeight + 6 + 8*column)
				c.stroke(a.x(r.Low), y, a.x(r.High), y, color(r))
				c.mark(a.x(r.Median), y, column, color(r))
			}
		}
	}
	for column, name := range columns {
		x := float64(margin + 4 + 150*column)
		c.mark(x, 22, column, ink)
		c.text(x+10, 26, "start", ink, name)
	}
	const legend = "Marks are median ratios, and lines their intervals. Blue: eddy is better. Orange: the peer is. Gray: the interval includes 1."
	for _, caption := range append([]string{legend}, captions...) {
		bottom += rowHeight
		c.text(margin, bottom, "start", faint, caption)
	}
	return fmt.Sprintf(`<svg xmlns="http://www.w3.org/2000/svg" width="%d" height="%g" viewBox="0 0 %[1]d %[2]g" font-family="Helvetica,Arial,sans-serif" font-size="12">
<title>eddy beside its peers</title>
<rect width="%[1]d" height="%[2]g" fill="#fff"/>
%s</svg>
`, chartWidth, bottom+margin, c.String())
}

func color(ratio stats.Summary) string {
	switch {
	case ratio.Low > 1:
		return better
	case ratio.High < 1:
		return worse
	default:
		return level
	}
}

// scale draws a rule at each power of two, and labels as many as have room.
func (c *canvas) scale(a axis, bottom float64) {
	every := 1 + (a.high-a.low)/13
	for power := a.low; power <= a.high; power++ {
		ratio := math.Ldexp(1, power)
		x, label, rule := a.x(ratio), fmt.Sprintf("%g×", ratio), "#d8dee4"
		if power < 0 {
			label = fmt.Sprintf("1/%g", 1/ratio)
		} else if power == 0 {
			rule = ink
		}
		c.stroke(x, plotTop, x, bottom, rule)
		if power%every == 0 {
			c.text(x, plotTop-8, "middle", faint, label)
		}
	}
	c.text(a.x(1)-8, 26, "end", worse, "the peer is better")
	c.text(a.x(1)+8, 26, "start", better, "eddy is better")
	c.text(margin, plotTop-8, "start", faint, "Work")
	c.text(peerLeft, plotTop-8, "start", faint, "Peer")
}

// mark draws a ring for the first column, and a disk for the second.
func (c *canvas) mark(x, y float64, column int, color string) {
	fill := [2]string{"#fff", color}[column]
	fmt.Fprintf(c, `<circle cx="%.1f" cy="%g" r="3" fill="%s" stroke="%s" stroke-width="1.5"/>`+"\n", x, y, fill, color)
}

func (c *canvas) stroke(x1, y1, x2, y2 float64, color string) {
	fmt.Fprintf(c, `<line x1="%.1f" y1="%g" x2="%.1f" y2="%g" stroke="%s"/>`+"\n", x1, y1, x2, y2, color)
}

func (c *canvas) text(x, y float64, anchor, color, s string) {
	fmt.Fprintf(c, `<text x="%.1f" y="%g" text-anchor="%s" fill="%s">%s</text>`+"\n", x, y, anchor, color, html.EscapeString(s))
}
