//go:build !unix && !windows

package descriptor

// IsIPv6Only returns false.
func IsIPv6Only(uintptr) bool { return false }

// MaxDatagram returns zero.
func MaxDatagram(uintptr) int { return 0 }
