//go:build (linux || darwin || freebsd) && !eddy_portable

package netpoll

import (
	"errors"
	"time"

	"golang.org/x/sys/unix"

	"github.com/eddy/eddy/internal/transport/fault"
	"github.com/eddy/eddy/internal/transport/sys"
)

func (k *kqueue) poll(into []event) (int, error) { return k.look(into, 0) }

func (k *kqueue) sleep(into []event, timeout time.Duration) (int, error) {
	defer k.state.Store(awake)
	if !k.state.CompareAndSwap(awake, asleep) {
		timeout = 0
	}
	return k.look(into, min(timeout, 24*time.Hour)) // macOS refuses a very long one
}

func (k *kqueue) look(into []event, timeout time.Duration) (int, error) {
	known := k.beginLook(k.found[:len(into)/2])
	if known > 0 {
		timeout = 0
	}
	var interrupted bool
	start := time.Now()
	n, err := sys.Call(fault.PollWait, "kevent", func() (int, error) {
		left := timeout
		if interrupted && timeout > 0 {
			left = max(timeout-time.Since(start), 0)
		}
		interrupted = true // if there is another call
		return k.kernel.collect(k.found[known:len(into)], left)
	})
	if err != nil && !errors.Is(err, unix.ETIMEDOUT) { // macOS has been seen to give that: go.dev/issue/59679
		return 0, err
	}
	return k.translate(k.found[:known+max(n, 0)], into), nil
}

// beginLook counts a look, and makes up the notes that the kernel would not take.
func (k *kqueue) beginLook(into []note) (n int) {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.looks++
	for fd := range k.broken {
		if n == len(into) {
			break
		}
		into[n] = note{fd, writeFilter, true}
		n++
	}
	return n
}

// translate makes one event of a descriptor's two notes. It drops those that it cannot be sure of: if they are
// true, the next look has them again.
func (k *kqueue) translate(notes []note, into []event) (n int) {
	k.mu.Lock()
	defer k.mu.Unlock()
	for _, note := range notes {
		w := k.watches[note.fd]
		if note.filter == userFilter || w == nil {
			continue
		}
		ready := filters[note.filter]
		if note.eof && note.filter == readFilter { // some kernels tell a pipe's writer in no other way
			ready |= Writable
		}
		switch k.looks {
		case w.added:
		case w.seen:
			into[w.index].ready |= ready
		default:
			w.seen, w.index, into[n] = k.looks, n, event{w.token, ready}
			n++
		}
	}
	return n
}

func (k *kqueue) wake() {
	if k.state.Swap(woken) == asleep {
		_ = k.apply(0, userFilter, triggerNote) // it takes no memory, and so fails only once the kqueue is closed
	}
}
