package executor

import (
	"cmp"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/eddy/eddy/internal/core/goroutine"
)

// A stallWatch logs the stack of a callback that runs for too long. At each sample it asks the executor for a sign of life,
// which that gives between two callbacks. So a callback costs one load. The samples stop while the executor rests or is known
// to be stuck, and its next answer starts them again.
//
// A stall is measured in samples, and not by the clock. So time in which the whole process stood still counts as one at most,
// be it for SIGSTOP, a suspended machine or another executor's report.
type stallWatch struct {
	asked  atomic.Bool
	period time.Duration // fixed at construction; zero if it is off

	mu      sync.Mutex
	held    time.Duration      // for which there has been no answer
	stop    func() bool        // the next sample; or nil
	request *goroutine.Request // for the stack of the running callback, once it has stalled
}

const (
	defaultStallThreshold = 2 * time.Second
	samplesPerStall       = 8
	longestSamplePeriod   = defaultStallThreshold / samplesPerStall
	shortestSamplePeriod  = time.Millisecond
)

func (w *stallWatch) turnOn(threshold time.Duration) {
	w.period = min(max(threshold/samplesPerStall, shortestSamplePeriod), longestSamplePeriod)
	w.asked.Store(true)
}

// showLife comes between two callbacks.
func (e *Executor) showLife() {
	if e.stalls.asked.Load() {
		e.answerWatch()
	}
}

func (e *Executor) answerWatch() {
	e.clock = e.seams.Host.Elapsed()
	w := &e.stalls
	w.mu.Lock()
	defer w.mu.Unlock()
	w.asked.Store(false)
	if w.request != nil {
		w.request.Withdraw()
		w.request = nil
	}
	if w.stop == nil {
		w.stop = e.seams.Host.AfterFunc(w.period, e.sample)
	}
}

func (e *Executor) sample() {
	w := &e.stalls
	w.mu.Lock()
	w.stop = nil
	if w.held += w.period; !w.asked.Swap(true) {
		w.held = 0
	}
	var request *goroutine.Request
	switch {
	case !e.meters.busy.running(): // which is read after asked is set, so an executor that wakes now will answer
	case w.held < e.cfg.StallThreshold:
		w.stop = e.seams.Host.AfterFunc(w.period, e.sample)
	default:
		request = &goroutine.Request{Number: e.number.Load()}
		w.request = request
	}
	held := w.held
	w.mu.Unlock()
	if request != nil {
		e.reportStall(held, request)
	}
}

// end lets go of the executor.
func (w *stallWatch) end() {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.stop != nil {
		w.stop()
	}
}

const lockAdvice = "it waits for a lock, which a suspended routine may hold, and then it waits for ever; " +
	"hold an executor.Mutex across a wait, and call a library that has locks of its own in executor.Block"

// reportStall logs a stall as soon as its stack can be had, or is known to be gone.
func (e *Executor) reportStall(held time.Duration, request *goroutine.Request) {
	stack, wait := request.Poll()
	if wait > 0 {
		e.seams.Host.AfterFunc(wait, func() { e.reportStall(held, request) })
		return
	}
	args := []any{"for", held, "stack", cmp.Or(string(stack), "none: the callback ended before a stack could be taken")}
	if suspended := request.Suspended(); len(suspended) > 0 && goroutine.WaitsForLock(stack) {
		args = append(args, "advice", lockAdvice, "routines", strings.Join(mostFrequent(suspended), "; "))
	}
	e.Logger().Warn("eddy: a callback is stalling its executor", args...)
}
