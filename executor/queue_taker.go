package executor

import "github.com/eddy/eddy/internal/core/goroutine"

// A taker is a wait for a value.
type taker[T any] struct {
	q      *Queue[T]
	place  waitPlace
	joined bool
	fn     func(T, error) // of a Select
}

func (w *taker[T]) join(p goroutine.Waker, _ bool) {
	q := w.q
	q.mu.Lock()
	defer q.mu.Unlock()
	w.joined, w.place = true, waitPlace{waiter: p, n: 1}
	q.addWaitersLocked(1)
	w.place.granted = q.takers.take(1, 0)
	if !w.place.granted {
		q.takers.join(&w.place)
	}
}

func (w *taker[T]) ready() bool {
	w.q.mu.Lock()
	defer w.q.mu.Unlock()
	return w.place.granted || w.q.endLocked() != nil
}

func (w *taker[T]) leave() {
	w.q.mu.Lock()
	defer w.q.mu.Unlock()
	w.leaveLocked()
}

func (w *taker[T]) leaveLocked() {
	if w.joined {
		w.joined = false
		w.q.takers.leave(&w.place)
		wakeNext(&w.q.takers)
		w.q.addWaitersLocked(-1)
	}
}

func (w *taker[T]) take() (T, error) {
	w.q.mu.Lock()
	defer w.q.mu.Unlock()
	defer w.leaveLocked()
	w.place.granted = false // the permit is spent
	return w.q.takeLocked()
}

func (w *taker[T]) finish() { w.fn(w.take()) }
