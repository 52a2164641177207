//go:build !eddy_portable

package sock

import (
	"net"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/eddy/eddy/netpoll"
)

const longEnough = 20 * time.Second

func errorOf[T any](_ T, err error) error { return err }

func closeLater(t *testing.T, fd netpoll.FD) netpoll.FD {
	t.Cleanup(func() { require.NoError(t, fd.Close()) })
	return fd
}

func awaitReady(t *testing.T, fd netpoll.FD, events netpoll.Events) {
	n, err := -1, error(unix.EINTR)
	for err == unix.EINTR { //nolint:errorlint // a bare errno
		n, err = unix.Poll([]unix.PollFd{{Fd: int32(fd), Events: map[netpoll.Events]int16{netpoll.Readable: unix.POLLIN, netpoll.Writable: unix.POLLOUT}[events]}}, int(longEnough.Milliseconds()))
	}
	require.NoError(t, err)
	require.Equal(t, 1, n)
}

// listening returns a listener's descriptor and address, or skips the test if the machine has no such loopback.
func listening(t *testing.T, network, address string) (netpoll.FD, net.Addr) {
	nl, err := net.Listen(network, address)
	if err != nil && network == "tcp6" {
		t.Skip(err)
	}
	require.NoError(t, err)
	if unixListener, ok := nl.(*net.UnixListener); ok {
		unixListener.SetUnlinkOnClose(false)
	}
	defer nl.Close()
	fd, err := netpoll.Dup(nl.(syscall.Conn))
	require.NoError(t, err)
	return fd, nl.Addr()
}
