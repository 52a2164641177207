// Package alarm makes one of Go's timers punctual.
//
// An idle Go program waits for its timers in epoll_wait, which counts in milliseconds, so they fire up to a millisecond
// late. But any event ends that wait, and then the runtime looks at its timers. An Alarm is such an event: a timerfd
// in Go's poller, which nobody reads. So the sleeper needs no system call that holds a P, and a testing/synctest bubble
// sees only its timer.
package alarm

import (
	"os"
	"time"

	"golang.org/x/sys/unix"
)

const (
	tolerance = 5 * time.Microsecond // the timerfd is set this much later, and left as it is for a time that is this close
	longest   = 24 * time.Hour       // fits any timespec
)

// An Alarm belongs to one goroutine. The zero value is ready to use, and has no descriptor until it is set.
type Alarm struct {
	file *os.File
	fd   int
	at   time.Time
}

// Set has the runtime look at its timers after d. Call it after setting the timer. If the kernel refuses, as when
// there is no descriptor left, that timer is only as punctual as any other.
func (a *Alarm) Set(d time.Duration) {
	if d > longest {
		return
	}
	at := time.Now().Add(d)
	if a.at.Sub(at).Abs() <= tolerance && a.file != nil {
		return
	}
	if a.file == nil {
		fd, err := unix.TimerfdCreate(unix.CLOCK_MONOTONIC, unix.TFD_CLOEXEC|unix.TFD_NONBLOCK)
		if err != nil {
			return
		}
		a.file, a.fd = os.NewFile(uintptr(fd), "timerfd"), fd // NewFile gives a non-blocking descriptor to the poller
	}
	a.at = at
	_ = unix.TimerfdSettime(a.fd, 0, &unix.ItimerSpec{Value: unix.NsecToTimespec(int64(d + tolerance))}, nil)
}

// Close releases the descriptor.
func (a *Alarm) Close() {
	if a.file != nil {
		_ = a.file.Close() // nothing was written
		a.file = nil
	}
}
