package testkit

import (
	"fmt"
	"slices"
	"strings"
	"text/tabwriter"
)

// A Failure is a run that failed, made as simple as it could be.
type Failure struct {
	// Run is the number of the run that found it, from 1.
	Run int

	// Log is what the run logged, its errors included.
	Log string

	// Trace has the steps up to the first error.
	Trace Trace

	// Tape has the run's choices, for [Config.Tape] or EDDY_TAPE. It is empty, and Run is zero, if [Sim.Sometimes] has failed the search.
	Tape string

	// Unrepeatable is set if the same choices did not give the same run twice, whether or not either failed. Then the
	// tape is not shrunk, and may not replay.
	Unrepeatable bool

	story  Trace // the faults and the notes, up to the first error
	step   int   // in which the first error came, or zero if the test itself found that between steps
	parted bool  // Log shows where two runs part
}

// String returns the faults and notes, the steps that led to the error, and the log.
func (f *Failure) String() string {
	if f.parted {
		return f.Log
	}
	return explain(f.story, f.Trace, f.step) + f.Log
}

const (
	maxWhole = 100  // steps of a run that a report shows one by one
	maxRows  = 40   // of steps that it shows of a longer run
	maxNotes = 200  // in a report; every fault is shown
	lookBack = 5000 // steps, when there is no failing one to start from
)

// explain returns the parts of a report, each followed by an empty line.
func explain(story, trace Trace, failing int) string {
	var b strings.Builder
	if len(story) > 0 {
		fmt.Fprintf(&b, "Faults and notes:\n%s\n", tell(story))
	}
	causes := trace.causesOf(failing)
	if len(causes) > 0 {
		fmt.Fprintf(&b, "The steps that led to the failing one, each the cause of the next:\n%s\n", causes.folded())
	}
	switch {
	case len(causes) == len(trace) && len(trace) <= maxRows/2: // All have been shown.
	case len(trace) <= maxWhole:
		fmt.Fprintf(&b, "The last steps:\n%s\n", trace)
	case len(causes) == 0:
		fmt.Fprintf(&b, "The last steps:\n%s\n", trace.last(lookBack).folded())
	}
	return b.String()
}

// tell leaves out the earlier notes of a very long story, and folds a line that comes again at once.
func tell(story Trace) string {
	var rows Trace
	var repeats []int
	notes := 0
	for _, e := range story {
		if last := len(rows) - 1; last >= 0 && rows[last].Track == e.Track && rows[last].label() == e.label() {
			repeats[last]++
			continue
		}
		if rows, repeats = append(rows, e), append(repeats, 1); e.Track != faultTrack {
			notes++
		}
	}
	var b strings.Builder
	if notes > maxNotes {
		fmt.Fprintf(&b, "(%d earlier notes are left out)\n", notes-maxNotes)
	}
	w := tabwriter.NewWriter(&b, 0, 0, 2, ' ', 0)
	for i, e := range rows {
		if e.Track != faultTrack {
			if notes--; notes >= maxNotes {
				continue
			}
		}
		text := strings.Join(strings.Fields(e.What), " ") // a note must not pass for another row
		if repeats[i] > 1 {
			text += fmt.Sprintf(" (%d times)", repeats[i])
		}
		fmt.Fprintf(w, "%v\t%s\t%s\n", e.At, e.Track, text)
	}
	_ = w.Flush() // a Builder never fails
	return b.String()
}

// step finds a step by its number.
func (t Trace) step(n int) (Event, bool) {
	if len(t) == 0 || n < t[0].Step || n-t[0].Step >= len(t) {
		return Event{}, false
	}
	return t[n-t[0].Step], true
}

// causesOf returns a step and those that it goes back to, the first first.
func (t Trace) causesOf(step int) (chain Trace) {
	for e, ok := t.step(step); ok; e, ok = t.step(min(e.Cause, e.Step-1)) {
		chain = append(chain, e)
	}
	slices.Reverse(chain)
	return chain
}

// folded is String, except that of steps that are alike a long trace shows only the last, and how many there were.
func (t Trace) folded() string {
	if len(t) <= maxRows/2 {
		return t.String()
	}
	type kind struct{ track, what, site string }
	kindOf := func(e Event) kind {
		what, _, _ := strings.Cut(e.What, ", ") // without a number of bytes
		return kind{e.Track, what, e.Site}
	}
	counts := map[kind]int{}
	var rows Trace
	for _, e := range slices.Backward(t) {
		if counts[kindOf(e)]++; counts[kindOf(e)] == 1 {
			rows = append(rows, e)
		}
	}
	slices.Reverse(rows)
	for i, e := range rows {
		if n := counts[kindOf(e)]; n > 1 {
			rows[i].What, rows[i].Site = fmt.Sprintf("%s (the last of %d)", e.label(), n), ""
		}
	}
	return rows.last(maxRows).String()
}
