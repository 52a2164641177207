package executor

import (
	"sync/atomic"
	"time"
)

// Stats is a snapshot of an executor's counters, or the sum over a group. It encodes as JSON, so
// [expvar.Func] can publish it.
type Stats struct {
	// Pending is the number of tasks that wait to start, as [Config.MaxPending] counts them.
	Pending int

	// Completed counts the tasks that have run, to their end or to a panic, or were skipped after a Cancel.
	Completed uint64

	// Rejected counts the tasks that were refused for a full queue or a shutdown.
	Rejected uint64

	// Dropped counts the messages to actors that were accepted and never ran, and the tasks that ShutdownNow did not run. A
	// request whose future has failed is counted only if a shutdown had no time for it.
	Dropped uint64

	// Panics counts the callbacks of any kind that panicked or called Goexit.
	Panics uint64

	// Timers is the number of timers that wait to fire.
	Timers int

	// Routines is the number of routines that have started and not returned.
	Routines int

	// Holds is the number of holds that have not been released.
	Holds int

	// Wakeups counts the times that another goroutine had to wake the executor.
	Wakeups uint64

	// Uptime is how long the goroutine has existed.
	Uptime time.Duration

	// Busy is how much of that time it did not spend sleeping or spinning.
	Busy time.Duration

	// BusyFraction is Busy divided by Uptime. For the fraction over an interval, subtract two snapshots.
	BusyFraction float64

	// QueueDelay is the longest that a task of the latest batch waited before it started. It needs
	// [Config.MeasureDelay]. A group reports its worst member's.
	QueueDelay time.Duration

	// MaxQueueDelay is the most that QueueDelay has ever been.
	MaxQueueDelay time.Duration
}

// Stats returns a snapshot of the executor's counters.
func (e *Executor) Stats() Stats {
	m := &e.meters
	e.mu.Lock()
	s := Stats{Pending: e.pendingLocked(), Rejected: e.rejected, Wakeups: e.wakeups, Holds: e.account.counts[heldWork]}
	started := e.started
	e.mu.Unlock()
	s.Completed, s.Panics = m.tasks.ended(), m.panics.Load()
	s.Dropped = m.dropped.Load() + m.lost.Load()
	s.QueueDelay, s.MaxQueueDelay = time.Duration(m.delay.Load()), time.Duration(m.maxDelay.Load())
	s.Routines = int(e.routines.count.Load())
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
	lost            atomic.Uint64 // messages to actors
	dropped, panics atomic.Uint64
	delay, maxDelay atomic.Int64
	uptime, busy    stopwatch
	newBatch        bool // no task of the latest has started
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
	if m.newBatch || int64(d) > m.delay.Load() {
		m.delay.Store(int64(d))
	}
	m.newBatch = false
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

func (w *stopwatch) running() bool { return w.word.Load() < 0 }

func (w *stopwatch) read(now func() time.Duration) time.Duration {
	word := w.word.Load()
	if word < 0 {
		return now() - time.Duration(^word)
	}
	return time.Duration(word)
}
