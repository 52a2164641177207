//go:build (amd64 || arm64) && !purego

package goroutine

// Cheap says that [Current] takes a few nanoseconds.
const Cheap = true

// Current returns the calling goroutine's ID: the address of the runtime's record of it.
func Current() ID
