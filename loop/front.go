package loop

import (
	"fmt"
	"net"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/eddy/eddy/executor"
	"github.com/eddy/eddy/internal/core/seam"
	"github.com/eddy/eddy/promise"
)

// A front is one or more listeners and the connections that they have accepted, on whichever loops. It decides whether
// another may come in, and knows when the last has gone. Its lock is taken after a channel's.
type front struct {
	maxConns int // fixed at construction

	draining atomic.Bool // written under mu

	// Guarded by mu.
	mu        sync.Mutex
	listeners []*Listener // that have yet to finish closing
	loops     []*Loop     // that may have one of the connections
	known     map[*Loop]bool
	conns     int // from just before the accept until after OnClose
	paused    bool

	drained   *promise.Promise[struct{}] // nil until Drain
	deadline  time.Time                  // of the drain, on the steady clock
	timeout   timeoutError
	givenUp   int
	stopTimer func() bool // or nil
}

// isDraining may be asked of nil.
func (f *front) isDraining() bool { return f != nil && f.draining.Load() }

func (f *front) join(ln *Listener) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.draining.Load() {
		return fmt.Errorf("the listener to join is draining: %w", net.ErrClosed)
	}
	f.listeners = append(f.listeners, ln)
	return nil
}

func (f *front) leave(ln *Listener) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.listeners = slices.DeleteFunc(f.listeners, func(other *Listener) bool { return other == ln })
	f.checkDrainedLocked()
}

func (f *front) noteLoop(l *Loop) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.known[l] {
		return
	}
	if len(f.loops) == cap(f.loops) { // a server may outlive any number of workers
		f.loops = slices.DeleteFunc(f.loops, func(old *Loop) bool {
			gone := old.State() == executor.Terminated
			if gone {
				delete(f.known, old)
			}
			return gone
		})
	}
	f.loops, f.known[l] = append(f.loops, l), true
}

func (f *front) hasRoomLocked() bool {
	// What a draining listener still yields it has taken from the kernel already.
	return (!f.paused || f.draining.Load()) && (f.maxConns == 0 || f.conns < f.maxConns)
}

func (f *front) hasRoom() bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.hasRoomLocked()
}

// reserve takes a place for a connection that is about to be accepted, if there is one. A release must follow.
func (f *front) reserve() bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	ok := f.hasRoomLocked()
	if ok {
		f.conns++
	}
	return ok
}

func (f *front) release(givenUp bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.conns == f.maxConns {
		f.wakeListenersLocked()
	}
	if f.conns--; givenUp && f.draining.Load() {
		f.givenUp++
	}
	f.checkDrainedLocked()
}

func (f *front) setPaused(paused bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.paused = paused
	f.wakeListenersLocked()
}

func (f *front) wakeListenersLocked() {
	for _, ln := range f.listeners {
		ln.requestUpdate()
	}
}

// updateConnsLocked has every connection look at the front again. One that is on its way to a loop does so as it arrives.
func (f *front) updateConnsLocked() {
	for _, l := range f.loops {
		l.Dispatch(func() {
			for k := range l.reactor.channels.All() {
				if c, ok := k.(*Conn); ok && c.cfg.front == f {
					c.requestUpdate()
				}
			}
		})
	}
}

// drain begins or shortens the drain. It returns the listeners that are to stop.
func (f *front) drain(by *Listener, timeout time.Duration) (*promise.Future[struct{}], []*Listener) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if deadline := f.clockLocked().Steady().Add(timeout); f.drained == nil || deadline.Before(f.deadline) {
		f.deadline, f.timeout = deadline, timeoutError{"Drain's timeout", timeout}
		f.setTimerLocked(seam.After(timeout, lateRoutine))
	}
	if f.drained == nil {
		f.drained = by.newPromise()
	}
	f.draining.Store(true)
	f.updateConnsLocked()
	f.checkDrainedLocked()
	return f.drained.Future(), slices.Clone(f.listeners)
}

// setTimerLocked makes sure that the drain ends, even if a routine of Serve outlives its connection.
func (f *front) setTimerLocked(d time.Duration) {
	if f.stopTimer != nil {
		f.stopTimer()
	}
	f.stopTimer = f.clockLocked().AfterFunc(d, func() {
		f.mu.Lock()
		defer f.mu.Unlock()
		f.drained.Reject(fmt.Errorf("loop: the drain has given up on %d connections that are still being served: %w", f.conns, os.ErrDeadlineExceeded))
	})
}

func (f *front) clockLocked() seam.Host {
	if len(f.loops) > 0 {
		return f.loops[0].reactor.host
	}
	for _, ln := range f.listeners {
		if l := ln.Loop(); l != nil {
			return l.reactor.host
		}
	}
	return seam.Real()
}

// timeLeft returns how long the drain may still take, and the error for when that is over.
func (f *front) timeLeft(clock seam.Host) (time.Duration, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.drained == nil {
		return seam.Never, nil
	}
	return f.deadline.Sub(clock.Steady()), f.timeout
}

func (f *front) checkDrainedLocked() {
	if f.drained == nil || f.conns > 0 || len(f.listeners) > 0 {
		return
	}
	f.stopTimer()
	if f.givenUp > 0 {
		f.drained.Reject(fmt.Errorf("loop: the drain has aborted %d connections: %w", f.givenUp, os.ErrDeadlineExceeded))
	} else {
		f.drained.Resolve(struct{}{})
	}
}
