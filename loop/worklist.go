package loop

import (
	"sync"
	"sync/atomic"
)

// A worklist is the channels that want a loop's attention. Any goroutine may add one; the rest is the loop's own.
type worklist struct {
	mu      sync.Mutex
	added   []*channel
	waiting atomic.Bool // added is not empty; written under mu

	taken  []*channel
	cursor int // here, so that the loop can carry on after a Goexit
}

// add reports whether the list was empty, in which case the loop needs waking.
func (w *worklist) add(ch *channel) (first bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.added = append(w.added, ch); len(w.added) > 1 {
		return false
	}
	w.waiting.Store(true)
	return true
}

// take makes what has been added available to next, which must have returned nil. It reports whether there is any.
func (w *worklist) take() bool {
	if !w.waiting.Load() {
		return false
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.taken, w.added, w.cursor = w.added, w.taken[:0], 0
	w.waiting.Store(false)
	return true
}

func (w *worklist) next() *channel {
	if w.cursor == len(w.taken) {
		return nil
	}
	ch := w.taken[w.cursor]
	w.taken[w.cursor] = nil
	w.cursor++
	return ch
}
