//go:build (linux || darwin || freebsd) && !eddy_portable

package netpoll

import (
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"
)

type noteKey struct {
	fd     FD
	filter filter
}

// A scriptedKernel is a process's descriptors and kqueues as kqueue(2) describes them: a note is a pair of a
// descriptor and a filter, is reported for as long as its condition holds, and goes to the back once it has been.
type scriptedKernel struct {
	mu      sync.Mutex
	holds   map[noteKey]bool // the conditions that hold, and whether with EV_EOF
	queues  []*scriptedQueue
	changed chan struct{}

	refusals  map[noteKey]error // of EV_ADD
	unwatched map[FD]error      // from admit
	interrupt bool              // every other change is made, and then gives EINTR
	waitErrs  []error           // for the next waits, even one that is under way
	collected func()            // called once, between the kernel's answer and its return
	changes   int
	triggers  int
	timeouts  []time.Duration
}

type scriptedQueue struct {
	*scriptedKernel
	notes     []noteKey
	triggered bool
	closed    bool
}

// scriptedPoller returns a poller whose kqueues belong to a scripted kernel. All must be closed in the end.
func scriptedPoller(t *testing.T) (*Poller[FD], *scriptedKernel) {
	k := &scriptedKernel{
		holds: map[noteKey]bool{}, refusals: map[noteKey]error{}, unwatched: map[FD]error{}, changed: make(chan struct{}, 1),
	}
	p := &Poller[FD]{backend: Kqueue, newSelector: func() (selector, error) {
		q := &scriptedQueue{scriptedKernel: k}
		k.edit(func() { k.queues = append(k.queues, q) })
		return newKqueue(q)
	}}
	var err error
	p.selector, err = p.newSelector()
	require.NoError(t, err)
	t.Cleanup(func() {
		require.NoError(t, p.Close())
		for _, q := range k.queues {
			require.True(t, q.closed, "a kqueue was left open")
		}
	})
	return p, k
}

// edit changes the kernel's state, and has a wait that is under way look again.
func (k *scriptedKernel) edit(change func()) {
	k.mu.Lock()
	defer k.mu.Unlock()
	change()
	select {
	case k.changed <- struct{}{}:
	default:
	}
}

// ready says what fd is ready for from now on.
func (k *scriptedKernel) ready(fd FD, events Events) {
	k.edit(func() {
		for _, f := range []filter{readFilter, writeFilter} {
			if delete(k.holds, noteKey{fd, f}); events&filters[f] != 0 {
				k.holds[noteKey{fd, f}] = false
			}
		}
	})
}

func (k *scriptedKernel) eof(fd FD, f filter) { k.edit(func() { k.holds[noteKey{fd, f}] = true }) }

func (k *scriptedKernel) failWait(err error) {
	k.edit(func() { k.waitErrs = append(k.waitErrs, err) })
}

// watched returns the filters that the open kqueue has for fd.
func (k *scriptedKernel) watched(fd FD) (events Events) {
	for _, q := range k.queues {
		for _, n := range q.notes {
			if !q.closed && n.fd == fd && n.filter != userFilter {
				events |= filters[n.filter]
			}
		}
	}
	return events
}

func (q *scriptedQueue) admit(fd FD) error { return q.unwatched[fd] }

func (q *scriptedQueue) apply(fd FD, f filter, a action) (err error) {
	q.edit(func() {
		key := noteKey{fd, f}
		i := slices.Index(q.notes, key)
		switch {
		case q.closed:
			err = unix.EBADF
		case a == addNote:
			if err = q.refusals[key]; err == nil && i < 0 {
				q.notes = append(q.notes, key)
			}
		case i < 0:
			err = unix.ENOENT
		case a == deleteNote:
			q.notes = slices.Delete(q.notes, i, i+1)
		default:
			q.triggered = true
			q.triggers++
		}
		if q.changes++; err == nil && q.interrupt && q.changes%2 == 1 {
			err = unix.EINTR
		}
	})
	return err
}

func (q *scriptedQueue) collect(into []note, timeout time.Duration) (int, error) {
	q.mu.Lock()
	q.timeouts = append(q.timeouts, timeout)
	q.mu.Unlock()
	var expired <-chan time.Time
	if timeout >= 0 {
		expired = time.After(timeout)
	}
	for {
		if n, err := q.scan(into); n > 0 || err != nil || timeout == 0 {
			if collected := q.collected; collected != nil {
				q.collected = nil
				collected()
			}
			return n, err
		}
		select {
		case <-q.changed:
		case <-expired:
			return 0, nil
		}
	}
}

func (q *scriptedQueue) scan(into []note) (n int, err error) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if len(q.waitErrs) > 0 {
		err, q.waitErrs = q.waitErrs[0], q.waitErrs[1:]
		return 0, err
	}
	var passed, reported []noteKey
	for _, key := range q.notes {
		eof, holds := q.holds[key]
		if key.filter == userFilter {
			holds = q.triggered
		}
		if !holds || n == len(into) {
			passed = append(passed, key)
			continue
		}
		q.triggered = q.triggered && key.filter != userFilter // EV_CLEAR
		into[n], reported = note{key.fd, key.filter, eof}, append(reported, key)
		n++
	}
	q.notes = slices.Concat(passed, reported)
	return n, nil
}

func (q *scriptedQueue) close() error {
	q.edit(func() { q.closed = true })
	return nil
}
