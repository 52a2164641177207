//go:build (darwin || freebsd) && !eddy_portable

package netpoll

import (
	"errors"
	"fmt"
	"time"

	"golang.org/x/sys/unix"

	"github.com/eddy/eddy/internal/transport/fault"
	"github.com/eddy/eddy/internal/transport/sys"
)

// choose settles the back end.
func (p *Poller[T]) choose() error {
	if p.backend != "" && p.backend != Kqueue {
		return fmt.Errorf("%w: macOS and FreeBSD have %s", errors.ErrUnsupported, Kqueue)
	}
	p.backend, p.newSelector = Kqueue, openKqueue
	return nil
}

func openKqueue() (selector, error) {
	fd, err := sys.Call(fault.PollCreate, "kqueue", unix.Kqueue)
	if err != nil {
		return nil, err
	}
	unix.CloseOnExec(fd) // a fork does not inherit a kqueue, so there is no race with one
	return newKqueue(&bsdQueue{fd: fd})
}

// A bsdQueue is the [kernelQueue] of a real kernel.
type bsdQueue struct {
	fd    int
	found [maxEvents]unix.Kevent_t // the polling goroutine's own
}

// admit refuses what epoll does, with its error. A kqueue takes a regular file, and is silent at its end.
func (*bsdQueue) admit(fd FD) error {
	var stat unix.Stat_t
	err := unix.Fstat(int(fd), &stat)
	if kind := stat.Mode & unix.S_IFMT; err == nil && (kind == unix.S_IFREG || kind == unix.S_IFDIR) {
		return unix.EPERM
	}
	return err
}

// apply gives no room for events, so the call takes none and cannot block, and an error is its own result.
func (q *bsdQueue) apply(fd FD, f filter, a action) error {
	kind := [...]int{readFilter: unix.EVFILT_READ, writeFilter: unix.EVFILT_WRITE, userFilter: unix.EVFILT_USER}[f]
	var change [1]unix.Kevent_t
	unix.SetKevent(&change[0], int(fd), kind, [...]int{addNote: unix.EV_ADD, deleteNote: unix.EV_DELETE, triggerNote: 0}[a])
	if a == triggerNote {
		change[0].Fflags = unix.NOTE_TRIGGER
	} else if f == userFilter {
		change[0].Flags |= unix.EV_CLEAR
	}
	_, err := unix.Kevent(q.fd, change[:], nil, nil)
	return err
}

func (q *bsdQueue) collect(into []note, timeout time.Duration) (int, error) {
	var limit *unix.Timespec
	if timeout >= 0 {
		limit = new(unix.NsecToTimespec(int64(timeout)))
	}
	n, err := unix.Kevent(q.fd, nil, q.found[:len(into)], limit)
	if err != nil {
		return 0, err
	}
	for i, found := range q.found[:n] {
		into[i] = note{fd: FD(found.Ident), filter: userFilter, eof: found.Flags&unix.EV_EOF != 0}
		switch found.Filter {
		case unix.EVFILT_READ:
			into[i].filter = readFilter
		case unix.EVFILT_WRITE:
			into[i].filter = writeFilter
		}
	}
	return n, nil
}

func (q *bsdQueue) close() error { return FD(q.fd).Close() }
