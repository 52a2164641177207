//go:build !linux

package thread

import (
	"errors"
	"fmt"
	"runtime"
)

var errAffinity = fmt.Errorf("CPU affinity on %s: %w", runtime.GOOS, errors.ErrUnsupported)

func isMain() bool { return false }

// SetName does nothing: without cgo, only Linux can name a thread.
func SetName(string) (restore func()) { return func() {} }

// CheckCPUs fails: only Linux can pin a thread.
func CheckCPUs([]int) error { return errAffinity }

// Pin fails, as CheckCPUs does.
func Pin([]int) error { return errAffinity }

// Yield does nothing outside Linux.
func Yield() {}

// ID fails outside Linux.
func ID() (id int, ok bool) { return 0, false }
