//go:build (linux || darwin || freebsd) && !eddy_portable

package netpoll

// This file compiles on Linux too, where its tests run against a scripted kernel.

import (
	"errors"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"

	"github.com/eddy/eddy/internal/transport/fault"
	"github.com/eddy/eddy/internal/transport/sys"
)

// A filter is a kind of kevent, and an action is what to do to one. Their numbers differ between kernels.
type (
	filter uint8
	action uint8
)

const (
	readFilter  filter = iota // EVFILT_READ
	writeFilter               // EVFILT_WRITE
	userFilter                // EVFILT_USER, with EV_CLEAR
)

const (
	addNote     action = iota // EV_ADD
	deleteNote                // EV_DELETE
	triggerNote               // NOTE_TRIGGER
)

// A note is a kevent as the kernel returns it.
type note struct {
	fd     FD
	filter filter
	eof    bool
}

// A kernelQueue is the system calls on one kqueue. Errors are bare errnos.
type kernelQueue interface {
	// admit fails for a descriptor that is not open, or that the kernel would watch and never report.
	admit(fd FD) error
	// apply makes one change. It asks for no receipt, so a refusal is its error and never an EV_ERROR note.
	apply(fd FD, f filter, a action) error
	// collect waits without end if the timeout is negative.
	collect(into []note, timeout time.Duration) (int, error)
	close() error
}

// A kqueue sleeps in kevent. Go's own poller cannot do that for it: it asks to hear when a descriptor is writable,
// which a kqueue refuses.
//
// sleep moves state from awake to asleep, and back to awake when it is over. wake sets woken, and triggers the user
// event if it found asleep. So a wake-up that comes early is in state, where a poll cannot swallow it.
type kqueue struct {
	kernel kernelQueue
	state  atomic.Int32

	// Guarded by mu. A kevent's udata is a pointer in Go, and on 32 bits too small for a token.
	mu      sync.Mutex
	watches map[FD]*watch
	broken  map[FD]struct{} // wanted writable, but pipes with no reader, for which FreeBSD refuses a note
	looks   uint64          // begun so far

	found [maxEvents]note // the polling goroutine's own
}

const (
	awake = iota
	asleep
	woken
)

type watch struct {
	token Token
	added uint64 // during or after this look, whose notes may be for an earlier descriptor with the same number
	seen  uint64 // the last look that had an event for it
	index int    // of that event
}

// The notes that make up an interest. With none, the kernel has nothing to report, not even a hang-up.
var filters = [...]Events{readFilter: Readable, writeFilter: Writable}

// newKqueue takes over kernel, even if it fails.
func newKqueue(kernel kernelQueue) (selector, error) {
	k := &kqueue{kernel: kernel, watches: map[FD]*watch{}, broken: map[FD]struct{}{}}
	if err := k.apply(0, userFilter, addNote); err != nil {
		return nil, errors.Join(err, kernel.close())
	}
	return k, nil
}

func (k *kqueue) apply(fd FD, f filter, a action) error {
	err := sys.Do(fault.PollChange, "kevent", func() error { return k.kernel.apply(fd, f, a) })
	if a == deleteNote && errors.Is(err, unix.ENOENT) { // a call that a signal interrupts has made its change
		return nil
	}
	return err
}

func (k *kqueue) add(fd FD, token Token, interest Events) error {
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.watches[fd] != nil { // the kernel would let the second registration replace the first
		return os.NewSyscallError("kevent", unix.EEXIST)
	}
	if err := k.kernel.admit(fd); err != nil {
		return os.NewSyscallError("kevent", err)
	}
	if err := k.setInterestLocked(fd, 0, interest); err != nil {
		return err
	}
	k.watches[fd] = &watch{token: token, added: k.looks}
	return nil
}

func (k *kqueue) change(fd FD, _ Token, from, to Events) error {
	k.mu.Lock()
	defer k.mu.Unlock()
	return k.setInterestLocked(fd, from, to)
}

// setInterestLocked does all of it or nothing.
func (k *kqueue) setInterestLocked(fd FD, from, to Events) error {
	if err := k.setFilterLocked(fd, readFilter, from, to); err != nil {
		return err
	}
	if err := k.setFilterLocked(fd, writeFilter, from, to); err != nil {
		return errors.Join(err, k.setFilterLocked(fd, readFilter, to, from))
	}
	return nil
}

func (k *kqueue) setFilterLocked(fd FD, f filter, from, to Events) error {
	switch events := filters[f]; {
	case from&events == to&events:
		return nil
	case to&events != 0:
		err := k.apply(fd, f, addNote)
		if f != writeFilter || !errors.Is(err, unix.EPIPE) {
			return err
		}
		k.broken[fd] = struct{}{}
		k.wake()
		return nil
	case f == writeFilter:
		delete(k.broken, fd)
	}
	return k.apply(fd, f, deleteNote)
}

func (k *kqueue) remove(fd FD, interest Events) error {
	k.mu.Lock()
	defer k.mu.Unlock()
	delete(k.watches, fd)
	return errors.Join(k.setFilterLocked(fd, readFilter, interest, 0), k.setFilterLocked(fd, writeFilter, interest, 0))
}

func (k *kqueue) close() error { return k.kernel.close() }
