//go:build !linux

package descriptor

// ConnectAtOnce does nothing, since only Linux puts off a connect.
func ConnectAtOnce(uintptr) {}

// AwaitsFastOpen returns false.
func AwaitsFastOpen(uintptr) bool { return false }
