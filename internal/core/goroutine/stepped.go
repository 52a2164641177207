package goroutine

import (
	"sync"
	"sync/atomic"
)

// A Stepper is a simulation, as a goroutine that it has started for blocking work sees it.
type Stepper interface {
	// Wait returns true in a step of its own once ready is true, which the simulation asks between its steps. It returns
	// false if the simulation has ended, and the caller then has to wait by itself.
	Wait(ready func() bool) bool

	// Crashed is closed when the goroutine's host crashes.
	Crashed() <-chan struct{}

	// Proceed follows a wait that the simulation does not know of. It returns once the host is neither paused nor crashed.
	Proceed()
}

var (
	steppers     sync.Map // from a goroutine's ID to its Stepper
	stepperCount atomic.Int32
)

// EnterStepped gives the calling goroutine a Stepper until it calls leave.
func EnterStepped(s Stepper) (leave func()) {
	id := Current()
	steppers.Store(id, s)
	stepperCount.Add(1)
	return func() {
		steppers.Delete(id)
		stepperCount.Add(-1)
	}
}

// Stepped returns the Stepper of the calling goroutine, or nil.
func Stepped() Stepper {
	if stepperCount.Load() == 0 {
		return nil
	}
	entry, _ := steppers.Load(Current())
	s, _ := entry.(Stepper)
	return s
}
