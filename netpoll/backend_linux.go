//go:build !eddy_portable

package netpoll

import (
	"errors"
	"fmt"
	"runtime"

	"golang.org/x/sys/unix"
)

// choose settles the back end. Containers often forbid io_uring, so the default does without it if it must.
func (p *Poller[T]) choose() error {
	p.newSelector = newEpoll
	const android = runtime.GOOS == "android"
	if p.backend == "" && (android || filtered()) {
		p.backend = Epoll
	}
	switch p.backend {
	case Epoll:
		return nil
	case IOUring, "":
		if android {
			return fmt.Errorf("%w: Android kills a process that asks for %s", errors.ErrUnsupported, IOUring)
		}
		r, err := newURing()
		switch {
		case err == nil:
			p.backend, p.ring = IOUring, r
		case p.backend == IOUring:
			return err
		default:
			p.backend = Epoll
		}
		return nil
	}
	return fmt.Errorf("%w: Linux has %s and %s", errors.ErrUnsupported, Epoll, IOUring)
}

// filtered reports whether a seccomp filter judges the process's system calls. One may answer io_uring_setup with
// SIGSYS, as systemd's does by default, and nothing but the call itself would tell.
func filtered() bool {
	mode, err := unix.PrctlRetInt(unix.PR_GET_SECCOMP, 0, 0, 0, 0)
	if err != nil {
		return !errors.Is(err, unix.EINVAL) // A kernel without seccomp gives that, and only a filter gives another.
	}
	return mode != unix.SECCOMP_MODE_DISABLED
}
