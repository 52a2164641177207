package executor

import (
	"sync/atomic"
	"time"
)

// Stats is a snapshot of an executor's counters, or the sum over a group. It encodes as JSON, so
// [expvar.Func] can publish it.
type Stats struct {
	// Tasks, as [Config.MaxPending] counts them.
	Pending   int    // waiting to start
	Completed uint64 // have run, to their end or to a panic, or were skipped after a Cancel
	Rejected  uint64 // refused for a full queue or a shutdown

	Panics   uint64 // callbacks of any kind that panicked or called Goexit
	Timers   int    // waiting to fire
	Routines int    // have started and not returned
	Holds    int    // have not been released
	Wakeups  uint64 // times that another goroutine had to wake the executor

	// Uptime is how long the goroutine has existed, and Busy how much of that it did not spend sleeping or
	// spinning. BusyFraction is their ratio; subtract two snapshots for the fraction over an interval.
	Uptime       time.Duration
	Busy         time.Duration
	BusyFraction float64

	// QueueDelay is how long the oldest task of the latest batch had waited when the batch was taken, and
	// MaxQueueDelay the most it ever was. Both need [Config.MeasureDelay]. A group reports its worst member's.
	QueueDelay    time.Duration
	MaxQueueDelay time.Duration
}

// Stats returns a snapshot of the executor's counters.
func (e *Executor) Stats() Stats {
	m := &e.meters
	e.mu.Lock()
	s := Stats{Pending: e.pendingLocked(), Rejected: e.rejected, Wakeups: e.wakeups}
	started := e.started
	e.mu.Unlock()
	s.Completed, s.Panics = m.tasks.ended(), m.panics.Load()
	s.QueueDelay, s.MaxQueueDelay = time.Duration(m.delay.Load()), time.Duration(m.maxDelay.Load())
	s.Routines, s.Holds = int(e.routines.count.Load()), int(m.holds.Load())
	s.Timers, _ = e.timers.Counts()
	if started {
		s.Uptime, s.Busy = m.times(e.seams.Host.Elapsed)
	}
	if s.Uptime > 0 {
		s.BusyFraction = float64(s.Busy) / float64(s.Uptime)
	}
	return s
}

// meters are the counters that the executor's goroutine keeps.
type meters struct {
	tasks           tally
	queuedOwn       atomic.Uint64 // counted tasks that were accepted without the lock
	dropped, panics atomic.Uint64
	delay, maxDelay atomic.Int64
	holds           atomic.Int64 // any goroutine may write this one
	uptime, busy    stopwatch
}

func (m *meters) start(now time.Duration) {
	m.uptime.start(now)
	m.busy.start(now)
}

func (m *meters) stop(now time.Duration) {
	m.uptime.stop(now)
	m.busy.stop(now)
}

func (m *meters) rest(now time.Duration)   { m.busy.stop(now) }
func (m *meters) resume(now time.Duration) { m.busy.start(now) }

func (m *meters) times(now func() time.Duration) (uptime, busy time.Duration) {
	busy = m.busy.read(now)
	return m.uptime.read(now), busy
}

func (m *meters) waited(d time.Duration) {
	m.delay.Store(int64(d))
	m.maxDelay.Store(max(m.maxDelay.Load(), int64(d)))
}

// A tally counts tasks that run one at a time. It has one writer and any readers. It is one word, odd while a task
// runs, so that a single atomic write can end a task and begin the next: such a write costs more than a short task.
type tally struct{ word atomic.Uint64 }

func (t *tally) begin() { t.word.Store((t.word.Load() + 1) | 1) }

func (t *tally) end() {
	if word := t.word.Load(); word%2 == 1 {
		t.word.Store(word + 1)
	}
}

func (t *tally) begun() uint64 { return (t.word.Load() + 1) / 2 }
func (t *tally) ended() uint64 { return t.word.Load() / 2 }

// A stopwatch has one writer and any readers. It is one word, so that they need no lock: when stopped it holds
// the total, and while running the complement of the time at which the total would have been zero.
type stopwatch struct{ word atomic.Int64 }

func (w *stopwatch) start(now time.Duration) { w.word.Store(^(int64(now) - w.word.Load())) }

func (w *stopwatch) stop(now time.Duration) {
	if word := w.word.Load(); word < 0 {
		w.word.Store(int64(now) - ^word)
	}
}

func (w *stopwatch) read(now func() time.Duration) time.Duration {
	word := w.word.Load()
	if word < 0 {
		return now() - time.Duration(^word)
	}
	return time.Duration(word)
}
