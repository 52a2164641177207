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
	strayed   int // of those took other steps under a veil
	schedules map[uint64]struct{}
	faults    map[string]int
	reached   map[string]bool // by the names given to Sometimes
	toldAt    time.Time
}

func newTally() *tally {
	return &tally{schedules: map[uint64]struct{}{}, faults: map[string]int{}, reached: map[string]bool{}, toldAt: time.Now()}
}

// Sometimes says that cond has to be true in at least one run of a search, or else the search fails with name. Use it
// so that a test which never reaches its interesting case is noticed. A callback may call it. A single run is not judged, be
// it of [New], of a tape or of [Fuzz].
func (s *Sim) Sometimes(name string, cond bool) {
	if s.veil != nil {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.reached == nil {
		s.reached = map[string]bool{}
	}
	s.reached[name] = s.reached[name] || cond
}

func (y *tally) noteReached(s *Sim) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for name, reached := range s.reached {
		y.reached[name] = y.reached[name] || reached
	}
}

// neverReached returns the failure of a search whose runs have all passed, or nil.
func (y *tally) neverReached() *Failure {
	var log strings.Builder
	for _, name := range slices.Sorted(maps.Keys(y.reached)) {
		if !y.reached[name] {
			fmt.Fprintf(&log, "testkit: Sometimes(%q) was true in none of the %d runs\n", name, y.runs)
		}
	}
	if log.Len() == 0 {
		return nil
	}
	return &Failure{Log: log.String(), parted: true}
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
	if y.strayed > 0 {
		text += fmt.Sprintf("; %d runs took other steps when repeated for Races, so it checked those steps instead", y.strayed)
	}
	t.Log(text)
}
