//go:build linux

package child

import (
	"fmt"
	"os"
	"runtime"
	"time"

	"golang.org/x/sys/unix"
)

// Resident returns how many bytes of the process are in memory.
func (p *Process) Resident() (float64, error) {
	statm, err := os.ReadFile(fmt.Sprintf("/proc/%d/statm", p.pid))
	if err != nil {
		return 0, err
	}
	var size, pages int
	_, err = fmt.Sscan(string(statm), &size, &pages)
	return float64(pages * os.Getpagesize()), err
}

// OwnCPU is [Process.CPU] for the calling process.
func OwnCPU() time.Duration {
	var t unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_PROCESS_CPUTIME_ID, &t) // fails only for a clock that does not exist
	return time.Duration(t.Nano())
}

// OwnAllocations returns how many objects the calling process has allocated.
func OwnAllocations() float64 {
	var m runtime.MemStats
	runtime.ReadMemStats(&m)
	return float64(m.Mallocs)
}
