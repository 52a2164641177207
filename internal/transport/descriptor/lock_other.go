//go:build !(linux || darwin || freebsd)

package descriptor

import (
	"errors"
	"fmt"
)

// LockDirectory fails.
func LockDirectory(path string) (unlock func(), err error) {
	return nil, fmt.Errorf("locking %s: %w", path, errors.ErrUnsupported)
}
