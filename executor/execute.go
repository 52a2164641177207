package executor

import (
	"errors"

	"github.com/eddy/eddy/internal/core/goroutine"
	"github.com/eddy/eddy/internal/core/seam"
)

// Execute queues task, even when called on the executor. If one call happens before another, its task runs first.
//
// If Execute returns nil, the task runs exactly once. Otherwise it never runs, and the error is [ErrShutdown]
// once the executor is [Closed], or what [Config.OnFull] makes of a full queue.
func (e *Executor) Execute(task func()) error {
	if task == nil {
		return errNilTask
	}
	if e.queueUnbounded(executed(task)) {
		return nil
	}
	return e.submit(executed(task), func() {})
}

// RunInLoop calls task at once if the caller is on the executor, ahead of whatever is queued.
// Otherwise it is [Executor.Execute].
func (e *Executor) RunInLoop(task func()) error {
	if task == nil || !e.InLoop() {
		return e.Execute(task)
	}
	task()
	return nil
}

// AfterTurn is like [Executor.Execute], but task runs at the end of a turn, after the turn's other callbacks and
// before an event loop flushes its writes. Called on the executor, that is the current turn, unless it is ending
// already. Use it to do once what several callbacks of one turn have asked for.
//
// A backlog is the exception, since it must not starve timers and I/O: a turn runs 64 such tasks, and further ones
// for about 2 ms. The rest keep their order, and run at the end of the turns that follow, or before an event loop
// sends anything.
func (e *Executor) AfterTurn(task func()) error {
	if task == nil {
		return errNilTask
	}
	t := ending{e.trace(seam.Task, executed(task))}
	if err := e.offer(t); err != nil {
		return e.refuse(t, err, func() {})
	}
	return nil
}

// Dispatch queues task and never refuses it, which is what a listener needs: it ignores [Config.MaxPending], and
// what the executor can no longer run is run after termination, in order, on a goroutine started on demand.
// For ordinary work use [Executor.Execute]. A nil task is ignored.
func (e *Executor) Dispatch(task func()) {
	if task == nil {
		return
	}
	e.dispatchListener(dispatched(task))
}

func (e *Executor) dispatchListener(t task) { e.dispatch(e.trace(seam.Listener, t)) }

// queuesOwn reports whether the caller may add a task straight to the batch, which needs no lock and no signal.
//
// The batch runs before incoming, so this keeps the order of tasks only while incoming is empty. It is if signaled
// is clear: a submission that happened before this one has set that, and it stays set until the executor takes the
// queue. A later submission goes to incoming, and so behind. A shutdown knows of the task because the turn is active,
// and stays so while anything is left in the batch. If the executor closes meanwhile, it still runs the batch.
func (e *Executor) queuesOwn() bool {
	return goroutine.Cheap && e.InLoop() && e.batchIsOpen() && !e.cfg.MeasureDelay
}

func (e *Executor) batchIsOpen() bool { return e.active && !e.signaled.Load() && e.State() == Running }

func (e *Executor) dispatch(t task) {
	if e.queuesOwn() {
		e.batch.push(t)
		return
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.orphaned {
		e.orphans.Dispatch(t.Run)
		return
	}
	e.pushLocked(t)
}

// orphanListeners passes on the listeners that a terminated executor has left, and all that come later.
func (e *Executor) orphanListeners() {
	e.mu.Lock()
	defer e.mu.Unlock()
	for e.incoming.len > 0 {
		e.orphans.Dispatch(e.incoming.pop().Run)
	}
	e.orphaned = true
	e.incoming, e.batch, e.endings = fifo{}, fifo{}, fifo{}
}

func (e *Executor) trace(kind seam.Kind, t task) task {
	if e.seams.Tracer == nil {
		return t
	}
	return tracedTask{t, e.seams.Tracer.Trace(kind, nil)}
}

// submit queues a counted task, consulting the policy if the queue is full. If the task is not queued, submit
// calls refused, even when the policy panics.
func (e *Executor) submit(t task, refused func()) error {
	if e.queueUnbounded(t) {
		return nil
	}
	t = e.trace(seam.Task, t)
	if err := e.offer(t); err != nil {
		return e.refuse(t, err, refused)
	}
	return nil
}

// queueUnbounded is offer for an open executor that has no bound and no instruments. For any other it returns false.
func (e *Executor) queueUnbounded(t task) bool {
	if !e.unbounded {
		return false
	}
	if goroutine.Cheap && e.InLoop() && e.batchIsOpen() {
		e.meters.queuedOwn.Add(1)
		e.batch.push(t)
		return true
	}
	in := e.inbox
	in.mu.Lock()
	open := e.State() < Closed
	if open {
		e.accepted++
		in.incoming.push(t)
		if !in.signaled.Load() && in.incoming.len >= int(in.patience) {
			e.signalLocked()
		}
	}
	in.mu.Unlock()
	return open
}

func (e *Executor) refuse(t task, err error, refused func()) error {
	reject := func() {
		e.mu.Lock()
		e.rejected++
		e.mu.Unlock()
		refused()
	}
	if errors.Is(err, ErrQueueFull) && e.cfg.OnFull != nil && !goroutine.OnExecutor() {
		return e.cfg.OnFull.apply(func() error { return e.offer(t) }, reject)
	}
	reject()
	return err
}

// offer queues a counted task if there is room. Closing takes the same lock, so a task is either refused or
// in the queue when the executor takes its last look.
func (e *Executor) offer(t task) error {
	e.mu.Lock()
	defer e.mu.Unlock()
	switch {
	case e.State() >= Closed:
		return ErrShutdown
	case e.cfg.MaxPending > 0 && e.pendingLocked() >= e.cfg.MaxPending:
		return ErrQueueFull
	}
	e.accepted++
	if end, ok := t.(ending); ok && e.InLoop() {
		e.noteActivity() // a SelectStrategy is no callback, so a shutdown would not know of its task
		e.endings.push(end.task)
		if e.phase == flushing && e.current == nil { // a channel's callback, whose writes are still to be sent
			e.due = e.begun + e.endings.len
		}
	} else if e.queuesOwn() {
		e.batch.push(t)
	} else {
		e.pushLocked(t)
	}
	return nil
}

// pendingLocked returns how many counted tasks wait to start.
func (e *Executor) pendingLocked() int {
	gone := e.meters.tasks.begun() + e.meters.dropped.Load() // first, since the executor goes on meanwhile
	return int(e.acceptedLocked() - gone)
}

func (e *Executor) acceptedLocked() uint64 { return e.accepted + e.meters.queuedOwn.Load() }

// pushLocked adds t to the queue.
func (e *Executor) pushLocked(t task) {
	if e.cfg.MeasureDelay {
		t = timed(t, e.seams.Host.Elapsed())
	}
	e.incoming.push(t)
	if e.incoming.len >= int(e.patience) {
		e.signalLocked()
	}
}

// wake makes the executor take another turn.
func (e *Executor) wake() {
	if e.InLoop() {
		e.round.stale = true
		return // it has yet to decide how long to wait
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	e.signalLocked()
}

// signalLocked makes the executor take another turn, starting or waking its goroutine if need be.
//
// No wake-up is lost, because everything happens under mu. Whoever brings work sets signaled. The goroutine
// clears it only as it takes the queue, and looks at timers, channels and shutdown after that. It sets asleep only
// if signaled is clear; the first to signal after that clears asleep and wakes it. Later ones find signaled set
// and do nothing. signaled is atomic only so that the goroutine can watch it while spinning. A task that patience
// leaves without a signal gets it from whoever ends that, which the goroutine does before it looks at anything.
func (e *Executor) signalLocked() {
	if e.signaled.Load() {
		return
	}
	e.signaled.Store(true)
	switch {
	case e.asleep:
		e.asleep = false
		e.wakeups++
		e.seams.Waiter.Wake()
	case !e.started && e.State() < Closed:
		e.started = true
		e.state.CompareAndSwap(int32(NotStarted), int32(Running))
		e.meters.start(e.seams.Host.Elapsed())
		if !e.cfg.Manual {
			e.seams.Host.Start(e.main)
		}
	}
}
