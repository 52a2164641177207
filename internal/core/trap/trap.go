// Package trap catches panics and runtime.Goexit in callbacks.
package trap

import (
	"fmt"
	"runtime"
	"runtime/debug"
)

// Fault is the shape of promise.PanicError, which this package cannot import.
type Fault interface {
	~struct {
		Value any
		Stack []byte
		Actor string
	}
}

// Run calls fn, and then caught if fn did not return. A panic ends there. Goexit, for which Value is nil,
// cannot be stopped: it goes on after caught, and Run does not return.
func Run[F Fault](fn func(), caught func(*F)) {
	returned := false
	defer func() {
		if !returned {
			caught(describe[F](recover()))
		}
	}()
	fn()
	returned = true
}

// Pass is like [Run], but a panic goes on after caught, and an enclosing Run receives the same *F.
func Pass[F Fault](fn func(), caught func(*F)) {
	var fault *F
	Run(fn, func(f *F) {
		fault = f
		caught(f)
	})
	if fault != nil {
		panic(fault)
	}
}

func describe[F Fault](recovered any) *F {
	if passed, ok := recovered.(*F); ok && passed != nil {
		return passed
	}
	if recovered == nil {
		return &F{Stack: innermostFrames()}
	}
	return &F{Value: recovered, Stack: debug.Stack()}
}

// innermostFrames is the stack of a Goexit. Earlier ones may lie beneath it, and debug.Stack would walk them all.
func innermostFrames() (stack []byte) {
	var pcs [64]uintptr
	frames := runtime.CallersFrames(pcs[:runtime.Callers(1, pcs[:])])
	for more := true; more; {
		var f runtime.Frame
		f, more = frames.Next()
		stack = fmt.Appendf(stack, "%s(...)\n\t%s:%d\n", f.Function, f.File, f.Line)
	}
	return stack
}
