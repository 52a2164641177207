package testkit

import (
	"regexp"
	"runtime"
	"runtime/metrics"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/eddy/eddy/internal/core/goroutine"
)

// No API tells what another goroutine is doing, but the first and last lines of its stack trace do.
var (
	header  = regexp.MustCompile(`^goroutine (\d+) [^\[\n]*\[([^\]\n]*)`)
	creator = regexp.MustCompile(`\ncreated by \S+ in goroutine (\d+)`)

	// A sleep, a lock or a socket is not here: those end without the simulation's help.
	waits = []string{"chan receive", "chan send", "select", "sync.Cond.Wait", "sync.WaitGroup.Wait"}
	locks = []string{"sync.Mutex.", "sync.RWMutex."}
)

type snapshot struct{ state, trace string }

// A restState is what some goroutines are doing. Of several, the highest counts.
type restState int

const (
	blocked restState = iota
	onLock
	atWork
)

// stateOf is blocked if each of the numbered goroutines waits for another, and none that they started is at work, nor any
// of the clerks.
func stateOf(numbers, clerks []uint64) (state restState) {
	if len(numbers) == 0 {
		return blocked
	}
	byNumber, children := goroutines()
	for _, number := range clerks {
		if g, alive := byNumber[number]; alive && g.state != "coroutine" && !g.isIn(waits) {
			return atWork
		}
	}
	family := slices.Clone(numbers)
	for i := 0; i < len(family); i++ {
		switch g, alive := byNumber[family[i]]; {
		case !alive:
			return atWork
		case g.isIn(locks):
			state = onLock
		case !g.isIn(waits) && (i < len(numbers) || !strings.HasPrefix(g.state, "IO wait")): // a helper may watch a socket for ever
			return atWork
		}
		for _, child := range children[family[i]] {
			if !strings.Contains(byNumber[child].trace, "testkit.(*veil).aside in goroutine ") { // a clerk is not its hirer's
				family = append(family, child)
			}
		}
	}
	return state
}

// nothingElseRuns reports whether the caller soon is the only goroutine of the process that runs or could.
func nothingElseRuns() bool {
	const patience = 2 * time.Millisecond
	counts := []metrics.Sample{{Name: "/sched/goroutines/running:goroutines"}, {Name: "/sched/goroutines/runnable:goroutines"}}
	for start := time.Now(); time.Since(start) < patience; {
		if metrics.Read(counts); counts[0].Value.Uint64() == 1 && counts[1].Value.Uint64() == 0 {
			return true
		}
		if counts[1].Value.Uint64() > 0 { // to give way for no reason would wake another thread
			runtime.Gosched()
		}
	}
	return false
}

// isStuck reports whether the driver and all that it has started, but for the caller, are waiting for something.
func isStuck(driver, caller uint64) bool {
	byNumber, children := goroutines()
	states := slices.Concat(waits, locks, []string{"sleep", "coroutine", "IO wait"})
	for family := []uint64{driver}; len(family) > 0; family = append(family[1:], children[family[0]]...) {
		if g, alive := byNumber[family[0]]; alive && family[0] != caller && !g.isIn(states) {
			return false
		}
	}
	return true
}

func (g snapshot) isIn(states []string) bool {
	return slices.ContainsFunc(states, func(state string) bool { return strings.HasPrefix(g.state, state) })
}

func goroutines() (byNumber map[uint64]snapshot, children map[uint64][]uint64) {
	byNumber, children = map[uint64]snapshot{}, map[uint64][]uint64{}
	for trace := range strings.SplitSeq(string(goroutine.Stacks()), "\n\n") {
		m := header.FindStringSubmatch(trace)
		if m == nil {
			continue
		}
		g := snapshot{state: m[2], trace: trace}
		if strings.Contains(trace, "/trap.(*Relay).") && g.isIn(waits) { // it waits only for its other half
			g.state = "coroutine"
		}
		number, _ := strconv.ParseUint(m[1], 10, 64) // it is digits
		byNumber[number] = g
		if m := creator.FindStringSubmatch(trace[max(strings.LastIndex(trace, "\ncreated by "), 0):]); m != nil {
			parent, _ := strconv.ParseUint(m[1], 10, 64)
			children[parent] = append(children[parent], number)
		}
	}
	return byNumber, children
}
