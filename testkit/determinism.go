package testkit

import (
	"fmt"
	"strings"
)

// This file compares two runs that were given the same choices.

// sameSteps returns how many steps the two begin with alike, and whether those are all.
func sameSteps(a, b run) (same int, all bool) {
	x, y := a.sim.journal.marks, b.sim.journal.marks
	for same < min(len(x), len(y)) && x[same] == y[same] {
		same++
	}
	return same, same == max(len(x), len(y))
}

// differ says how they differ, or returns "".
func differ(a, b run) string {
	switch same, all := sameSteps(a, b); {
	case a.failed != b.failed:
		return "failed once and passed once"
	case !all:
		return fmt.Sprintf("gave two runs that part at step %d", same+1)
	case !a.script().Equal(b.script()):
		return "was asked for other choices the second time"
	}
	return ""
}

func (x *search) unrepeatable(a, b run) *Failure {
	var log strings.Builder
	fmt.Fprintf(&log, "testkit: the body is not deterministic: the same tape %s.\n", differ(a, b))
	log.WriteString("Look for state kept from run to run, the order of a map, package time or rand, " +
		"a go statement, an executor that is not the Sim's, or TLS without cryptotest.SetGlobalRandom.\n")
	shown := b
	if a.failed {
		shown = a
	}
	log.WriteString(shown.log.String())

	// Only a detailed run knows its lines, but two more runs need not part where these did.
	script := a.script()
	first, second := x.replay(script, true), x.replay(script, true)
	f := x.failure(first, script, "")
	at, alike := sameSteps(a, b)
	if again, alikeAgain := sameSteps(first, second); !alikeAgain && (alike || again == at) {
		a, b, at, alike = first, second, again, false
	}
	if !alike {
		fmt.Fprintf(&log, "\nOne run, up to where they part:\n%s\nThe other:\n%s", a.around(at+1), b.around(at+1))
		f.parted = true
	}
	f.Log, f.Unrepeatable = log.String(), true
	return f
}

// around returns a step, and the few before it.
func (r run) around(step int) string {
	const before = 3
	var shown Trace
	trace, marks := r.sim.Trace(), r.sim.journal.marks
	for n := max(step-before, 1); n <= min(step, len(marks)); n++ {
		e, known := trace.step(n)
		if !known {
			e = Event{Step: n, At: marks[n-1].at, Track: marks[n-1].track, What: "a step"}
		}
		shown = append(shown, e)
	}
	if step > len(marks) {
		return shown.String() + "and there it ends\n"
	}
	return shown.String()
}
