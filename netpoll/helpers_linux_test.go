//go:build !eddy_portable

package netpoll

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"
)

func errorOf[T any](_ T, err error) error { return err }

func pollerOn(t *testing.T, backend Backend) *Poller[string] {
	p, err := New[string](backend)
	if err != nil && backend == IOUring {
		t.Skip(err)
	}
	require.NoError(t, err)
	t.Cleanup(func() { _ = p.Close() })
	return p
}

func onLinuxBackends(t *testing.T, test func(*testing.T, *Poller[string])) {
	for _, backend := range []Backend{Epoll, IOUring} {
		t.Run(string(backend), func(t *testing.T) { test(t, pollerOn(t, backend)) })
	}
}

func closeLater(t *testing.T, fd FD) FD {
	t.Cleanup(func() { require.NoError(t, fd.Close()) })
	return fd
}

// loosePair returns two connected sockets that the caller closes.
func loosePair(t *testing.T) (a, b FD) {
	fds, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_NONBLOCK|unix.SOCK_CLOEXEC, 0)
	require.NoError(t, err)
	return FD(fds[0]), FD(fds[1])
}

func streamPair(t *testing.T) (a, b FD) {
	a, b = loosePair(t)
	return closeLater(t, a), closeLater(t, b)
}

// readable returns a socket that has a byte to read.
func readable(t *testing.T) FD {
	a, b := streamPair(t)
	require.NoError(t, errorOf(b.Send([]byte("x"))))
	return a
}

func added(t *testing.T, p *Poller[string], fd FD, interest Events, name string) Token {
	token, err := p.Add(fd, interest, name)
	require.NoError(t, err)
	return token
}

// reports returns the events of one Wait.
func reports(t *testing.T, p *Poller[string], timeout time.Duration) map[string]Events {
	require.NoError(t, errorOf(p.Wait(timeout)))
	events := map[string]Events{}
	for name, ready, ok := p.Next(); ok; name, ready, ok = p.Next() {
		events[name] = ready
	}
	return events
}
