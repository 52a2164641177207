package loop

import (
	"errors"
	"fmt"
	"net"
	"syscall"

	"github.com/eddy/eddy/internal/transport"
)

// SyscallConn gives access to the connection's descriptor, to ask for such things as the peer's credentials or
// TCP_INFO. Only Control works, since reading and writing are the loop's. Any goroutine may call it. The number that it
// passes may be a duplicate's, and is good during the call only.
//
// A connection that has no descriptor gives [errors.ErrUnsupported].
func (c *Conn) SyscallConn() (syscall.RawConn, error) {
	raw := rawConn{c}
	if err := raw.Control(func(uintptr) {}); err != nil {
		return nil, err
	}
	return raw, nil
}

type rawConn struct{ c *Conn }

var errRawIO = fmt.Errorf("only the loop reads and writes a connection's descriptor: %w", errors.ErrUnsupported)

func (r rawConn) Read(func(uintptr) bool) error  { return r.c.opError("raw-read", errRawIO) }
func (r rawConn) Write(func(uintptr) bool) error { return r.c.opError("raw-write", errRawIO) }

func (r rawConn) Control(use func(fd uintptr)) error {
	control, err := r.lend()
	if err == nil {
		err = control(use)
	}
	if err != nil {
		return r.c.opError("raw-control", err)
	}
	return nil
}

func (r rawConn) lend() (control func(func(uintptr)) error, err error) {
	r.c.mu.Lock()
	defer r.c.mu.Unlock()
	switch lender, ok := r.c.wire.(transport.Lender); {
	case !ok:
		return nil, transport.ErrNoSocket
	case r.c.status.has(statusReleased):
		return nil, net.ErrClosed
	default:
		return lender.Lend()
	}
}
