package promise

import (
	"sync"
	"sync/atomic"

	"github.com/eddy/eddy/internal/core/goroutine"
	"github.com/eddy/eddy/internal/core/list"
	"github.com/eddy/eddy/internal/core/serial"
	"github.com/eddy/eddy/internal/core/unseen"
	"github.com/eddy/eddy/internal/core/waits"
)

// The states of a future only advance, and only under its mutex. Readers take no lock, except that one who
// sees publishing waits for the mutex. So whoever has the result knows that the listeners are queued, and
// a task that they submit next runs after those listeners.
const (
	pending uint32 = iota
	uncancelable
	publishing // the result is set, and the listeners are being queued
	done
)

// A Future is a result that may not be there yet.
type Future[T any] struct {
	executor Executor // fixed at construction

	// Written once, before state reaches publishing.
	value T
	err   error

	state atomic.Uint32

	// Guarded by mu.
	mu        sync.Mutex
	listeners list.List[goroutine.Waker]
	extras    *extras // made on first use
	origin            // what it is waiting for, such as the link by which Map made it; then fixed, and nil or a waits.Closer
}

// extras is what most futures never need.
type extras struct {
	cancellation
	doneChan chan struct{}  // made on first use
	orphans  *serial.Queue  // runs the listeners when the executor is nil
	failure  *unseen.Handle // or nil
	complete *atomic.Bool   // tells a simulation that the promise was not leaked; nil outside one
}

func (f *Future[T]) extra() *extras {
	if f.extras == nil {
		f.extras = new(extras)
	}
	return f.extras
}

// publishLocked completes f, which is locked and pending.
func (f *Future[T]) publishLocked(v T, err error) {
	watcher := f.watcherLocked()
	var closer waits.Closer
	if err == nil {
		closer = f.nextCloserLocked()
	}
	f.value, f.err, f.origin = v, err, origin{}
	if closer != nil {
		*waits.SourceOf(&f.origin) = closer
	}
	var doneChan chan struct{}
	if x := f.extras; x != nil {
		doneChan, x.cancellation = x.doneChan, cancellation{}
		if x.complete != nil {
			x.complete.Store(true)
		}
	}
	if doneChan != nil || f.listeners.Front() != nil {
		f.state.Store(publishing)
		if doneChan != nil {
			close(doneChan)
		}
		for l := range f.listeners.Drain() {
			l.Wake()
		}
	}
	f.state.Store(done)
	if watcher != nil { // last, so that the listeners are queued before their executor can seem quiet
		watcher.SetAwaited(waits.No)
	}
}

// Executor returns the executor on which f's listeners run. It may be nil.
func (f *Future[T]) Executor() Executor { return f.executor }

// IsDone reports whether f is complete.
func (f *Future[T]) IsDone() bool {
	if state := f.state.Load(); state != publishing {
		return state == done
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	return true
}

// Result returns f's result, or [ErrPending] if it has none yet.
func (f *Future[T]) Result() (T, error) {
	if !f.IsDone() {
		var zero T
		return zero, ErrPending
	}
	return f.outcome()
}

// Done returns a channel that is closed when f completes. Do not wait for it on an executor.
func (f *Future[T]) Done() <-chan struct{} {
	f.mu.Lock()
	defer f.mu.Unlock()
	x := f.extra()
	if x.doneChan == nil {
		x.doneChan = make(chan struct{})
		if f.state.Load() == done {
			close(x.doneChan)
		}
		f.tellSourceLocked()
	}
	return x.doneChan
}
