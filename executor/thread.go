package executor

import (
	"context"
	"runtime"
	"runtime/pprof"

	"github.com/eddy/eddy/internal/core/goroutine"
	"github.com/eddy/eddy/internal/core/thread"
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

// serve takes turns until the executor is finished, or a callback ends the goroutine.
func (e *Executor) serve(releaseThread func()) {
	pprof.SetGoroutineLabels(pprof.WithLabels(context.Background(), pprof.Labels("executor", e.cfg.Name)))
	goroutine.Enter(&e.local)
	e.owner.Store(uint64(goroutine.Current()))
	defer func() {
		e.owner.Store(0) // the runtime will give this ID to another goroutine
		goroutine.Leave()
		releaseThread()
		if e.phase == finished {
			e.terminate()
		} else {
			e.seams.Host.Start(e.main)
		}
	}()
	if e.stalls != nil {
		e.stalls.follow()
	}
	e.prepareThread()
	e.takeTurns()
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
