//go:build !(amd64 || arm64) || purego

package goroutine

// Cheap is false because [Current] takes microseconds.
const Cheap = false

// Current returns the calling goroutine's ID: its number.
func Current() ID { return ID(Number()) }

// leavesStack cannot be ruled out without frame pointers.
func leavesStack() bool { return true }
