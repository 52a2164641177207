package executor

import (
	"context"
	"errors"
	"runtime"

	"github.com/eddy/eddy/internal/core/goroutine"
	"github.com/eddy/eddy/internal/core/thread"
	"github.com/eddy/eddy/internal/core/trap"
	"github.com/eddy/eddy/promise"
)

// main is the executor's goroutine: the first, and each that takes over after a runtime.Goexit.
func (e *Executor) main() {
	if e.cfg.Unlocked {
		e.serve(func() {})
		return
	}
	thread.Lock(func() {
		restoreName := thread.SetName(e.cfg.Name)
		altered := len(e.cfg.CPUs) > 0 || e.cfg.OnThread != nil
		e.serve(func() {
			// A goroutine that exits while locked ends its thread. That is right only for an altered one.
			if !altered {
				restoreName()
				runtime.UnlockOSThread()
			}
		})
	})
}

// Run runs an executor that has [Config.Manual] on the caller's goroutine and thread, until it has terminated, and
// returns what [Executor.Terminated] has. Use it in main, or for a library that is bound to one thread. For the
// process's main thread, call [runtime.LockOSThread] in an init function too.
//
// The thread keeps its name. If a callback calls [runtime.Goexit], the executor goes on, on the same thread, and the
// caller's goroutine ends in place of Run's return; until then it keeps the frames of each such callback. On any
// executor's goroutine Run returns [promise.ErrWouldBlock].
func (e *Executor) Run() (Report, error) {
	if goroutine.OnExecutor() {
		return Report{}, promise.ErrWouldBlock
	}
	started, err := e.claim()
	switch {
	case err != nil:
		return Report{}, err
	case !started: // it closed before it had any work
	case e.cfg.Unlocked:
		e.serve(func() {})
	default:
		runtime.LockOSThread()
		e.serve(func() {
			if len(e.cfg.CPUs) == 0 { // or other goroutines would come to run on a pinned thread
				runtime.UnlockOSThread()
			}
		})
	}
	return e.Terminated().Await(context.Background())
}

// claim makes the caller the goroutine of a manual executor, and reports whether that needs one.
func (e *Executor) claim() (started bool, err error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	switch {
	case !e.cfg.Manual:
		return false, errors.New("executor: Run needs Config.Manual")
	case e.ran:
		return false, errors.New("executor: Run was called before")
	}
	e.ran = true
	e.signalLocked()
	return e.started, nil
}

// serve takes turns until the executor is finished, or a callback ends the goroutine.
func (e *Executor) serve(releaseThread func()) {
	e.restoreLabel()
	defer func() {
		e.routines.leaveThread()
		releaseThread()
		if e.phase == finished {
			e.terminate()
		} else {
			e.seams.Host.Start(e.main)
		}
	}()
	e.stay(goroutine.Number(), e.prepareThread)
}

// stay takes turns after prepare. A runtime.Goexit cannot be stopped, but a deferred call can put it off. So while the
// executor is bound to its thread, by routines or by Run, it goes on in such a call.
func (e *Executor) stay(number uint64, prepare func()) {
	defer func() {
		if fault := recover(); fault != nil {
			panic(fault) // the library's own, since it traps those of callbacks
		}
		e.routines.stacks.drop(len(e.routines.stacks.spare))
		for e.routines.count.Load() > 0 && !e.cfg.Unlocked {
			e.shelter()
		}
		if e.cfg.Manual && e.phase != finished {
			e.stay(number, func() {})
		}
	}()
	e.own(number, func() {
		prepare()
		e.takeTurns()
	})
}

// shelter takes turns in a coroutine, which keeps a further Goexit to itself, so that the stack does not grow. It has the
// rule on thread locks that routines have, and so must not outlast them by a single callback.
func (e *Executor) shelter() {
	var c trap.Coroutine
	c.Start(func() { e.own(goroutine.Number(), e.takeTurns) })
	e.sheltered = true
	c.Resume()
	e.sheltered = false
}

func (e *Executor) mustLeaveShelter() bool { return e.sheltered && e.routines.count.Load() == 0 }

// own makes the calling goroutine the executor's while it runs fn. To find its number costs a walk of its stack.
func (e *Executor) own(number uint64, fn func()) {
	goroutine.Enter(&e.local)
	e.owner.Store(uint64(goroutine.Current()))
	e.number.Store(number)
	defer func() {
		e.owner.Store(0) // the runtime will give this ID to another goroutine
		goroutine.Leave()
	}()
	defer e.unwindIfHalted()
	fn()
}

func (e *Executor) prepareThread() {
	if len(e.cfg.CPUs) > 0 {
		if err := thread.Pin(e.cfg.CPUs); err != nil {
			e.Logger().Error("eddy: cannot pin the thread", "cpus", e.cfg.CPUs, "error", err)
		}
	}
	if hook := e.cfg.OnThread; hook != nil {
		// A hook that ends its goroutine would end each that takes over, too.
		e.call(hook, func(error) { e.cfg.OnThread = func() {} })
	}
}
