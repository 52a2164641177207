package testkit

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"
)

// progressEvery is how often a search says that it is still going, in real time.
const progressEvery = 5 * time.Second

// A tally is what a search has covered, so that one which explores nothing is noticed.
type tally struct {
	runs      int
	schedules map[uint64]struct{}
	faults    map[string]int
	toldAt    time.Time
}

func newTally() *tally {
	return &tally{schedules: map[uint64]struct{}{}, faults: map[string]int{}, toldAt: time.Now()}
}

func (y *tally) add(t testing.TB, s *Sim, of int) {
	y.runs++
	y.schedules[s.journal.digest] = struct{}{}
	for kind, n := range s.journal.faults {
		y.faults[kind] += n
	}
	if testing.Testing() && testing.Verbose() && time.Since(y.toldAt) >= progressEvery {
		t.Helper()
		t.Logf("testkit: %d of %d runs so far, with %d different schedules", y.runs, of, len(y.schedules))
		y.toldAt = time.Now()
	}
}

func (y *tally) conclude(t testing.TB) {
	t.Helper()
	var faults []string
	for _, kind := range slices.Sorted(maps.Keys(y.faults)) {
		faults = append(faults, fmt.Sprintf("%s %d", kind, y.faults[kind]))
	}
	text := fmt.Sprintf("testkit: runs %d, different schedules %d, faults: %s", y.runs, len(y.schedules), cmp.Or(strings.Join(faults, ", "), "none"))
	if y.runs > 1 && len(y.schedules) == 1 {
		text += "; every run took the same steps"
	}
	t.Log(text)
}
