//go:build !eddy_portable

package netpoll

import (
	"encoding/binary"
	"math"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"

	"github.com/eddy/eddy/internal/core/spin"
	"github.com/eddy/eddy/internal/transport/fault"
)

// A doze is a short sleep in epoll_wait itself. A sleep on Go's poller costs four more system calls and two switches of
// threads, which is most of the work for one busy connection. But a doze keeps its P. So it is only for a loop whose last sleep
// was brisk, while no goroutine is waiting for a P, and a real sleep comes at least once in longestDoze.
//
// A doze sets dozing and then looks at the epoll's woken; wake does the reverse. So it is either left out, or ended by the bell.
type dozer struct {
	dozing atomic.Bool
	mu     sync.Mutex // keeps a ring from a bell that is being closed
	bell   int        // an eventfd in the epoll instance; -1 until the first doze

	// The sleeping goroutine's own.
	brisk bool
	since time.Time // the last real sleep
}

const (
	briskSleep  = 200 * time.Microsecond
	longestDoze = time.Millisecond // the least that epoll_wait can be told
)

// bellToken is no registration's, whose generations are odd.
var bellToken = Token{slot: math.MaxInt32}

func (e *epoll) mayDoze(now time.Time, timeout time.Duration) bool {
	d := &e.dozer
	if !d.brisk || now.Sub(d.since) > longestDoze || timeout >= 0 && timeout < 2*longestDoze {
		return false
	}
	if crowd, ok := spin.Crowd(); !ok || crowd > 0 {
		return false
	}
	return d.bell >= 0 || e.hangBell()
}

// hangBell reports whether there is one now. Without it the loop only sleeps as usual.
func (e *epoll) hangBell() bool {
	bell, err := unix.Eventfd(0, unix.EFD_CLOEXEC|unix.EFD_NONBLOCK)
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
	n, err := call(fault.PollWait, "epoll_wait", func() (int, error) {
		return unix.EpollWait(e.fd, e.found[:len(into)], int(longestDoze/time.Millisecond))
	})
	return e.translate(into, max(n, 0)), err
}

func (d *dozer) ring() {
	if !d.dozing.Load() {
		return
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	var one [8]byte
	binary.NativeEndian.PutUint64(one[:], 1)
	_, _ = unix.Write(d.bell, one[:]) // if it fails, the doze ends within a millisecond
}

func (d *dozer) takeBell() (fd int) {
	d.mu.Lock()
	defer d.mu.Unlock()
	fd, d.bell = d.bell, -1
	return fd
}
