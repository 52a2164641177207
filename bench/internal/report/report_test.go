package report

import (
	"encoding/xml"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/eddy/eddy/bench/internal/stats"
)

var (
	speed = Metric{Key: "v", Label: "rate", Unit: Rate, Higher: true}
	delay = Metric{Key: "v", Label: "delay", Unit: Time}
	count = Metric{Key: "v", Label: "allocations", Unit: Count}
)

func row(subject string, rounds ...float64) Row {
	r := Row{Subject: subject}
	for _, v := range rounds {
		r.Samples = append(r.Samples, stats.Sample{"v": v})
	}
	return r
}

func table(m Metric, rows ...Row) Table {
	return Table{Name: "work", Title: "Some work", Reference: "peer", Metrics: []Metric{m}, Rows: rows}
}

func TestValuesHaveThreeDigitsAndAUnit(t *testing.T) {
	assert.Equal(t, "12.3M/s", Rate.Format(12_345_678))
	assert.Equal(t, "1.00 µs", Time.Format(999.6))
	assert.Equal(t, "10.0 ns", Time.Format(9.999))
	assert.Equal(t, "-1.50 kB", Bytes.Format(-1500))
	assert.Equal(t, "4.1%", Fraction.Format(0.0412))
	assert.Equal(t, "0", Count.Format(0.004))
}

func TestVerdicts(t *testing.T) {
	skipped, failed := Row{Subject: "other", Skipped: "absent"}, row("eddy", 100)
	failed.Failed = "in its second round"
	for name, c := range map[string]struct {
		metric Metric
		peer   string
		bound  float64
		rows   []Row
		want   string
	}{
		"rate at the bound":   {speed, "peer", 4, []Row{row("eddy", 40), row("peer", 10)}, met},
		"by the median":       {speed, "peer", 4, []Row{row("eddy", 38, 39, 900), row("peer", 10)}, missed},
		"time within":         {delay, "peer", 1.5, []Row{row("eddy", 14), row("peer", 10)}, met},
		"time beyond":         {delay, "peer", 1.5, []Row{row("eddy", 16), row("peer", 10)}, missed},
		"peer's best variant": {speed, "peer", 1, []Row{row("eddy", 15), row("peer", 10), row("peer tuned", 20)}, missed},
		"eddy is no peer":     {speed, EveryPeer, 1, []Row{row("eddy", 15), row("eddy too", 20), row("peer", 10)}, met},
		"one peer skipped":    {speed, EveryPeer, 1, []Row{row("eddy", 15), row("peer", 10), skipped}, unproven},
		"behind the rest":     {speed, EveryPeer, 1, []Row{row("eddy", 5), row("peer", 10), skipped}, missed},
		"its peer skipped":    {speed, "other", 1, []Row{row("eddy", 15), skipped}, unproven},
		"eddy failed":         {speed, "peer", 1, []Row{failed, row("peer", 10)}, unproven},
		"stray allocations":   {count, "", 0, []Row{row("eddy", 0.004)}, met},
		"real allocations":    {count, "", 0, []Row{row("eddy", 0.02)}, missed},
	} {
		_, got := table(c.metric, c.rows...).judge(Target{Subject: "eddy", Metric: c.metric, Peer: c.peer, Bound: c.bound})
		assert.Equal(t, c.want, got, name)
	}
}

func TestFiguresHaveMediansSpreadAndRatios(t *testing.T) {
	got := Figures([]Table{
		table(speed, row("eddy", 180, 200, 220), row("peer", 50), row("not run"), Row{Subject: "other", Skipped: "no java"}),
		table(delay, row("not run")),
	})
	assert.Equal(t, `### work: Some work

| Subject | rate       | ÷ peer |
| ------- | ---------- | ------ |
| eddy    | 200/s ±10% | 4.00×  |
| peer    | 50.0/s     | 1.00×  |
| other   | skipped    | –      |

other skipped: no java

`, got)
}

func TestTenTimesTheWorkIsComparedWithTheUsual(t *testing.T) {
	large := table(speed, row("eddy", 30))
	large.Name, large.Tenth = "large", "work"
	assert.Contains(t, Figures([]Table{table(speed, row("eddy", 40)), large}), "0.750×")
}

func TestAServerThatWasNotKeptBusyIsNamed(t *testing.T) {
	echo := table(speed, row("eddy", 2), row("peer", 1))
	echo.Rows[0].Samples[0][ServerBusy.Key], echo.Rows[1].Samples[0][ServerBusy.Key] = 0.8, 0.99
	assert.Empty(t, echo.notes())
	echo.Saturates = true
	assert.Contains(t, echo.notes(), "process: eddy.")
}

func TestLossesNameTheBestPeer(t *testing.T) {
	work := table(delay, row("eddy a", 5), row("eddy b", 11, 15, 16), row("eddy c", 40), row("peer", 30), row("other", 9, 10, 12))
	assert.Contains(t, Losses([]Table{work}),
		"| work     | delay | other 10.0 ns | eddy b 15.0 ns (1.50×, rounds overlap); eddy c 40.0 ns (4.00×) |")
	assert.Empty(t, Losses([]Table{table(speed, row("eddy", 2), row("peer", 2)), table(speed, row("eddy", 1))}))
}

func TestALaterMetricIsALossOnlyIfRanked(t *testing.T) {
	work := table(speed, row("eddy", 2), row("peer", 1))
	work.Metrics = append(work.Metrics, delay)
	assert.Empty(t, Losses([]Table{work}))
	work.Metrics[1].Ranked = true
	assert.Contains(t, Losses([]Table{work}), "| delay |")
}

func TestChartDrawsBarsToScaleAndMarksLosses(t *testing.T) {
	type bar struct {
		Class string `xml:"class,attr"`
		Width string `xml:"width,attr"`
	}
	var svg struct {
		Bars  []bar    `xml:"rect"`
		Texts []string `xml:"text"`
	}
	work := table(speed, row("eddy a", 100), row("eddy b", 10), row("peer", 50), Row{Subject: "other", Skipped: "absent"})
	require.NoError(t, xml.Unmarshal([]byte(Chart([]Table{work}, "a <b> & c")), &svg))
	assert.Equal(t, []bar{{"eddy", "230.0"}, {"loses", "23.0"}, {"peer", "115.0"}}, svg.Bars[1:])
	assert.Subset(t, svg.Texts, []string{"Some work", "100/s", "skipped", "a <b> & c"})
}

func TestReplaceNeedsBothMarksInOrder(t *testing.T) {
	for _, page := range []string{"", Begin, End, End + Begin} {
		_, err := Replace(page, "figures")
		assert.ErrorContains(t, err, Begin, page)
	}
}
