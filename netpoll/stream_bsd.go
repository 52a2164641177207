//go:build (darwin || freebsd) && !eddy_portable

package netpoll

import (
	"errors"

	"golang.org/x/sys/unix"

	"github.com/eddy/eddy/internal/transport/fault"
	"github.com/eddy/eddy/internal/transport/sys"
)

const maxBuffers = 64 // in one Send

// Receive is [FD.Read] for a stream socket.
func (fd FD) Receive(p []byte) (int, error) { return fd.Read(p) }

// Send sends as much of the buffers, in order, as a stream socket takes now. It raises no SIGPIPE.
func (fd FD) Send(buffers ...[]byte) (int, error) {
	if len(buffers) == 0 {
		return 0, nil
	}
	buffers = buffers[:min(len(buffers), maxBuffers)]
	room := sys.MaxTransfer // macOS refuses a total that does not fit an int32
	for i, p := range buffers {
		if n := fault.Shorten(min(len(p), room)); n < len(p) {
			buffers = append(buffers[:i:i], p[:n])
			break
		}
		room -= len(p)
	}
	// SO_NOSIGPIPE would do too, but macOS refuses to set it on a connection that was reset before it was accepted.
	// There is no MSG_DONTWAIT, since on macOS only O_NONBLOCK keeps a send from waiting for room.
	return sys.Transferred(sys.Call(fault.Write, "write", func() (int, error) {
		n, err := unix.SendmsgBuffers(int(fd), buffers, nil, nil, unix.MSG_NOSIGNAL)
		if errors.Is(err, unix.EPROTOTYPE) { // macOS gives that while the connection is being torn down.
			err = unix.ECONNRESET
		}
		return n, err
	}))
}
