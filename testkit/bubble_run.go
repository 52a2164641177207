package testkit

import (
	"fmt"
	"maps"
	"os"
	"regexp"
	"runtime"
	"runtime/debug"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/eddy/eddy/internal/core/goroutine"
	"github.com/eddy/eddy/internal/core/seam"
	"github.com/eddy/eddy/internal/sim/tape"
)

// This file gives each run of a search a bubble, and watches it from outside, on the real clock.

// bubbles makes searches take turns. A channel belongs to the bubble that made it, and the runtime ends the process if another
// uses it, but libraries keep channels in a sync.Pool. So only one bubble is open at a time, and the pools are emptied around it.
var bubbles sync.Mutex

func emptyPools() {
	runtime.GC()
	runtime.GC() // a pool keeps what it had for one more
}

// A bubbler is what the runs of one search share.
type bubbler struct {
	t      *testing.T
	diary  *os.File
	warned bool // of goroutines that a run has left
}

// newBubbler says on standard error what has to be known if the process ends, since the test's log is then lost.
func newBubbler(t testing.TB) *bubbler {
	t.Helper()
	outer := t
	for r, nested := t.(*recorder); nested; r, nested = outer.(*recorder) {
		outer = r.TB
	}
	b := new(bubbler)
	b.t, _ = outer.(*testing.T)
	if b.t == nil || inBubble() {
		t.Fatal("testkit: Config.Bubble makes a bubble for each run, and so needs a *testing.T that is not in one")
	}
	var err error
	if b.diary, err = os.CreateTemp("", "eddy-*.tape"); err != nil {
		t.Fatalf("testkit: Config.Bubble: %v", err)
	}
	t.Cleanup(func() {
		_ = b.diary.Close() // nothing needs it any more
		_ = os.Remove(b.diary.Name())
	})
	fmt.Fprintf(os.Stderr, "testkit: %s forces collections, and waits for other tests with Config.Bubble. If the process dies, replay: %s\n",
		t.Name(), replayCommand(t.Name(), quoted(b.diary.Name())))
	return b
}

const (
	tick       = 100 * time.Millisecond
	stuckTicks = 5 // without a step, before the goroutines are looked at
)

// play calls body in a bubble. body has to call started first.
func (b *bubbler) play(patience time.Duration, body func(started func(run))) run {
	bubbles.Lock()
	defer bubbles.Unlock()
	emptyPools()
	defer emptyPools()
	_ = b.diary.Truncate(0) // the run does not depend on it
	_, _ = b.diary.Seek(0, 0)

	runs, deadlocked := make(chan run, 1), make(chan bool, 2)
	never := make(chan struct{})
	go func() {
		defer func() { deadlocked <- isDeadlock(recover()) }()
		synctest.Test(b.t, func(*testing.T) {
			body(func(r run) {
				r.sim.bubble.diary, r.sim.bubble.number = b.diary, bubbleIn(string(debug.Stack()))
				r.sim.bubble.overdue = time.AfterFunc(seam.Never/2, func() {
					deadlocked <- true
					<-never // It is not the bubble's, so the clock stops, and with it the tickers that would spin.
				})
				runs <- r
			})
		})
	}()
	r := <-runs
	ticker := time.NewTicker(tick)
	defer ticker.Stop()
	for beats, still, suspect := uint64(0), 0, ""; ; still++ {
		select {
		case left := <-deadlocked:
			return b.conclude(r, left)
		case <-ticker.C:
		}
		if now := r.sim.bubble.beats.Load(); now != beats {
			beats, still, suspect = now, 0, ""
		}
		if still < stuckTicks {
			continue
		}
		why, busy := whyStuck(inhabitants(r.sim.bubble.number))
		if !busy && why == suspect || time.Duration(still)*tick > patience {
			return r.abandon(why)
		}
		suspect = why
	}
}

func isDeadlock(recovered any) bool {
	if err, ok := recovered.(error); recovered != nil && (!ok || !strings.HasPrefix(err.Error(), "deadlock:")) {
		panic(recovered)
	}
	return recovered != nil
}

// conclude follows a bubble that has ended, or whose goroutines are all blocked for good.
func (b *bubbler) conclude(r run, left bool) run {
	if !left || r.sim.over.Load() && (b.warned || r.failed) {
		return r
	}
	places := placesOf(inhabitants(r.sim.bubble.number))
	if !r.sim.over.Load() {
		return r.abandon("a callback is blocked, so no other step can come:" + places)
	}
	b.warned = true
	fmt.Fprintf(os.Stderr, "testkit: a run of %s has left goroutines blocked. If a package keeps one for the next run, the process ends with "+
		"\"synctest channel from outside bubble\", and only one run in a process can use that package:%s\n", b.t.Name(), places)
	return r
}

// inhabitants returns the goroutines of the numbered bubble.
func inhabitants(bubble int) []snapshot {
	byNumber, _ := goroutines()
	return slices.DeleteFunc(slices.Collect(maps.Values(byNumber)), func(g snapshot) bool { return bubbleIn(g.trace) != bubble })
}

var bubbleHeader = regexp.MustCompile(`^goroutine [^\n]*synctest bubble (\d+)`)

// bubbleIn returns the number of the bubble that a stack trace names, or zero.
func bubbleIn(trace string) (number int) {
	if m := bubbleHeader.FindStringSubmatch(trace); m != nil {
		number, _ = strconv.Atoi(m[1]) // it is digits
	}
	return number
}

// whyStuck describes those of a bubble that keep it from coming to rest, and reports whether one is at work.
func whyStuck(all []snapshot) (why string, busy bool) {
	restless := slices.DeleteFunc(slices.Clone(all), func(g snapshot) bool {
		return strings.Contains(g.state, "(durable)") || strings.HasPrefix(g.state, "coroutine")
	})
	some := func(states ...string) bool {
		return slices.ContainsFunc(restless, func(g snapshot) bool { return g.isIn(states) })
	}
	switch busy = len(restless) == 0 || some("run", "syscall", "GC", "preempted"); {
	case busy:
		return "there has been no step for Config.Patience. A goroutine never blocks, or only timers of package time are left:" + placesOf(all), true
	case some(locks...):
		why = "a goroutine waits for a mutex whose holder waits for the network or the clock, and those stand still until the wait for the mutex is over. " +
			"Use a channel or an executor.Mutex for a lock that is held across I/O:"
	case some("IO wait"):
		why = "a goroutine waits for a real socket or file. Give its library the Listen or DialContext of a Host:"
	default:
		why = "a goroutine waits for a channel, a context or a WaitGroup that was made outside the run. Make it in the body:"
	}
	return why + placesOf(restless), false
}

func placesOf(all []snapshot) string {
	var lines []string
	for _, g := range all {
		state, _, _ := strings.Cut(g.state, ",")
		if calls := goroutine.CallsOf([]byte(g.trace)); calls != "" && !strings.HasPrefix(state, "synctest.Run") {
			lines = append(lines, "\n\t"+strings.TrimSuffix(state, " (durable)")+" in "+calls)
		}
	}
	slices.Sort(lines)
	lines = slices.Compact(lines)
	return strings.Join(lines[:min(len(lines), 20)], "")
}

// abandon fails a run that cannot be ended. Its goroutines stay as they are.
func (r run) abandon(why string) run {
	_, _ = fmt.Fprintln(r.recorder, "testkit: the run is stuck: "+why) // it cannot fail
	r.Fail()
	r.sim.over.Store(true)
	r.sim.mu.Lock()
	defer r.sim.mu.Unlock()
	r.sim.chooser.tape.Seal()
	r.stuck = true
	return r
}

func (x *search) stuckFailure(r run) *Failure {
	return &Failure{Run: x.runs, Log: r.log.String(), Tape: tape.Format(r.script()), parted: true}
}

// replays is how often a failure's tape is tried again.
const replays = 20

// uncertainFailure is for a run that the tape does not wholly decide. A simpler tape has to fail twice in a row.
func (x *search) uncertainFailure(r run) *Failure {
	scripts := []tape.Script{r.script()}
	if x.cfg.Tape == "" {
		scripts = slices.Insert(scripts, 0, x.shrink(r, 2))
	}
	for _, script := range scripts {
		var f *Failure
		again := 0
		for range replays {
			shown := x.replay(script, f == nil)
			if shown.stuck {
				return x.stuckFailure(shown)
			}
			if shown.failed {
				again++
				if f == nil {
					f = x.failure(shown, script, shown.log.String())
				}
			}
		}
		if f != nil {
			f.Log += fmt.Sprintf(replayNote, again, replays)
			f.Unrepeatable = again < replays
			return f
		}
	}
	f := x.failure(r, r.script(), r.log.String()+fmt.Sprintf(replayNote, 0, replays))
	f.Unrepeatable, f.parted = true, true
	return f
}

const replayNote = "testkit: %d of %d replays of the tape fail again. What ordinary goroutines do is not on it.\n"
