package executor

import (
	"github.com/eddy/eddy/internal/core/goroutine"
	"github.com/eddy/eddy/internal/core/trap"
	"github.com/eddy/eddy/promise"
)

// call runs a user's callback on the executor's goroutine. If the callback does not return, that is reported and
// passed to failed. After a Goexit, call does not return either, and serve starts another goroutine.
func (e *Executor) call(fn func(), failed func(error)) {
	e.noteActivity()
	if observer := e.seams.Observer; observer != nil {
		observer.Begin()
		defer observer.End()
	}
	e.protect(fn, failed)
}

// callOrphan lets a listener block no more than it could have on the executor: what it waits for may be queued behind it.
func (e *Executor) callOrphan(listener func()) {
	goroutine.Enter(new(goroutine.Local))
	defer goroutine.Leave()
	e.protect(listener, func(error) {})
}

func (e *Executor) protect(fn func(), failed func(error)) {
	trap.Run(fn, func(err *promise.PanicError) {
		defer failed(err) // even if OnPanic ends the goroutine
		e.report(err)
	})
}

func (e *Executor) report(err *promise.PanicError) {
	e.meters.panics.Add(1)
	if e.cfg.OnPanic == nil {
		e.logPanic("eddy: a callback did not return", err)
		return
	}
	trap.Run(func() { e.cfg.OnPanic(err) }, func(second *promise.PanicError) {
		e.logPanic("eddy: a callback did not return", err)
		e.logPanic("eddy: OnPanic did not return either", second)
	})
}

func (e *Executor) logPanic(message string, err *promise.PanicError) {
	e.Logger().Error(message, "error", err, "stack", string(err.Stack))
}
