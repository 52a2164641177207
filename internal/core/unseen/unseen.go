// Package unseen finds the failures that nobody looks at.
//
// A failed future has a [Handle], which it marks when its error is read. A failure is unseen if the handle is collected
// first, or if its executor terminates.
package unseen

import (
	"slices"
	"sync"
	"sync/atomic"
	"time"
	"weak"
)

// A Handle is kept by the futures that have one failure.
type Handle struct{ failure *failure }

type failure struct {
	seen   atomic.Bool
	report func()

	// Most failures are seen at once, and a weak pointer is costly, so the first sweep makes it.
	strong *Handle
	weak   weak.Pointer[Handle]
}

// See says that somebody has the error. h may be nil.
func (h *Handle) See() {
	if h != nil {
		h.failure.seen.Store(true)
	}
}

// A Future is a promise.Future.
type Future interface{ IsDone() bool }

// These are set by package promise.
var (
	// Attach gives f a handle, and reports false if f is complete.
	Attach func(f Future, h *Handle) bool
	// OnDone is OnComplete for a listener that does not get the error.
	OnDone func(f Future, fn func()) (remove func() bool)
	// Forward gives the result of a complete future to another of its type. To look at either is then to look at both.
	Forward func(from, to Future)
)

// A Watch has the failures of one executor.
//
// It sweeps on a timer of its executor's. A cleanup function would be told sooner, but outside any testing/synctest bubble.
type Watch struct {
	// AfterFunc is nil in a simulation, where the collector must decide nothing. Then only Flush reports.
	AfterFunc func(time.Duration, func()) (stop func() bool)

	mu       sync.Mutex
	failures []*failure
	wait     time.Duration // for the next sweep
	stop     func() bool   // that sweep; or nil
}

const (
	// The wait doubles while no failure is added, so that a future which is kept for ever costs next to nothing.
	shortestWait, longestWait = time.Second, 365 * 24 * time.Hour
	// waitEach keeps the sweeps of many failures to a small share of the time.
	waitEach = 10 * time.Microsecond
)

// Add has report called unless somebody looks at the failure that f is about to have.
func (w *Watch) Add(f Future, report func()) {
	h := &Handle{&failure{report: report}}
	h.failure.strong = h
	if !Attach(f, h) {
		return
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.failures = append(w.failures, h.failure)
	if soon := w.soonLocked(); w.AfterFunc != nil && (w.stop == nil || w.wait > 2*soon && w.stop()) {
		w.wait, w.stop = soon, w.AfterFunc(soon, w.sweep)
	}
}

func (w *Watch) soonLocked() time.Duration {
	return max(shortestWait, time.Duration(len(w.failures))*waitEach)
}

func (w *Watch) sweep() {
	var gone []*failure
	w.mu.Lock()
	next := 2 * w.wait
	w.failures = slices.DeleteFunc(w.failures, func(f *failure) bool {
		switch {
		case f.seen.Load():
			return true
		case f.strong != nil:
			f.weak, f.strong, next = weak.Make(f.strong), nil, w.soonLocked()
		case f.weak.Value() == nil:
			gone = append(gone, f)
			return true
		}
		return false
	})
	w.stop = nil
	if len(w.failures) == 0 {
		w.failures = nil
	} else if next < longestWait {
		w.wait, w.stop = next, w.AfterFunc(next, w.sweep)
	}
	w.mu.Unlock()
	report(gone)
}

// Flush reports all that have not been seen by now.
func (w *Watch) Flush() {
	w.mu.Lock()
	failures := w.failures
	w.failures = nil
	if w.stop != nil && w.stop() {
		w.stop = nil
	}
	w.mu.Unlock()
	report(failures)
}

func report(failures []*failure) {
	for _, f := range failures {
		if !f.seen.Load() {
			f.report()
		}
	}
}
