package testkit

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/eddy/eddy/internal/core/goroutine"
)

// No API tells what another goroutine is doing, but the first and last lines of its stack trace do.
var (
	header  = regexp.MustCompile(`^goroutine (\d+) [^\[\n]*\[([^\]\n]*)`)
	creator = regexp.MustCompile(`\ncreated by \S+ in goroutine (\d+)`)

	// A sleep, a lock or a socket is not here: those end without the simulation's help.
	waits = []string{"chan receive", "chan send", "select", "sync.Cond.Wait", "sync.WaitGroup.Wait"}
)

type snapshot struct {
	number, parent uint64
	state          string
}

// allBlocked reports whether each of the numbered goroutines waits for another, and none that they started is at work.
// With onLocks, a wait for a mutex counts too.
func allBlocked(numbers []uint64, onLocks bool) bool {
	all := goroutines()
	family, found := slices.Clone(numbers), 0
	for i := 0; i < len(family); i++ {
		for _, g := range all {
			if g.parent == family[i] && g.parent != 0 {
				family = append(family, g.number)
			}
			if g.number != family[i] {
				continue
			}
			waiting := g.isIn(waits) || onLocks && i < len(numbers) && strings.Contains(g.state, "Mutex.")
			switch {
			case i < len(numbers) && waiting:
				found++
			case !waiting && !strings.HasPrefix(g.state, "IO wait"): // a helper may watch a socket for ever
				return false
			}
		}
	}
	return found == len(numbers)
}

// isStuck reports whether the driver and all that it has started, but for the caller, are waiting for something.
func isStuck(driver, caller uint64) bool {
	all, family := goroutines(), []uint64{driver}
	states := append(slices.Clip(waits), "sync.Mutex.", "sync.RWMutex.", "sleep", "coroutine", "IO wait")
	for i := 0; i < len(family); i++ {
		for _, g := range all {
			switch {
			case g.parent == family[i]:
				family = append(family, g.number)
			case g.number == family[i] && g.number != caller && !g.isIn(states):
				return false
			}
		}
	}
	return true
}

func (g snapshot) isIn(states []string) bool {
	return slices.ContainsFunc(states, func(state string) bool { return strings.HasPrefix(g.state, state) })
}

func goroutines() (all []snapshot) {
	for trace := range strings.SplitSeq(string(goroutine.Stacks()), "\n\n") {
		if m := header.FindStringSubmatch(trace); m != nil {
			g := snapshot{state: m[2]}
			if strings.Contains(trace, "/trap.(*Relay).") { // it waits on a channel, but only for its other half
				g.state = "coroutine"
			}
			g.number, _ = strconv.ParseUint(m[1], 10, 64) // it is digits
			if m := creator.FindStringSubmatch(trace); m != nil {
				g.parent, _ = strconv.ParseUint(m[1], 10, 64)
			}
			all = append(all, g)
		}
	}
	return all
}
