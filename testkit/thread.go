package testkit

import (
	"iter"
	"runtime"
	"time"

	"github.com/eddy/eddy/internal/core/trap"
)

// A thread is an executor's goroutine: it has an identity and a stack of its own, as in production, but runs only while
// the driver waits for it.
//
// A search runs it as a coroutine, which is quicker. But the runtime ends the process at a switch of coroutines if either
// side has locked its thread, so a search drops such locks first. The goroutine of a test is not the simulation's to unlock,
// so there each thread is a goroutine like any other.
type thread struct {
	activity
	resume func() // nil until its first step
	yield  func() bool
	stop   func()

	depth  int  // of nested callbacks
	called bool // this step has had its callback
	ended  bool
	exited bool // by Goexit, and so still has to unwind

	// What it does between two callbacks, such as to send, belongs to the first in a trace.
	step, arrival int
	site          string
}

// start makes main a thread.
func (s *Sim) start(owner *life, main func()) {
	th := &thread{activity: activity{owner: owner}}
	th.run = func() error {
		s.stepThread(th, main)
		return nil
	}
	s.wake(&th.activity, 0)
}

func (s *Sim) stepThread(th *thread, main func()) {
	if th.ended { // woken just as it ended
		return
	}
	if th.resume == nil {
		th.launch(main, s.coroutines)
		s.threads[th] = struct{}{}
	}
	if s.sent.Load() {
		s.sent.Store(false)
	}
	s.running, th.called = th, false
	if s.journal.detailed {
		s.swapCause(th)
		defer s.swapCause(th)
	}
	th.resume()
	if th.exited {
		isolate(th.stop)
	}
	if th.ended {
		delete(s.threads, th)
	}
	s.running = nil
}

func (s *Sim) swapCause(th *thread) {
	s.mu.Lock()
	defer s.mu.Unlock()
	j := &s.journal
	j.current, th.step = th.step, j.current
	j.cause, th.site = th.site, j.cause
	j.arrival, th.arrival = th.arrival, j.arrival
}

func (th *thread) launch(main func(), coroutine bool) {
	if !coroutine {
		relay := trap.StartRelay(func(yield func() bool) {
			th.yield = yield
			defer func() { th.ended = true }()
			main()
		})
		th.resume, th.stop = relay.Resume, relay.Stop
		return
	}
	next, stop := iter.Pull(func(yield func(struct{}) bool) {
		th.yield = func() bool {
			unlockThread()
			return yield(struct{}{})
		}
		th.live(main)
	})
	th.resume, th.stop = func() { next() }, stop
}

// maxLocks is how often one step may lock its thread. Nothing tells how often it has, but to unlock it once more is harmless.
const maxLocks = 16

func unlockThread() {
	for range maxLocks {
		runtime.UnlockOSThread()
	}
}

// live keeps a Goexit from the driver, to which iter.Pull would pass it on: the thread yields in mid-exit, and another
// goroutine takes the blow.
func (th *thread) live(main func()) {
	returned := false
	defer unlockThread()
	defer func() {
		th.ended = true
		if fault := recover(); fault != nil {
			panic(fault) // the library's own, since it traps those of callbacks
		}
		if !returned {
			th.exited = true
			th.yield()
		}
	}()
	main()
	returned = true
}

// pause ends the running thread's step. It gets another after d, or when it is woken.
func (s *Sim) pause(d time.Duration) {
	th := s.running
	s.wake(&th.activity, d)
	if !th.yield() {
		runtime.Goexit()
	}
}

// stopThreads ends the threads that a shutdown could not.
func (s *Sim) stopThreads() {
	for _, m := range s.members {
		m.core.Halt()
	}
	for th := range s.threads {
		s.running = th
		isolate(th.stop)
	}
	clear(s.threads)
	for _, m := range s.members {
		m.unwindRoutines()
	}
}

// unwindRoutines is for a halted executor that was between two threads, after a Goexit. A thread unwinds the routines
// as it ends, so this gives it one that ends at its first pause, which comes before any callback.
func (m *member) unwindRoutines() {
	if m.executor.Stats().Routines > 0 {
		m.sim.running = &thread{called: true, yield: func() bool { return false }}
		isolate(*m.main.Load())
	}
}

// isolate calls fn, and returns even if that ends its goroutine.
func isolate(fn func()) {
	done := make(chan struct{})
	go func() {
		defer close(done)
		fn()
	}()
	<-done
}
