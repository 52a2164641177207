//go:build !(amd64 || arm64) || purego

package spin

// Relax would tell the processor that the caller is busy-waiting, which takes assembly.
func Relax() {}
