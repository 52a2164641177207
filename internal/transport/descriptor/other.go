//go:build !unix

package descriptor

// KeepNonblocking does nothing.
func KeepNonblocking(uintptr) {}

// StopLingering does nothing.
func StopLingering(uintptr) {}

// CarriesMessages returns false.
func CarriesMessages(uintptr) bool { return false }

// HungUp returns false.
func HungUp(uintptr, error) bool { return false }
