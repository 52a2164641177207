//go:build (amd64 || arm64) && !purego

package spin

// Relax tells the processor that the caller is busy-waiting.
func Relax()
