package executor

import (
	"sync"

	"github.com/eddy/eddy/internal/core/seam"
)

// A ward is a stop hook for things that come and go, such as a batcher's items. It is there only while any of them is, so
// that an empty owner can be collected. Its step ends when the things that it found have gone, so that those which keep
// coming do not hold up the hooks that follow. They get another step.
type ward struct {
	// Fixed at construction.
	e     *Executor
	order uint64
	name  label
	begin func() // makes the things go; runs on the executor

	mu    sync.Mutex
	hook  *hook // or nil
	count int
	round wardRound // counts the steps
	owed  int       // of count, those from before the current step
}

// A wardRound says between which steps a thing came.
type wardRound uint16

// add notes a thing, and reports whether that was in time for the shutdown. A call of remove must follow in either case.
func (w *ward) add() (round wardRound, inTime bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.count++
	return w.round, w.hook != nil || w.armLocked()
}

func (w *ward) remove(round wardRound) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.count--
	over := w.count == 0
	if w.owed > 0 && round != w.round {
		w.owed--
		over = w.owed == 0
	}
	if !over || w.hook == nil {
		return
	}
	w.e.endHook(w.hook)
	w.hook = nil
	if w.count > 0 {
		w.armLocked()
	}
}

func (w *ward) armLocked() bool {
	h := &hook{stage: seam.Stopping, order: w.order, name: w.name}
	h.run = dispatched(func() {
		w.mu.Lock()
		current := w.hook == h // or its things have gone meanwhile
		if current {
			w.round++
			w.owed = w.count
		}
		w.mu.Unlock()
		if current {
			w.begin()
		}
	})
	if w.e.addHook(h) {
		w.hook = h
	}
	return w.hook != nil
}
