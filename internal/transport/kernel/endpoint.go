//go:build (linux || darwin || freebsd) && !eddy_portable

package kernel

import (
	"errors"
	"net"
	"os"

	"golang.org/x/sys/unix"

	"github.com/eddy/eddy/internal/transport"
	"github.com/eddy/eddy/netpoll"
)

// An endpoint is a descriptor and its registration.
type endpoint struct {
	local  net.Addr
	poller *transport.Poller // nil while detached
	token  netpoll.Token
	fd     netpoll.FD
	shut   bool // a stream socket's writing half is closed; here it takes no room
}

func (e *endpoint) LocalAddr() net.Addr { return e.local }

func (e *endpoint) Attach(poller *transport.Poller, sink transport.Sink) (err error) {
	if poller == nil {
		return errors.New("a simulated loop cannot watch a real descriptor")
	}
	// Most channels want to read at once, and that then takes no further system call. To one that does not,
	// this is a report for no reason.
	if e.token, err = poller.Add(e.fd, netpoll.Readable, sink); err == nil {
		e.poller = poller
	}
	return err
}

func (e *endpoint) Detach() {
	if e.poller != nil {
		_ = e.poller.Remove(e.token) // the token is dead either way, and the poller rebuilds itself if need be
		e.poller = nil
	}
}

func (e *endpoint) Want(events netpoll.Events) error { return e.poller.Set(e.token, events) }

func (e *endpoint) Close() error {
	e.Detach()
	return e.fd.Close()
}

func (e *endpoint) dup() (int, error) {
	fd, err := unix.FcntlInt(uintptr(e.fd), unix.F_DUPFD_CLOEXEC, 0)
	return fd, os.NewSyscallError("fcntl", err)
}

func (e *endpoint) duplicate() (*os.File, error) {
	fd, err := e.dup()
	if err != nil {
		return nil, err
	}
	return os.NewFile(uintptr(fd), e.local.Network()+":"+e.local.String()), nil
}

// Lend implements [transport.Lender] with a duplicate, so that the channel need not wait for it to close its own.
func (e *endpoint) Lend() (func(use func(fd uintptr)) error, error) {
	fd, err := e.dup()
	return func(use func(fd uintptr)) error {
		defer netpoll.FD(fd).Close()
		use(uintptr(fd))
		return nil
	}, err
}
