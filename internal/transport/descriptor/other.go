//go:build !unix

package descriptor

import (
	"errors"
	"fmt"
)

// KeepNonblocking does nothing.
func KeepNonblocking(uintptr) {}

// StopLingering does nothing.
func StopLingering(uintptr) {}

// CarriesMessages returns false.
func CarriesMessages(uintptr) bool { return false }

// HungUp returns false.
func HungUp(uintptr, error) bool { return false }

// SetBacklog fails, since Windows ignores a second listen.
func SetBacklog(uintptr, int) error {
	return fmt.Errorf("setting the backlog: %w", errors.ErrUnsupported)
}
