package loop_test

import (
	"crypto/tls"
	"errors"
	"net"
	"os"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/eddy/eddy/internal/checks/conformance"
	"github.com/eddy/eddy/internal/checks/testcert"
	"github.com/eddy/eddy/loop"
)

func TestSyscallConnGivesThePeersCredentialsAndTCPInfo(t *testing.T) {
	r, server := conformance.NewRig(t, conformance.RealTime(t, "unix")), new(end)
	plainPeer(r, server)
	raw, err := server.Conn().SyscallConn()
	require.NoError(t, err)
	require.NoError(t, raw.Control(func(fd uintptr) {
		peer, err := unix.GetsockoptUcred(int(fd), unix.SOL_SOCKET, unix.SO_PEERCRED)
		require.NoError(t, err)
		assert.EqualValues(t, os.Getpid(), peer.Pid)
		r.Write(server.Conn(), "no lock is held")
	}))
	assert.ErrorIs(t, raw.Read(nil), errors.ErrUnsupported)
	server.Conn().Abort(nil)
	r.Saw(server, "close")
	assert.ErrorIs(t, raw.Control(func(uintptr) {}), net.ErrClosed)

	r = newRig(t)
	r.Server = func(cfg *loop.ConnConfig) { cfg.TLS, _ = testcert.Pair(t) }
	r.Client = func(cfg *loop.ConnConfig) { cfg.TLS = &tls.Config{InsecureSkipVerify: true} }
	accepted, _ := r.Connect(new(end), new(end))
	raw, err = accepted.SyscallConn()
	require.NoError(t, err)
	require.NoError(t, raw.Control(func(fd uintptr) {
		info, err := unix.GetsockoptTCPInfo(int(fd), unix.IPPROTO_TCP, unix.TCP_INFO)
		require.NoError(t, err)
		assert.EqualValues(t, unix.BPF_TCP_ESTABLISHED, info.State)
	}))

	r = conformance.NewRig(t, conformance.RealTime(t, "local"))
	accepted, _ = r.Connect(new(end), new(end))
	assert.ErrorIs(t, errOf(accepted.SyscallConn()), errors.ErrUnsupported)
	assert.ErrorIs(t, errOf(r.Listen(new(end)).File()), errors.ErrUnsupported)
}

func TestAListenersFileKeepsTheBacklogAndThePathForItsSuccessor(t *testing.T) {
	for _, network := range []string{"tcp", "unix"} {
		r := conformance.NewRig(t, conformance.RealTime(t, network))
		old, err := r.Home.ListenWith(network, r.Address(nil), loop.ListenConfig{Backlog: 7})
		require.NoError(t, err)
		f, err := old.File()
		require.NoError(t, err)
		conformance.Must(r, old.Drain(time.Minute))
		assert.ErrorIs(t, errOf(old.File()), net.ErrClosed)
		waiting := plainDial(t, old.Addr())

		nl, err := net.FileListener(f)
		require.NoError(t, err)
		if network == "tcp" { // for a listener, Linux has the backlog's limit in this field
			info, err := unix.GetsockoptTCPInfo(int(f.Fd()), unix.IPPROTO_TCP, unix.TCP_INFO)
			require.NoError(t, err)
			assert.EqualValues(t, 7, info.Sacked)
		}
		successor, err := loop.AdoptListener(nl, loop.ListenConfig{Handler: echoHandler, Backlog: 9})
		require.NoError(t, errors.Join(err, f.Close()))
		conformance.Must(r, r.Away.Register(successor))
		roundTrip(t, waiting, "hello")
	}
}

func TestReplaceStaleTakesOnlyADeadSocketsPlace(t *testing.T) {
	r := conformance.NewRig(t, conformance.RealTime(t, "unix"))
	replace := func(path string) error {
		return errOf(r.Home.ListenWith("unix", path, loop.ListenConfig{Handler: echoHandler, ReplaceStale: true}))
	}
	path := r.Address(nil)
	bound, err := unix.Socket(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	require.NoError(t, errors.Join(err, unix.Bind(bound, &unix.SockaddrUnix{Name: path})))
	assert.ErrorIs(t, replace(path), syscall.EADDRINUSE, "it lives, though it does not listen yet")
	require.NoError(t, unix.Close(bound))
	assert.ErrorIs(t, errOf(r.Home.Listen("unix", path, nil, loop.ConnConfig{})), syscall.EADDRINUSE)

	var rivals sync.WaitGroup
	var winners atomic.Int32
	for range 8 {
		rivals.Go(func() {
			if replace(path) == nil {
				winners.Add(1)
			}
		})
	}
	rivals.Wait()
	assert.EqualValues(t, 1, winners.Load())
	roundTrip(t, plainDial(t, &net.UnixAddr{Net: "unix", Name: path}), "hello")
	assert.EqualValues(t, 1, r.Home.Stats().Accepted, "to look at a live socket makes no connection")

	require.NoError(t, os.WriteFile(path+".txt", []byte("precious"), 0o600))
	assert.ErrorIs(t, replace(path+".txt"), syscall.EADDRINUSE)
	assert.FileExists(t, path+".txt")
}

// Guarantee C17.
func TestAFileThatSendfileRefusesIsRead(t *testing.T) {
	r, server := newRig(t), new(end)
	nc := plainPeer(r, server)
	want, err := os.ReadFile("/proc/self/cmdline")
	require.NoError(t, err)
	f, err := os.Open("/proc/self/cmdline")
	require.NoError(t, err)
	defer f.Close()
	conformance.Must(r, server.Conn().SendFile(f, 0, int64(len(want))))
	hear(t, nc, string(want))

	dir, err := os.Open(t.TempDir())
	require.NoError(t, err)
	defer dir.Close()
	assert.ErrorIs(t, conformance.Failure(r, server.Conn().SendFile(dir, 0, 1)), syscall.EISDIR)
}
