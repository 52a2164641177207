//go:build !eddy_portable

package netpoll

import (
	"io"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"
)

// Guarantee C15.
func TestCloseDoesNotLingerAndTheRestIsStillDelivered(t *testing.T) {
	a, b := established(t, "tcp", "127.0.0.1:0", Options{WriteBuffer: 1 << 20, Control: func(fd uintptr) error {
		return unix.SetsockoptLinger(int(fd), unix.SOL_SOCKET, unix.SO_LINGER, &unix.Linger{Onoff: 1, Linger: 3600})
	}})
	p, unread := make([]byte, 1<<20), 0
	for n, err := 0, error(nil); err == nil; unread += n {
		n, err = a.Send(p)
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
	for n := 0; err == nil; unread -= n {
		awaitReady(t, b, Readable)
		n, err = b.Receive(p)
	}
	assert.Same(t, io.EOF, err)
	assert.Zero(t, unread)
}
