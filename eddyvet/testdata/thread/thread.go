// want package:"routines: true"

// Package thread locks threads in a program that has routines.
package thread

import (
	"context"
	"runtime"

	"github.com/eddy/eddy/executor"
)

func lock() { runtime.LockOSThread() }

func pin() func() {
	runtime.LockOSThread()
	return runtime.UnlockOSThread
}

func unbalanced(e *executor.Executor, early bool) {
	e.Execute(func() { runtime.LockOSThread() })         // want `^runtime.LockOSThread is left unbalanced on an executor.*deferred UnlockOSThread`
	e.Execute(func() { runtime.UnlockOSThread() })       // want `^runtime.UnlockOSThread is left unbalanced`
	e.Execute(func() { defer runtime.UnlockOSThread() }) // want `^runtime.UnlockOSThread is left unbalanced`
	e.Execute(func() { lock() })                         // want `through lock\) is left unbalanced`
	e.Execute(func() {
		runtime.LockOSThread() // want `is left unbalanced`
		if early {
			return
		}
		runtime.UnlockOSThread()
	})
}

func balanced(e *executor.Executor, wanted bool, unlock func()) {
	runtime.LockOSThread()
	_ = executor.Config{OnThread: runtime.LockOSThread}
	e.Execute(func() {
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
	})
	e.Execute(func() {
		defer runtime.UnlockOSThread()
		lock()
	})
	e.Execute(func() { defer pin()() })
	e.Execute(func() {
		lock()
		defer unlock()
	})
	e.Execute(func() {
		if wanted {
			runtime.LockOSThread()
		}
		if wanted {
			runtime.UnlockOSThread()
		}
	})
	e.Execute(func() { go lock() })
}

func acrossWaits(scope *executor.Scope) {
	scope.Async(func(ctx context.Context) error {
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		return executor.Yield(ctx) // want `executor.Yield suspends the routine after runtime.LockOSThread \(thread.go:\d+\).*before the wait`
	})
	scope.Async(func(ctx context.Context) error {
		defer pin()()
		return executor.Yield(ctx) // want `suspends the routine after`
	})
	scope.Async(func(ctx context.Context) error {
		defer executor.Yield(ctx)
		runtime.LockOSThread()
		runtime.UnlockOSThread()
		return executor.Yield(ctx)
	})
}
