//go:build !(amd64 || arm64) || purego

package goroutine

// Current returns the calling goroutine's ID: its number.
func Current() ID { return ID(Number()) }
