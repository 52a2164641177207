//go:build !eddy_portable

package netpoll

import (
	"errors"
	"os"
	"sync/atomic"
	"syscall"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/eddy/eddy/internal/transport/fault"
	"github.com/eddy/eddy/internal/transport/sys"
)

// An epoll sleeps on Go's own poller, because a goroutine that blocks in epoll_wait keeps its P, and the goroutines
// queued there wait for milliseconds. Go's poller watches a gate: a second epoll instance, which holds the first and
// a timerfd. The gate is open only during a sleep, so the events of a busy loop do not wake the runtime's threads.
//
// wake sets woken and then ends the gate's read deadline. sleep sets the deadline and then looks at woken. So either
// sleep sees the flag, or its deadline is the one that is ended.
type epoll struct {
	fd, gateFD, timerFD int
	gate                *os.File
	raw                 syscall.RawConn
	woken               atomic.Bool
	dozer               dozer

	// The sleeping goroutine's own.
	found   [maxEvents]unix.EpollEvent
	timerAt time.Time // zero if the timerfd is not set
	attempt func(uintptr) bool
	current sleepState
}

// A sleepState is what look needs to know of the current sleep.
type sleepState struct {
	into   []event
	until  time.Time // zero if there is no timeout
	opened bool
	n      int
	err    error
}

const (
	// The timerfd is precise, but Go looks at its poller only every 10 ms while all Ps are busy, and at its timers
	// far more often. So the read deadline follows close behind.
	backstop = 200 * time.Microsecond

	// The timerfd is left as it is if that is this close to what a sleep wants.
	timerTolerance = 5 * time.Microsecond

	longestSleep = 24 * time.Hour // fits any timespec

	gateEntries = 2 // the first epoll instance and the timerfd
)

func newEpoll() (selector, error) {
	e := &epoll{fd: -1, gateFD: -1, timerFD: -1, dozer: dozer{bell: -1}}
	e.attempt = e.look
	if err := e.open(); err != nil {
		return nil, errors.Join(err, e.close())
	}
	return e, nil
}

func (e *epoll) open() (err error) {
	create := func() (int, error) { return unix.EpollCreate1(unix.EPOLL_CLOEXEC) }
	if e.fd, err = sys.Call(fault.PollCreate, "epoll_create1", create); err != nil {
		return err
	}
	if e.gateFD, err = sys.Call(fault.PollCreate, "epoll_create1", create); err != nil {
		return err
	}
	if e.timerFD, err = sys.Call(fault.PollCreate, "timerfd_create", func() (int, error) {
		return unix.TimerfdCreate(unix.CLOCK_MONOTONIC, unix.TFD_CLOEXEC|unix.TFD_NONBLOCK)
	}); err != nil {
		return err
	}
	if err := errors.Join(
		control(e.gateFD, unix.EPOLL_CTL_ADD, e.fd, 0, Token{}),
		control(e.gateFD, unix.EPOLL_CTL_ADD, e.timerFD, unix.EPOLLIN, Token{}),
		sys.Do(fault.Option, "fcntl", func() error { return unix.SetNonblock(e.gateFD, true) }), // or NewFile would not poll it
	); err != nil {
		return err
	}
	e.gate = os.NewFile(uintptr(e.gateFD), "epoll")
	if err := e.gate.SetReadDeadline(time.Time{}); err != nil { // fails if Go's poller refused the gate
		return err
	}
	e.raw, err = e.gate.SyscallConn()
	return err
}

func control(epfd, op, fd int, events uint32, token Token) error {
	return sys.Do(fault.PollChange, "epoll_ctl", func() error {
		return unix.EpollCtl(epfd, op, fd, &unix.EpollEvent{Events: events, Fd: int32(token.slot), Pad: int32(token.generation)})
	})
}

// mask returns the flags for interest. Errors and hang-ups cannot be masked, only limited to one report.
func mask(interest Events) uint32 {
	return [...]uint32{unix.EPOLLONESHOT, unix.EPOLLIN, unix.EPOLLOUT, unix.EPOLLIN | unix.EPOLLOUT}[interest&(Readable|Writable)]
}

func (e *epoll) add(fd FD, token Token, interest Events) error {
	return control(e.fd, unix.EPOLL_CTL_ADD, int(fd), mask(interest), token)
}

func (e *epoll) change(fd FD, token Token, _, to Events) error {
	return control(e.fd, unix.EPOLL_CTL_MOD, int(fd), mask(to), token)
}

func (e *epoll) remove(fd FD, _ Events) error {
	return control(e.fd, unix.EPOLL_CTL_DEL, int(fd), 0, Token{})
}

// collect puts up to limit of an epoll instance's events in found, without waiting.
func (e *epoll) collect(epfd, limit int) (int, error) {
	return sys.Call(fault.PollWait, "epoll_pwait", func() (int, error) {
		return sys.Result(unix.RawSyscall6(unix.SYS_EPOLL_PWAIT, uintptr(epfd), uintptr(unsafe.Pointer(&e.found)), uintptr(limit), 0, 0, 0))
	})
}

func (e *epoll) poll(into []event) (int, error) {
	n, err := e.collect(e.fd, len(into))
	if err != nil {
		return 0, err
	}
	return e.translate(into, n), nil
}

// translate puts the first n of found into events, and returns how many that makes.
func (e *epoll) translate(events []event, n int) (kept int) {
	for _, found := range e.found[:n] {
		token := Token{uint32(found.Fd), uint32(found.Pad)}
		if token == bellToken {
			e.dozer.spell = over
			continue
		}
		var ready Events
		if found.Events&(unix.EPOLLIN|unix.EPOLLERR|unix.EPOLLHUP) != 0 {
			ready |= Readable
		}
		if found.Events&(unix.EPOLLOUT|unix.EPOLLERR|unix.EPOLLHUP) != 0 {
			ready |= Writable
		}
		events[kept] = event{token, ready}
		kept++
	}
	return kept
}

func (e *epoll) sleep(into []event, timeout time.Duration) (n int, err error) {
	start := time.Now()
	defer func() { e.dozer.brisk = n > 0 && time.Since(start) < briskSleep }()
	if e.mayDoze(timeout) {
		if n, err = e.doze(into); n > 0 || err != nil || e.woken.Swap(false) {
			return n, err
		}
	}
	if e.dozer.spell == over {
		e.dozer.spell = unbegun
	}
	var deadline time.Time
	e.current = sleepState{into: into}
	if timeout >= 0 {
		e.current.until = start.Add(min(timeout, longestSleep))
		deadline = e.current.until.Add(backstop)
	}
	if err := e.gate.SetReadDeadline(deadline); err != nil {
		return 0, err
	}
	defer e.woken.Store(false)
	if e.woken.Load() {
		return e.poll(into)
	}
	if err := e.raw.Read(e.attempt); err != nil && !errors.Is(err, os.ErrDeadlineExceeded) {
		e.current.err = err
	}
	if e.current.opened {
		e.current.err = errors.Join(e.current.err, control(e.gateFD, unix.EPOLL_CTL_MOD, e.fd, 0, Token{}))
	}
	return e.current.n, e.current.err
}

// look is called before the goroutine parks, and after the gate has woken it. It reports whether the sleep is over.
func (e *epoll) look(uintptr) bool {
	s := &e.current
	if !s.opened {
		s.opened = true
		var ready int
		if ready, s.err = e.openGate(s.until); s.err != nil || ready == 0 {
			return s.err != nil
		}
	}
	s.n, s.err = e.poll(s.into)
	return true
}

// openGate returns how many of the gate's entries are ready already, since Go's poller is edge-triggered and hears
// only of what happens from now on. It must be the gate that is asked. gVisor keeps an entry listed as ready until a
// look finds that it is not, and announces no event for one that is listed.
func (e *epoll) openGate(until time.Time) (ready int, err error) {
	if err := errors.Join(control(e.gateFD, unix.EPOLL_CTL_MOD, e.fd, unix.EPOLLIN, Token{}), e.setTimer(until)); err != nil {
		return 0, err
	}
	return e.collect(e.gateFD, gateEntries)
}

// setTimer makes the timerfd expire at the given time, or never if that is zero.
func (e *epoll) setTimer(at time.Time) error {
	var spec unix.ItimerSpec
	left := backstop
	if !at.IsZero() {
		left = max(time.Until(at), 1)
		spec.Value = unix.NsecToTimespec(int64(left))
	}
	if at.Sub(e.timerAt).Abs() <= timerTolerance && left >= backstop {
		return nil
	}
	e.timerAt = at
	return sys.Do(fault.PollTimer, "timerfd_settime", func() error { return unix.TimerfdSettime(e.timerFD, 0, &spec, nil) })
}

func (e *epoll) wake() {
	e.woken.Store(true)
	e.dozer.ring()
	_ = e.gate.SetReadDeadline(time.Unix(0, 1)) // it fails only once the gate is closed
}

func (e *epoll) close() (err error) {
	if e.gate != nil {
		err, e.gateFD = e.gate.Close(), -1
	}
	for _, fd := range []int{e.gateFD, e.fd, e.timerFD, e.dozer.takeBell()} {
		if fd >= 0 {
			err = errors.Join(err, FD(fd).Close())
		}
	}
	return err
}
