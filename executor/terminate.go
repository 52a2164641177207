package executor

import (
	"slices"
)

// This file is an executor's way from Closed to Terminated.

// close makes e refuse work. The caller holds mu, and must call release once it has let go of it.
func (e *Executor) close() *Executor {
	e.state.Store(int32(Closed))
	return e
}

// release fails what a closed executor will not wait for, and lets it finish. It runs on the goroutine that did
// the closing, since the executor's own may be in a long task.
func (e *Executor) release() {
	e.timers.Fail(ErrShutdown, false)

	e.mu.Lock()
	functions := slices.Collect(e.functions.Drain())
	e.mu.Unlock()
	abandoned := 0
	for _, f := range functions {
		if f.abandon() {
			abandoned++
		}
	}

	e.mu.Lock()
	e.shutdown.abandoned, e.shutdown.released = abandoned, true
	started := e.started
	e.signal()
	e.mu.Unlock()
	if !started {
		e.terminate()
	}
}

// closing is the goroutine's account of its last turns.
type closing struct {
	batches int // taken since the executor was released
}

// closingBatches bounds a closed executor's work. The first batch holds the last of the accepted tasks. The others
// are for their listeners, and theirs, which had better run on the executor but must not hold it open.
const closingBatches = 8

// over is asked after each batch of a released executor, and reports whether that was the last.
func (c *closing) over(queued int) bool {
	c.batches++
	return queued == 0 || c.batches > closingBatches
}

// terminate is the last thing that the goroutine does, if there ever was one.
func (e *Executor) terminate() {
	var report Report
	var err error
	if io := e.seams.IO; io != nil {
		report.AbortedChannels, err = io.Close()
	}
	_, report.CanceledTimers = e.timers.Counts()
	report.Dropped = int(e.meters.dropped.Load())
	e.meters.stop(e.seams.Host.Elapsed())

	e.mu.Lock()
	report.Abandoned = e.shutdown.abandoned
	report.TimedOut = e.shutdown.timedOut || report.AbortedChannels > 0 && !e.dropping.Load()
	e.state.Store(int32(Terminated))
	e.mu.Unlock()
	e.terminated.Complete(report, err)

	e.mu.Lock()
	for e.incoming.len > 0 {
		e.orphans.Dispatch(e.incoming.pop().run)
	}
	e.orphaned = true
	e.incoming, e.batch, e.endings = fifo{}, fifo{}, fifo{}
	e.mu.Unlock()
	e.checkDrains() // others may have been waiting for this one to be quiet
}
