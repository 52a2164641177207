package testkit

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"text/tabwriter"
	"time"
)

// An Event is one step of a simulation.
type Event struct {
	// Step is its number, from 1.
	Step int

	// At is the virtual time since the start.
	At time.Duration

	// Track is the name of the executor, or "network" or "clock".
	Track string

	// What is "task", "listener", "timer", "channel", "routine" or "function", or says what the network or the clock did.
	What string

	// Site is the file and line that submitted the task, completed the future, made the timer or channel, or waited.
	Site string

	// Cause is the step in which that happened, or which brought the input or woke the routine. It is zero if there is
	// none.
	Cause int
}

// A Trace is the steps of a run, in order.
type Trace []Event

// String returns a table with a line for each step.
func (t Trace) String() string {
	var b strings.Builder
	w := tabwriter.NewWriter(&b, 0, 0, 2, ' ', 0)
	fmt.Fprintln(w, "step\ttime\texecutor\twhat")
	for _, e := range t {
		fmt.Fprintf(w, "%d\t%v\t%s\t%s\n", e.Step, e.At, e.Track, e.label())
	}
	_ = w.Flush() // a Builder never fails
	return b.String()
}

func (e Event) label() string {
	if e.Site == "" {
		return e.What
	}
	return e.What + " from " + e.Site
}

func (t Trace) last(n int) Trace { return t[max(len(t)-n, 0):] }

// busiest says what has been keeping the simulation busy.
func (t Trace) busiest() string {
	t = t.last(1000)
	counts := map[string]int{}
	for _, e := range t {
		counts[e.Track+": "+e.label()]++
	}
	if len(counts) == 0 {
		return ""
	}
	labels := slices.SortedFunc(maps.Keys(counts), func(a, b string) int {
		return cmp.Or(counts[b]-counts[a], strings.Compare(a, b))
	})
	var b strings.Builder
	fmt.Fprintf(&b, "\nstill running, in the last %d steps:", len(t))
	for _, label := range labels[:min(len(labels), 5)] {
		fmt.Fprintf(&b, "\n\t%d × %s", counts[label], label)
	}
	return b.String()
}

// A chromeEvent is an entry in the Trace Event Format. Times are in microseconds.
type chromeEvent struct {
	Name     string            `json:"name"`
	Category string            `json:"cat,omitempty"`
	Phase    string            `json:"ph"`
	Time     int64             `json:"ts"`
	Duration int64             `json:"dur,omitempty"`
	Process  int               `json:"pid"`
	Thread   int               `json:"tid"`
	ID       int               `json:"id,omitempty"`
	Binding  string            `json:"bp,omitempty"`
	Args     map[string]string `json:"args,omitempty"`
}

// WriteChrome writes the trace as Chrome trace JSON, for Perfetto: a track for each executor, and an arrow from each
// step to those it caused. A step takes no virtual time, so it is drawn 10 µs wide, after the one before it.
func (t Trace) WriteChrome(w io.Writer) error {
	const width = 10
	events := []chromeEvent{}
	tracks, drawn := map[string]int{}, map[int]chromeEvent{}
	free := int64(0)
	for _, e := range t {
		if tracks[e.Track] == 0 {
			tracks[e.Track] = len(tracks) + 1
			events = append(events, chromeEvent{
				Name: "thread_name", Phase: "M", Process: 1, Thread: tracks[e.Track], Args: map[string]string{"name": e.Track},
			})
		}
		slice := chromeEvent{
			Name: e.label(), Phase: "X", Time: max(e.At.Microseconds(), free), Duration: width, Process: 1, Thread: tracks[e.Track],
			Args: map[string]string{"step": fmt.Sprint(e.Step), "virtual time": e.At.String()},
		}
		events, drawn[e.Step], free = append(events, slice), slice, slice.Time+width
		if cause, ok := drawn[e.Cause]; ok {
			events = append(events, cause.arrow("s", e.Step), slice.arrow("f", e.Step))
		}
	}
	return json.NewEncoder(w).Encode(map[string][]chromeEvent{"traceEvents": events})
}

// arrow returns one end of a flow, bound to the slice that encloses it.
func (e chromeEvent) arrow(phase string, id int) chromeEvent {
	return chromeEvent{
		Name: "causes", Category: "cause", Phase: phase, Time: e.Time + 1, Process: 1, Thread: e.Thread, ID: id, Binding: "e",
	}
}
