package executor

import (
	"time"

	"github.com/eddy/eddy/internal/core/seam"
	"github.com/eddy/eddy/internal/core/spin"
)

// wait returns when there is something to do: a signal, an event or a deadline.
func (e *Executor) wait() {
	if e.passed(e.pollAt) && e.poll() || e.leftover() {
		return
	}
	if e.signaled.Load() {
		if e.cfg.Spin > 0 {
			e.gatherer.Pause()
		}
		return
	}
	host, deadline := e.seams.Host, e.deadline()
	start := host.Elapsed()
	if deadline <= start {
		return
	}
	e.meters.rest(start)
	defer func() {
		e.clock = host.Elapsed()
		e.meters.resume(e.clock)
	}()

	switch {
	case e.seams.KeepPolling != nil:
		if e.keepPolling(start) {
			return
		}
		deadline = e.deadline()
	case e.cfg.Spin > 0:
		if e.spinner.Wait(e.cfg.Spin, e.signaled.Load, func() bool { return e.poll() || e.passed(deadline) }) {
			return
		}
	}
	sleptAt := host.Elapsed()
	if e.sleep(deadline); e.signaled.Load() && host.Elapsed()-sleptAt < e.cfg.Spin {
		e.spinner.Rally()
	}
}

func (e *Executor) passed(deadline time.Duration) bool {
	return deadline != seam.Never && deadline <= e.seams.Host.Elapsed()
}

// pollEvery is for how long a look for events that found none stands, while there are tasks to run. It is a system
// call, and costs as much as dozens of short tasks.
const pollEvery = 20 * time.Microsecond

func (e *Executor) poll() bool {
	if e.seams.IO == nil {
		return false
	}
	start := e.seams.Host.Elapsed()
	if e.pollAt = 0; e.seams.IO.Poll() {
		return true
	}
	if end := e.seams.Host.Elapsed(); end > start { // a clock that stands still, as in testing/synctest, would never get there
		e.pollAt = end + pollEvery
	}
	return false
}

// keepPolling spins for as long as the user's strategy says, and reports whether it found something to do.
//
// The strategy runs on the executor, as does OnPanic after it, and from there a timer, a write or an AfterTurn task
// signals nothing. So whatever the answer, each question is followed by a fresh look at those and at the deadline.
func (e *Executor) keepPolling(start time.Duration) (found bool) {
	e.protect(func() {
		for !found && e.seams.KeepPolling(e.seams.Host.Elapsed()-start) {
			spin.Relax()
			found = e.signaled.Load() || e.leftover() || e.poll() || e.passed(e.deadline())
		}
	}, func(error) {
		e.seams.KeepPolling = nil // it would fail again at every turn
	})
	return found || e.leftover()
}

// sleep is the goroutine's half of the protocol that signalLocked describes.
func (e *Executor) sleep(deadline time.Duration) {
	timeout := seam.Never
	if deadline != seam.Never {
		timeout = deadline - e.seams.Host.Elapsed()
	}
	patience := e.crowdPatience()
	e.mu.Lock()
	asleep := timeout > 0 && !e.signaled.Load()
	e.asleep = asleep
	if asleep {
		e.patience = patience
	}
	e.mu.Unlock()
	if !asleep {
		return
	}
	if patience > 0 {
		go e.standInLine()
	}

	e.seams.Waiter.Sleep(timeout)

	e.mu.Lock()
	e.asleep = false
	e.endPatienceLocked()
	e.mu.Unlock()
}

// roughNow is for ages in a dump. It spares a reading of the clock where the stall watch keeps one fresh.
func (e *Executor) roughNow() time.Duration {
	if e.stalls.period == 0 {
		return e.seams.Host.Elapsed()
	}
	return e.clock
}
