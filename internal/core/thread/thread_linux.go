package thread

import (
	"fmt"
	"os"
	"runtime"
	"unsafe"

	"golang.org/x/sys/unix"
)

// name is a thread's name as prctl(2) takes it: up to 15 bytes and a NUL.
type name [16]byte

func isMain() bool { return unix.Gettid() == unix.Getpid() }

// SetName names the calling thread, and returns a function that puts the old name back. A name that is too
// long loses its middle, since the members of a group differ at the end.
func SetName(s string) (restore func()) {
	const head, tail = 11, 4
	if len(s) > head+tail {
		s = s[:head] + s[len(s)-tail:]
	}
	var old, next name
	copy(next[:], s)
	old.prctl(unix.PR_GET_NAME)
	next.prctl(unix.PR_SET_NAME)
	return func() { old.prctl(unix.PR_SET_NAME) }
}

// prctl fails only for a bad address, or in a sandbox; the name is an aid that a program can do without.
func (n *name) prctl(option uintptr) {
	_, _, _ = unix.RawSyscall(unix.SYS_PRCTL, option, uintptr(unsafe.Pointer(n)), 0)
}

// CheckCPUs returns an error unless the process may run on each of cpus.
func CheckCPUs(cpus []int) error {
	var allowed unix.CPUSet
	if err := unix.SchedGetaffinity(unix.Getpid(), &allowed); err != nil {
		return os.NewSyscallError("sched_getaffinity", err)
	}
	for _, cpu := range cpus {
		if cpu < 0 || !allowed.IsSet(cpu) {
			return fmt.Errorf("CPU %d is not one of the %d that this process may use", cpu, runtime.NumCPU())
		}
	}
	return nil
}

// Pin confines the calling thread to cpus.
func Pin(cpus []int) error {
	var set unix.CPUSet
	for _, cpu := range cpus {
		set.Set(cpu)
	}
	return os.NewSyscallError("sched_setaffinity", unix.SchedSetaffinity(0, &set))
}

// Yield lets another thread that is waiting for this CPU have it. Unlike runtime.Gosched, it keeps the P.
func Yield() { _, _, _ = unix.RawSyscall(unix.SYS_SCHED_YIELD, 0, 0, 0) }

// ID tells the calling thread from every other that is alive.
func ID() (id int, ok bool) { return unix.Gettid(), true }
