package seam

import "github.com/eddy/eddy/internal/core/goroutine"

// A Job is an entry in an executor's queue.
type Job interface {
	// Counted reports whether the job counts toward MaxPending, and may be dropped by ShutdownNow. It is asked just
	// before Run, and is true once at most for a job that runs more than once.
	Counted() bool
	Run()
	// Fail is called when Run panicked or, with ErrShutdown, in place of Run.
	Fail(err error)
}

// A Shortcut lets a future reach one of eddy's own executors more cheaply than through promise.Executor.
type Shortcut struct {
	// Executor is the one that it leads to, and Loop the loop around that, or nil.
	Executor, Loop executor
	// Dispatch is the executor's Dispatch. It spares the caller the allocation of a function value.
	Dispatch func(Job)
	// Local is what [goroutine.Mine] returns on the executor.
	Local *goroutine.Local
}

// ShortcutTo returns the Shortcut to ex, or nil. There is none to a user's type that embeds an executor, since that
// may have a Dispatch of its own.
func ShortcutTo(ex executor) *Shortcut {
	if door, ok := ex.(interface{ shortcut() *Shortcut }); ok {
		if s := door.shortcut(); ex == s.Executor || ex == s.Loop {
			return s
		}
	}
	return nil
}
