package executor

import (
	"cmp"
	"sync"
	"time"

	"github.com/eddy/eddy/internal/core/goroutine"
)

// A stallWatch logs the stack of a callback that runs for too long. Its alarm is set by the first callback after
// a pause and then follows whichever is running, so a busy executor does not pay for a timer per callback,
// and an idle one has none.
//
// Taking a stack stops the world, and with it every other executor's callback. That time is not held against them,
// or each report would cause the next.
type stallWatch struct {
	e *Executor

	mu       sync.Mutex
	depth    int  // callbacks nest when a task calls a channel's; the outermost is watched
	watched  bool // a callback is running, and has not been reported
	since    time.Duration
	dumpTime time.Duration      // what goroutine.DumpTime was when the callback began
	request  *goroutine.Request // for the stack of the running callback, once it has stalled
	armed    bool
}

func (w *stallWatch) Begin() {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.depth++; w.depth > 1 {
		return
	}
	w.dumpTime = goroutine.DumpTime() // before the clock, so that a dump in between counts in the callback's favor
	w.watched, w.since = true, w.e.seams.Host.Elapsed()
	if !w.armed {
		w.armLocked(w.e.cfg.StallThreshold)
	}
}

func (w *stallWatch) End() {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.depth--; w.depth == 0 {
		w.watched = false
		if w.request != nil {
			w.request.Withdraw()
			w.request = nil
		}
	}
}

func (w *stallWatch) armLocked(d time.Duration) {
	w.armed = true
	w.e.seams.Host.AfterFunc(d, w.check)
}

func (w *stallWatch) check() {
	now := w.e.seams.Host.Elapsed() // first, so that every dump before it is counted
	if held, request := w.stalled(now, goroutine.AwaitDumpTime()); request != nil {
		w.report(held, request)
	}
}

// stalled returns a request for the stack of the running callback if that has stalled, and otherwise nil.
func (w *stallWatch) stalled(now, dumpTime time.Duration) (held time.Duration, request *goroutine.Request) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.armed = false
	if !w.watched {
		return 0, nil
	}
	held = max(now-w.since-max(dumpTime-w.dumpTime, 0), 0)
	if left := w.e.cfg.StallThreshold - held; left > 0 {
		w.armLocked(left)
		return 0, nil
	}
	w.watched, w.request = false, &goroutine.Request{Number: w.e.number.Load()}
	return held, w.request
}

// report logs a stall as soon as its stack can be had, or is known to be gone.
func (w *stallWatch) report(held time.Duration, request *goroutine.Request) {
	stack, wait := request.Poll()
	if wait > 0 {
		w.e.seams.Host.AfterFunc(wait, func() { w.report(held, request) })
		return
	}
	w.e.Logger().Warn("eddy: a callback is stalling its executor",
		"for", held, "stack", cmp.Or(string(stack), "none: the callback ended before a stack could be taken"))
}
