//go:build !eddy_portable

package netpoll

import (
	"errors"
	"fmt"
)

// choose settles the back end. Containers often forbid io_uring, so the default does without it if it must.
func (p *Poller[T]) choose() error {
	p.newSelector = newEpoll
	switch p.backend {
	case Epoll:
		return nil
	case IOUring, "":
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
