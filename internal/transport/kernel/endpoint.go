//go:build (linux || darwin || freebsd) && !eddy_portable

package kernel

import (
	"errors"
	"net"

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
