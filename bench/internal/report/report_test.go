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

// table has eddy's figure and the peer's for each round, and a published comparison of them.
func table(m Metric, rounds ...[2]float64) *Table {
	t := &Table{Name: "work", Title: "Some work", Metrics: []Metric{m}}
	t.Comparisons = []Comparison{{Pair: Pair{"eddy", "peer"}, Metric: m, Work: "Some work"}}
	own, peer := t.Row("eddy"), t.Row("peer")
	for _, r := range rounds {
		own.Samples, peer.Samples = append(own.Samples, stats.Sample{"v": r[0]}), append(peer.Samples, stats.Sample{"v": r[1]})
		t.PairLatest("peer", "eddy")
	}
	return t
}

// against returns rounds in which the peer's figure is 1.
func against(own ...float64) (rounds [][2]float64) {
	for _, v := range own {
		rounds = append(rounds, [2]float64{v, 1})
	}
	return rounds
}

func TestValuesHaveThreeDigitsAndAUnit(t *testing.T) {
	assert.Equal(t, "12.3M/s", Rate.Format(12_345_678))
	assert.Equal(t, "1.00 µs", Time.Format(999.6))
	assert.Equal(t, "10.0 ns", Time.Format(9.999))
	assert.Equal(t, "-1.50 kB", Bytes.Format(-1500))
	assert.Equal(t, "4.1%", Fraction.Format(0.0412))
	assert.Equal(t, "0", Count.Format(0.004))
}

func TestRatiosAreTakenWithinARoundAndAboveOneIfEddyIsBetter(t *testing.T) {
	rounds := [][2]float64{{2, 1}, {10, 20}, {60, 30}, {0, 5}} // The medians alone would give a half.
	for m, want := range map[Metric]float64{speed: 2, delay: 0.5} {
		work := table(m, rounds...)
		got, ok := work.outcome(work.Comparisons[0])
		require.True(t, ok)
		assert.InDelta(t, want, got.ratio.Median, 0, m.Label)
		assert.Equal(t, 3, got.ratio.Rounds)
	}
}

func TestAVerdictNeedsTheWholeInterval(t *testing.T) {
	for name, c := range map[string]struct {
		ratios        []float64
		median, floor verdict
	}{
		"at the target":  {[]float64{2, 2, 3, 3, 3, 3}, verdictMet, verdictMet},
		"across it":      {[]float64{1.9, 3, 3, 3, 3, 3}, verdictUndecided, verdictMet},
		"up to it":       {[]float64{1, 1, 1, 1, 1, 2}, verdictUndecided, verdictMet},
		"under it":       {[]float64{1, 1, 1, 1, 1, 1.9}, verdictMissed, verdictMet},
		"one bad round":  {[]float64{0.1, 3, 3, 3, 3, 3, 3, 3, 3}, verdictMet, verdictMissed},
		"few rounds":     {[]float64{3, 3, 3, 3, 3}, verdictFewRounds, verdictFewRounds},
		"few, one under": {[]float64{0.1}, verdictFewRounds, verdictMissed},
		"no rounds":      {nil, verdictUnmeasured, verdictUnmeasured},
	} {
		work := table(speed, against(c.ratios...)...)
		work.Comparisons[0].AtLeast, work.Comparisons[0].NoRoundUnder = 2, 0.4
		got := work.judge()
		require.Len(t, got, 2)
		assert.Equal(t, []verdict{c.median, c.floor}, []verdict{got[0].verdict, got[1].verdict}, name)
	}
}

func TestALimitOverlooksStrayAllocations(t *testing.T) {
	for want, allocations := range map[verdict][]float64{
		verdictMet:       {0, 0, 0, 0, 0.004, 0.004},
		verdictUndecided: {0, 0, 0, 0, 1, 1},
		verdictMissed:    {0.02, 1, 1, 1, 1, 1},
	} {
		work := table(count, against(allocations...)...)
		work.Limits = []Limit{{Subject: "eddy", Metric: count}}
		assert.Equal(t, want, work.judge()[0].verdict)
	}
}

func TestASubjectThatFailedHasNoFigures(t *testing.T) {
	work := table(speed, against(3, 3, 3, 3, 3, 3)...)
	work.Comparisons[0].AtLeast, work.Row("eddy").Failed = 2, "a wrong reply"
	tables := []*Table{work}
	assert.Contains(t, Verdicts(tables), verdictUnmeasured)
	assert.Contains(t, Figures(tables), "eddy failed: a wrong reply")
	assert.NotContains(t, Figures(tables), "3.00")
	assert.Empty(t, Summary(tables))
}

func TestFiguresHaveMediansAndRatios(t *testing.T) {
	assert.Equal(t, `### work: Some work

| Subject | rate   |
| ------- | ------ |
| eddy    | 4.00/s |
| peer    | 1.00/s |

| Subject | Against | By   | Times better       | Rounds |
| ------- | ------- | ---- | ------------------ | ------ |
| eddy    | peer    | rate | 4.00× (3.00–5.00)* | 3      |

An asterisk marks the range of fewer than 6 rounds, which is not a 95% interval.

`, Figures([]*Table{table(speed, against(3, 4, 5)...), {Name: "not run"}}))
}

// winAndLoss has a comparison in each column of one line, and one that is not published.
func winAndLoss() []*Table {
	win, loss := table(speed, against(2, 2, 2, 2, 2, 2)...), table(speed, against(0.5, 0.5, 0.5, 0.5, 0.5, 0.5)...)
	hidden := table(speed, against(9)...)
	loss.Comparisons[0].Column, hidden.Comparisons[0].Work = 1, ""
	return []*Table{win, loss, hidden}
}

func TestSummaryHasALineForEachWorkAndPeer(t *testing.T) {
	assert.Equal(t, `| Work      | Peer | The peer's | Executor, or epoll | Times better      | Loop, or io_uring | Times better      |
| --------- | ---- | ---------- | ------------------ | ----------------- | ----------------- | ----------------- |
| Some work | peer | 1.00/s     | 2.00/s             | 2.00× (2.00–2.00) | 0.500/s           | 0.50× (0.50–0.50) |

`, Summary(winAndLoss()))
}

func TestHeadlineHasOnlyItsLinesWithWinsAndLosses(t *testing.T) {
	tables := winAndLoss()
	assert.Empty(t, Headline(tables))
	tables[0].Comparisons[0].Headline, tables[2].Comparisons[0].Work = true, "Other work"
	assert.Equal(t, `| Work      | Peer | Executor, or epoll | Loop, or io_uring |
| --------- | ---- | ------------------ | ----------------- |
| Some work | peer | 2.00× (2.00/s)     | 0.50× (0.500/s)   |

`, Headline(tables))
}

func TestChartPutsTwiceAndHalfAsFarFromOne(t *testing.T) {
	type mark struct {
		X     float64 `xml:"cx,attr"`
		Color string  `xml:"stroke,attr"`
	}
	var svg struct {
		Marks []mark   `xml:"circle"`
		Texts []string `xml:"text"`
	}
	require.NoError(t, xml.Unmarshal([]byte(Chart(winAndLoss(), "a <b> & c")), &svg))
	require.Len(t, svg.Marks, 2+len(columns))
	assert.Equal(t, []mark{{plotLeft + plotWidth, better}, {plotLeft, worse}}, svg.Marks[:2])
	assert.Subset(t, svg.Texts, []string{"Some work", "1/2", "1×", "2×", "a <b> & c"})
}

func TestReplaceNeedsBothMarksInOrder(t *testing.T) {
	for _, page := range []string{"", Begin, End, End + Begin} {
		_, err := Replace(page, "figures")
		assert.ErrorContains(t, err, Begin, page)
	}
}
