//go:build (amd64 || arm64) && !purego

package goroutine

// Cheap says that [Current] takes a few nanoseconds.
const Cheap = true

// Current returns the calling goroutine's ID: the address of the runtime's record of it.
func Current() ID

// leavesStack reports whether the chain of frame pointers leads off the goroutine's stack, instead of ending there. It
// takes a nanosecond or two for each frame.
func leavesStack() bool
