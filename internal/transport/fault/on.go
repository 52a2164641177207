//go:build eddy_faults

package fault

import "sync/atomic"

// A Plan decides the faults. Any goroutine may call its functions, and either may be nil.
type Plan struct {
	At      func(Call) error
	Shorten func(n int) int
}

var plan atomic.Pointer[Plan]

// Inject follows p until stop is called.
func Inject(p Plan) (stop func()) {
	plan.Store(&p)
	return func() { plan.Store(nil) }
}

// At returns the error with which the call is to fail, in place of being made, or nil.
func At(call Call) error {
	if p := plan.Load(); p != nil && p.At != nil {
		return p.At(call)
	}
	return nil
}

// Shorten returns how many of n bytes a write is to offer the kernel.
func Shorten(n int) int {
	if p := plan.Load(); p != nil && p.Shorten != nil && n > 1 {
		return p.Shorten(n)
	}
	return n
}
