package executor

import (
	"sync"
	"time"

	"github.com/eddy/eddy/internal/core/goroutine"
)

// A stallWatch logs the stack of a callback that runs for too long. Its alarm is set by the first callback after
// a pause and then follows whichever is running, so a busy executor does not pay for a timer per callback,
// and an idle one has none.
type stallWatch struct {
	e *Executor

	mu      sync.Mutex
	depth   int  // callbacks nest when a task calls a channel's; the outermost is watched
	watched bool // a callback is running, and has not been reported
	since   time.Duration
	armed   bool
	number  uint64 // of the executor's goroutine
}

// follow is called by each goroutine that comes to serve the executor.
func (w *stallWatch) follow() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.number = goroutine.Number()
}

func (w *stallWatch) Begin() {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.depth++; w.depth > 1 {
		return
	}
	w.watched, w.since = true, w.e.seams.Host.Elapsed()
	if !w.armed {
		w.arm(w.e.cfg.StallThreshold)
	}
}

func (w *stallWatch) End() {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.depth--; w.depth == 0 {
		w.watched = false
	}
}

func (w *stallWatch) arm(d time.Duration) {
	w.armed = true
	w.e.seams.Host.AfterFunc(d, w.check)
}

func (w *stallWatch) check() {
	if held, number, stalled := w.stalled(); stalled {
		w.e.Logger().Warn("eddy: a callback is stalling its executor",
			"for", held, "stack", string(goroutine.Stack(number)))
	}
}

func (w *stallWatch) stalled() (held time.Duration, number uint64, stalled bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.armed = false
	if !w.watched {
		return 0, 0, false
	}
	held = w.e.seams.Host.Elapsed() - w.since
	if left := w.e.cfg.StallThreshold - held; left > 0 {
		w.arm(left)
		return 0, 0, false
	}
	w.watched = false
	return held, w.number, true
}
