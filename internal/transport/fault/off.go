//go:build !eddy_faults

package fault

// At returns the error with which the call is to fail, in place of being made, or nil.
func At(Call) error { return nil }

// Shorten returns how many of n bytes a write is to offer the kernel.
func Shorten(n int) int { return n }
