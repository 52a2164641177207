// want package:"routines: false, unbalanced: 1"

// Package threadlib leaves a thread locked, which is harmless in a program with no routines.
package threadlib

import (
	"runtime"

	"github.com/eddy/eddy/executor"
)

// Pin locks the executor's thread for good.
func Pin(e *executor.Executor) { e.Execute(func() { runtime.LockOSThread() }) }
