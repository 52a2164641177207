//go:build !eddy_portable

package netpoll

import (
	"math"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"

	"github.com/eddy/eddy/internal/core/spin"
	"github.com/eddy/eddy/internal/transport/fault"
	"github.com/eddy/eddy/internal/transport/sys"
)

// A doze is a short sleep in epoll_wait itself. A sleep on Go's poller costs four more system calls and two switches of
// threads, which is most of the work for one busy connection. But a doze keeps its P. So it is only for a loop whose last sleep
// was brisk, while no goroutine is waiting for a P, and a real sleep comes at least once in longestDoze.
//
// A timeout for each doze would cost as much as the rest, so one timer, the bell, ends a whole spell of them.
//
// A doze sets dozing and then looks at the epoll's woken; wake does the reverse. So it is either left out, or ended by the bell.
type dozer struct {
	dozing atomic.Bool
	mu     sync.Mutex // keeps a ring from a bell that is being closed
	bell   int        // a timerfd in the epoll instance; -1 until the first doze

	// The sleeping goroutine's own.
	brisk bool
	spell spell
}

type spell uint8

const (
	unbegun spell = iota
	begun         // the bell is set
	over          // it has rung, and no real sleep has followed
)

const (
	briskSleep  = 200 * time.Microsecond
	longestDoze = time.Millisecond
)

// bellToken is no registration's, whose generations are odd.
var bellToken = Token{slot: math.MaxInt32}

func (e *epoll) mayDoze(timeout time.Duration) bool {
	d := &e.dozer
	if !d.brisk || d.spell == over || timeout >= 0 && timeout < 2*longestDoze {
		return false
	}
	if crowd, ok := spin.Crowd(); !ok || crowd > 0 {
		return false
	}
	if d.spell == unbegun && (d.bell >= 0 || e.hangBell()) && d.set(longestDoze) == nil {
		d.spell = begun
	}
	return d.spell == begun
}

func (d *dozer) set(after time.Duration) error {
	return unix.TimerfdSettime(d.bell, 0, &unix.ItimerSpec{Value: unix.NsecToTimespec(int64(after))}, nil)
}

// hangBell reports whether there is one now. Without it the loop only sleeps as usual.
func (e *epoll) hangBell() bool {
	bell, err := unix.TimerfdCreate(unix.CLOCK_MONOTONIC, unix.TFD_CLOEXEC|unix.TFD_NONBLOCK)
	if err != nil {
		return false
	}
	if control(e.fd, unix.EPOLL_CTL_ADD, bell, unix.EPOLLIN|unix.EPOLLET, bellToken) != nil { // each ring is an edge, so nobody reads it
		_ = unix.Close(bell) // nothing was written
		return false
	}
	e.dozer.mu.Lock()
	defer e.dozer.mu.Unlock()
	e.dozer.bell = bell
	return true
}

func (e *epoll) doze(into []event) (int, error) {
	e.dozer.dozing.Store(true)
	defer e.dozer.dozing.Store(false)
	if e.woken.Load() {
		return 0, nil
	}
	n, err := sys.Call(fault.PollWait, "epoll_wait", func() (int, error) {
		return unix.EpollWait(e.fd, e.found[:len(into)], -1)
	})
	return e.translate(into, max(n, 0)), err
}

func (d *dozer) ring() {
	if !d.dozing.Load() {
		return
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	_ = d.set(1) // if it fails, the doze ends within a millisecond
}

func (d *dozer) takeBell() (fd int) {
	d.mu.Lock()
	defer d.mu.Unlock()
	fd, d.bell = d.bell, -1
	return fd
}
