//go:build linux && !eddy_portable

package loop_test

import (
	"bytes"
	"errors"
	"log/slog"
	"net"
	"os"
	"strconv"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/eddy/eddy/executor"
	"github.com/eddy/eddy/internal/checks/conformance"
	"github.com/eddy/eddy/loop"
	"github.com/eddy/eddy/promise"
)

// These tests depend on the process's table of descriptors, so none is parallel.

// descriptors returns what each open descriptor refers to.
func descriptors(t *testing.T) map[int]string {
	entries, err := os.ReadDir("/proc/self/fd")
	require.NoError(t, err)
	open := map[int]string{}
	for _, e := range entries {
		fd, _ := strconv.Atoi(e.Name())
		if target, err := os.Readlink("/proc/self/fd/" + e.Name()); err == nil { // the directory's own is gone
			open[fd] = target
		}
	}
	return open
}

// plugHoles takes every free number that is below one in use, so that the next to be closed is the next to be used.
func plugHoles(t *testing.T) {
	highest := 0
	for fd := range descriptors(t) {
		highest = max(highest, fd)
	}
	for fd := 0; fd < highest; {
		var err error
		fd, err = unix.Open(os.DevNull, unix.O_CLOEXEC, 0)
		require.NoError(t, err)
		plug := fd
		t.Cleanup(func() { assert.NoError(t, unix.Close(plug)) })
	}
}

func rawSocket(t *testing.T) (int, *os.File) {
	fd, err := unix.Socket(unix.AF_INET, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	require.NoError(t, err)
	require.NoError(t, unix.SetsockoptTimeval(fd, unix.SOL_SOCKET, unix.SO_RCVTIMEO, &unix.Timeval{Sec: 20}))
	f := os.NewFile(uintptr(fd), "socket")
	t.Cleanup(func() { _ = f.Close() })
	return fd, f
}

func loopback(port int) unix.Sockaddr {
	return &unix.SockaddrInet4{Addr: [4]byte{127, 0, 0, 1}, Port: port}
}

// Guarantee C8.
func TestASuccessorWithTheSameDescriptorGetsNothingOfAClosedConnections(t *testing.T) {
	onEachRig(t, func(t *testing.T, r *rig) {
		first, second, third, far := new(end), new(end), new(end), conformance.Echoing()
		to, dialed := r.Listen(far).Addr().String(), make(chan *promise.Future[*loop.Conn], 1)
		handler := r.Track(third)
		first.Script.OnData = func(_ *loop.Conn, in []byte) int {
			second.Conn().Abort(nil)
			return len(in)
		}
		second.Script.OnClose = func(*loop.Conn, error) { dialed <- r.Home.Dial(t.Context(), "tcp", to, handler, loop.ConnConfig{}) }
		a, b := plainPeer(r, first), plainPeer(r, second)
		number := loop.SocketOf(second.Conn())
		plugHoles(t)
		inOneTurn(t, r.Home, func() {
			say(t, a, "close the second")
			say(t, b, "for the second")
		})
		c := conformance.Must(r, soon(t, dialed))
		require.Equal(t, number, loop.SocketOf(c))

		assert.ErrorIs(t, errOf(second.Conn().WriteString("stale")), net.ErrClosed)
		second.Conn().PauseRead()
		assert.NoError(t, second.Conn().Close())
		r.Write(c, "fresh")
		r.Got(third, "fresh")
		assert.Equal(t, "fresh", far.Data())
		assert.Empty(t, second.Data())
	})
}

// Guarantee C8. A listener closes at once, so here the number is reused while its event is still to be served.
func TestASuccessorWithTheSameDescriptorGetsNoEventFromTheSamePoll(t *testing.T) {
	onEachRig(t, func(t *testing.T, r *rig) {
		plugHoles(t)
		var second *loop.Listener
		third, dialed := new(end), make(chan *promise.Future[*loop.Conn], 1)
		to, handler := listenEcho(t, r.Away).String(), r.Track(third)
		first, err := r.Home.ListenWith("tcp", anyPort, loop.ListenConfig{Worker: func() *loop.Loop {
			assert.NoError(t, second.Close())
			dialed <- r.Home.Dial(t.Context(), "tcp", to, handler, loop.ConnConfig{})
			return r.Home
		}})
		require.NoError(t, err)
		second = r.Listen(new(end))
		r.Until("both to be watched", func() bool { return r.Home.Stats().Channels == 2 })
		var before map[int]string
		inOneTurn(t, r.Home, func() {
			plainDial(t, first.Addr())
			plainDial(t, second.Addr())
			plugHoles(t)
			before = descriptors(t)
		})
		c := conformance.Must(r, soon(t, dialed))
		require.Contains(t, before, loop.SocketOf(c))
		r.Write(c, "fresh")
		r.Got(third, "fresh")
		assert.EqualValues(t, 1, r.Home.Stats().Accepted)
	})
}

// Guarantees C8, S4.
func TestEveryDescriptorIsCloseOnExecAndGoneAtTerminated(t *testing.T) {
	onEachBackend(t, func(t *testing.T, f conformance.Factory) {
		require.NoError(t, plainListen(t, "tcp").Close()) // so that Go's own poller exists
		before := descriptors(t)
		r := conformance.NewRig(t, f(t))
		r.Works()
		conformance.Must(r, r.Home.RebuildPoller())
		udp, err := r.Home.ListenPacket("udp", anyPort, nil, loop.PacketConfig{})
		require.NoError(t, err)
		conformance.Must(r, r.Away.DialPacket(t.Context(), "udp", udp.LocalAddr().String(), nil, loop.PacketConfig{}))
		listenEcho(t, r.Home)
		inheritable, err := unix.Eventfd(0, 0)
		require.NoError(t, err)
		c, err := loop.AdoptFile(os.NewFile(uintptr(inheritable), "eventfd"), nil, loop.ConnConfig{})
		require.NoError(t, err)
		conformance.Must(r, r.Home.Register(c))

		for fd, target := range descriptors(t) {
			if before[fd] != target {
				flags, err := unix.FcntlInt(uintptr(fd), unix.F_GETFD, 0)
				require.NoError(t, err)
				assert.Equal(t, unix.FD_CLOEXEC, flags, target)
			}
		}
		conformance.Must(r, promise.All(nil, r.Home.ShutdownNow(), r.Away.ShutdownNow()))
		assert.Subset(t, before, descriptors(t))
	})
}

type lineCounter struct{ atomic.Int64 }

func (c *lineCounter) Write(p []byte) (int, error) {
	c.Add(int64(bytes.Count(p, []byte("\n"))))
	return len(p), nil
}

// Guarantees C9, C12.
func TestOutOfDescriptorsAListenerRestsLogsOnceAndRecovers(t *testing.T) {
	onEachRig(t, func(t *testing.T, r *rig) {
		var logged lineCounter
		l := r.Loop(loop.Config{Executor: executor.Config{Logger: slog.New(slog.NewTextHandler(&logged, nil))}})
		addr := listenEcho(t, l)
		served := plainDial(t, addr)
		roundTrip(t, served, "before")
		var limit syscall.Rlimit
		require.NoError(t, syscall.Getrlimit(syscall.RLIMIT_NOFILE, &limit))
		restore := func() { require.NoError(t, syscall.Setrlimit(syscall.RLIMIT_NOFILE, &limit)) }
		defer restore()

		for shortage := range int64(2) {
			fd, waiting := rawSocket(t)
			require.NoError(t, syscall.Setrlimit(syscall.RLIMIT_NOFILE, &syscall.Rlimit{Max: limit.Max}))
			require.NoError(t, unix.Connect(fd, loopback(addr.(*net.TCPAddr).Port)))
			r.Until("the log line", func() bool { return logged.Load() > shortage })
			comesToRest(r, l)
			assert.ErrorIs(t, conformance.Failure(r, l.RebuildPoller()), syscall.EMFILE)
			assert.ErrorIs(t, conformance.Failure(r, l.Dial(t.Context(), "tcp", addr.String(), nil, loop.ConnConfig{})), syscall.EMFILE)
			roundTrip(t, served, "meanwhile")
			restore()
			roundTrip(t, waiting, "at last")
			assert.Equal(t, shortage+1, logged.Load())
		}
	})
}

// Guarantees C8, T1. A wait that began again with its whole timeout after each signal would never end.
func TestASignalEveryMillisecondDisturbsNeitherTimersNorSockets(t *testing.T) {
	onEachRig(t, func(t *testing.T, r *rig) {
		const delay = 100 * time.Millisecond
		nc := plainDial(t, listenEcho(t, r.Home))
		var thread int
		r.On(r.Home, func() { thread = unix.Gettid() })
		var fired atomic.Int32
		start := time.Now()
		require.NoError(t, errOf(r.Home.Schedule(delay, func() {
			assert.GreaterOrEqual(t, time.Since(start), delay)
			fired.Add(1)
		})))
		signal := func() {
			require.NoError(t, errors.Join(unix.Tgkill(os.Getpid(), thread, unix.SIGURG), unix.Kill(os.Getpid(), unix.SIGURG)))
		}
		r.Until("the timer", func() bool {
			signal()
			time.Sleep(500 * time.Microsecond)
			return fired.Load() > 0
		})
		for range 50 {
			say(t, nc, "signaled")
			signal()
			hear(t, nc, "signaled")
		}
		assert.EqualValues(t, 1, fired.Load())
		assert.Zero(t, r.Home.Stats().Rebuilds)
	})
}

// Guarantee C12. An epoll keeps reporting a socket whose number was taken from under it, while a duplicate lives.
func TestAPollerThatWakesForNothingIsRebuiltByItself(t *testing.T) {
	onEachRig(t, func(t *testing.T, r *rig) {
		victim := new(end)
		bystander, peer := plainDial(t, listenEcho(t, r.Home)), plainPeer(r, victim)
		other, _ := rawSocket(t)
		r.On(r.Home, func() {
			number := loop.SocketOf(victim.Conn())
			duplicate, err := unix.FcntlInt(uintptr(number), unix.F_DUPFD_CLOEXEC, 0)
			assert.NoError(t, errors.Join(err, unix.Dup3(other, number, unix.O_CLOEXEC)))
			t.Cleanup(func() { assert.NoError(t, unix.Close(duplicate)) })
			victim.Conn().Abort(nil)
		})
		r.Saw(victim, "close")
		say(t, peer, "for ever readable")
		r.Until("a rebuild", func() bool { return r.Home.Stats().Rebuilds > 0 })
		comesToRest(r, r.Home)
		roundTrip(t, bystander, "unharmed")
		assert.EqualValues(t, 1, r.Home.Stats().Rebuilds)
	})
}

// blackHole returns the address of a listener whose backlog is full, so that it ignores further attempts.
func blackHole(t *testing.T) net.Addr {
	fd, _ := rawSocket(t)
	require.NoError(t, errors.Join(unix.Bind(fd, loopback(0)), unix.Listen(fd, 0)))
	name, err := unix.Getsockname(fd)
	require.NoError(t, err)
	addr := &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1), Port: name.(*unix.SockaddrInet4).Port}
	plainDial(t, addr)
	return addr
}

// Guarantees C10, S7.
func TestAConnectThatIsNotAnsweredEndsAtItsTimeoutOrAShutdown(t *testing.T) {
	r, hole := newRig(t), blackHole(t)
	patient, hasty := r.Dial(t.Context(), hole, new(end)), &end{Config: loop.ConnConfig{ConnectTimeout: moment}}
	start := time.Now()
	err := conformance.Failure(r, r.Dial(t.Context(), hole, hasty))
	assert.GreaterOrEqual(t, time.Since(start), moment)
	assert.True(t, os.IsTimeout(err))
	assert.ErrorContains(t, err, "ConnectTimeout of 20ms")
	assert.Empty(t, hasty.Events())

	r.Works()
	comesToRest(r, r.Away)
	assert.Zero(t, conformance.Must(r, r.Away.ShutdownGracefully(0, time.Hour)))
	assert.ErrorIs(t, errOf(patient.Result()), executor.ErrShutdown)
}
