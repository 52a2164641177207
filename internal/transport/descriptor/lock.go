//go:build linux || darwin || freebsd

package descriptor

import (
	"errors"
	"fmt"
	"os"
	"time"

	"golang.org/x/sys/unix"
)

// LockDirectory takes a directory's advisory lock. It may run on a loop, so it gives up after about 100 ms.
func LockDirectory(path string) (unlock func(), err error) {
	dir, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	unlock = func() {
		_ = unix.Flock(int(dir.Fd()), unix.LOCK_UN) // a child that is being started may have a duplicate
		_ = dir.Close()
	}
	for range 100 {
		if err = unix.Flock(int(dir.Fd()), unix.LOCK_EX|unix.LOCK_NB); !errors.Is(err, unix.EWOULDBLOCK) {
			break
		}
		time.Sleep(time.Millisecond)
	}
	if err != nil {
		unlock()
		return nil, fmt.Errorf("locking %s: %w", path, err)
	}
	return unlock, nil
}
