//go:build race

package testkit

import (
	"runtime"
	"unsafe"
)

const raceEnabled = true

// Between hush and unhush, the race detector takes nothing that the caller does for an order between goroutines.
func hush()   { runtime.RaceDisable() }
func unhush() { runtime.RaceEnable() }

func racesSoFar() int { return runtime.RaceErrors() }

func (e *edge) release() { runtime.RaceReleaseMerge(unsafe.Pointer(e)) }
func (e *edge) acquire() { runtime.RaceAcquire(unsafe.Pointer(e)) }
