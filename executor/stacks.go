package executor

import (
	"cmp"
	"context"
	"runtime/pprof"
	"slices"
	"sync/atomic"
	"time"

	"github.com/eddy/eddy/internal/core/goroutine"
	"github.com/eddy/eddy/internal/core/list"
	"github.com/eddy/eddy/internal/core/trap"
	"github.com/eddy/eddy/promise"
)

// A stack is a coroutine that runs one routine after another. To grow a new one would take half of a short routine's time.
type stack struct {
	trap.Coroutine
	id      goroutine.ID
	creator uint64   // the number of the goroutine that started it
	routine *routine // or nil

	// What only a routine that has started needs is here, so that each need not allocate it.
	waiter       list.Node[goroutine.Waker] // guarded by the lock of what it waits for
	upstream     context.Context            // its context's parent, which can end that with no call of Wake; nil if it is known not to
	waitCtx      context.Context            // of the Suspend that has just begun, if that needs watching
	watch        *watch                     // of the context that was watched last; or nil
	watching     list.Node[*stack]
	waitingSince time.Duration
	waitsIn      *Semaphore      // or nil
	streak       uint16          // calls of Pace since it was resumed
	place        waitPlace       // for the routine's waits in a line
	labels       context.Context // for the routine, until it begins; or nil for the executor's
}

// stacks are those that no routine has. Only the executor's goroutine uses them, but for due.
type stacks struct {
	spare  []*stack
	unused int         // so many of the first have not been needed since the last trim
	stop   func() bool // the timer for the next; or nil
	due    atomic.Bool
}

const (
	maxSpareStacks = 256
	// A stack that is not needed from one trim to the next is let go.
	trimEvery = time.Second
)

func (e *Executor) takeStack() *stack {
	all := &e.routines.stacks
	if last := len(all.spare) - 1; last >= 0 {
		s := all.spare[last]
		all.spare[last], all.spare, all.unused = nil, all.spare[:last], min(all.unused, last)
		return s
	}
	s := &stack{creator: e.number.Load()}
	s.Start(func() { s.main(e) })
	s.Resume() // only to learn its ID
	goroutine.Adopt(s.id, &e.local)
	return s
}

// main keeps its frame small, so that a simple routine can wait on the stack that it began with.
func (s *stack) main(e *Executor) {
	s.id = goroutine.Current()
	defer s.leave(e)
	call := func() { s.routine.body.call() }
	caught := func(fault *promise.PanicError) { s.routine.fault = fault }
	for s.label(e); s.next(); s.label(e) {
		trap.Run(call, caught)
		s.routine = nil
	}
}

//go:noinline
func (*stack) label(e *Executor) { pprof.SetGoroutineLabels(cmp.Or(e.label, context.Background())) }

// next waits for a routine, and reports whether there is one.
func (s *stack) next() bool {
	s.Suspend()
	if s.labels != nil {
		pprof.SetGoroutineLabels(s.labels)
		s.labels = nil
	}
	return s.routine != nil
}

// leave cannot wait for the resumer, before whose next step the runtime may give the ID to another goroutine.
func (s *stack) leave(e *Executor) {
	e.guest.CompareAndSwap(uint64(s.id), 0)
	goroutine.Forget(s.id)
}

func (e *Executor) keepStack(s *stack) {
	all := &e.routines.stacks
	if len(all.spare) == maxSpareStacks || e.sheltered {
		s.Resume()
		return
	}
	all.spare = append(all.spare, s)
	if all.stop == nil && e.seams.Tracer == nil { // in a simulation the timer would be a step
		e.trimLater()
	}
}

func (e *Executor) trimLater() {
	all := &e.routines.stacks
	all.unused = len(all.spare)
	all.stop = e.seams.Host.AfterFunc(trimEvery, func() {
		all.due.Store(true)
		e.wake()
	})
}

func (e *Executor) trimStacks() {
	all := &e.routines.stacks
	all.due.Store(false)
	all.drop(all.unused)
	if len(all.spare) > 0 {
		e.trimLater()
	}
}

// drop ends the first n, and stops the timer.
func (all *stacks) drop(n int) {
	if all.stop != nil {
		all.stop()
	}
	for _, s := range all.spare[:n] {
		s.Resume()
	}
	all.spare, all.unused, all.stop = slices.Delete(all.spare, 0, n), 0, nil
}
