//go:build !eddy_portable

package sock

import (
	"io"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/eddy/eddy/netpoll"
)

// Guarantee C15.
func TestCloseDoesNotLingerAndTheRestIsStillDelivered(t *testing.T) {
	a, b := established(t, "tcp", "127.0.0.1:0", netpoll.Options{WriteBuffer: 1 << 20, Control: func(fd uintptr) error {
		return unix.SetsockoptLinger(int(fd), unix.SOL_SOCKET, unix.SO_LINGER, &unix.Linger{Onoff: 1, Linger: 3600})
	}})
	p, unread := make([]byte, 1<<20), 0
	for n, err := a.Send(p); err == nil; n, err = a.Send(p) {
		unread += n
	}
	closed := make(chan error, 1)
	go func() { closed <- a.Close() }()
	select {
	case err := <-closed:
		require.NoError(t, err)
	case <-time.After(longEnough):
		require.FailNow(t, "Close waits for the peer")
	}

	var err error
	for err == nil {
		awaitReady(t, b, netpoll.Readable)
		var n int
		n, err = b.Receive(p)
		unread -= n
	}
	assert.Same(t, io.EOF, err)
	assert.Zero(t, unread)
}
