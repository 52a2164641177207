//go:build (amd64 || arm64) && !eddy_portable

package loop_test

import (
	"io"
	"net"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"testing"
	"unsafe"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/eddy/eddy/internal/checks/conformance"
	"github.com/eddy/eddy/loop"
	"github.com/eddy/eddy/netpoll"
)

// These tests give the process another system's answers through a seccomp filter. That cannot be undone, so each
// runs in a process of its own.

// delegated runs the test in a child and returns true, unless this is the child.
func delegated(t *testing.T) bool {
	const marker = "EDDY_TEST_FILTERED"
	if os.Getenv(marker) != "" {
		return false
	}
	child := exec.CommandContext(t.Context(), os.Args[0], "-test.v", "-test.timeout=2m", "-test.run=^"+t.Name()+"$")
	child.Env = append(os.Environ(), marker+"=1", "EDDY_BACKEND=")
	out, err := child.CombinedOutput()
	require.NoError(t, err, "%s", out)
	if strings.Contains(string(out), "--- SKIP") {
		t.Skipf("%s", out)
	}
	return true
}

// answerCall makes every thread's calls of the given number end with action, if their second argument is the
// one given or none is.
func answerCall(t *testing.T, number, action uint32, second ...uint32) {
	const numberAt, secondAt = 0, 24 // in struct seccomp_data
	var program []unix.SockFilter
	allowUnless := func(offset, value uint32) {
		program = append(program,
			unix.SockFilter{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS, K: offset},
			unix.SockFilter{Code: unix.BPF_JMP | unix.BPF_JEQ | unix.BPF_K, K: value, Jt: 1},
			unix.SockFilter{Code: unix.BPF_RET | unix.BPF_K, K: unix.SECCOMP_RET_ALLOW})
	}
	allowUnless(numberAt, number)
	for _, value := range second {
		allowUnless(secondAt, value)
	}
	program = append(program, unix.SockFilter{Code: unix.BPF_RET | unix.BPF_K, K: action})

	runtime.LockOSThread() // The filter must come from the thread that has given up its privileges.
	defer runtime.UnlockOSThread()
	require.NoError(t, unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0))
	filter := &unix.SockFprog{Len: uint16(len(program)), Filter: &program[0]}
	if _, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, unix.SECCOMP_FILTER_FLAG_TSYNC, uintptr(unsafe.Pointer(filter))); errno != 0 {
		t.Skip("seccomp:", errno)
	}
}

func failWith(errno unix.Errno) uint32 { return unix.SECCOMP_RET_ERRNO | uint32(errno) }

func TestTheDefaultBackEndSurvivesAFilterThatKillsAtTheProbe(t *testing.T) {
	if delegated(t) {
		return
	}
	answerCall(t, unix.SYS_IO_URING_SETUP, unix.SECCOMP_RET_KILL_PROCESS)
	r := newRig(t)
	assert.Equal(t, netpoll.Epoll, r.Home.Stats().Backend)
	r.Works()
}

// Guarantees C2, C15.
func TestAUnixSocketOpensAndClosesCleanlyThoughTheKernelForgetsItsPeer(t *testing.T) {
	if delegated(t) {
		return
	}
	answerCall(t, unix.SYS_SHUTDOWN, failWith(unix.ENOTCONN))
	answerCall(t, unix.SYS_GETPEERNAME, failWith(unix.EINVAL))
	r, dialed, wrapped, nl := newRig(t), new(end), new(end), plainListen(t, "unix")
	defer nl.Close()
	r.Home.Dial(t.Context(), "unix", nl.Addr().String(), r.Track(dialed), loop.ConnConfig{})
	c, err := loop.Adopt(halfCloser{plainDial(t, nl.Addr()).(*net.UnixConn)}, r.Track(wrapped), loop.ConnConfig{})
	require.NoError(t, err)
	r.Home.Register(c)
	for range 2 {
		nc, err := nl.Accept()
		require.NoError(t, err)
		say(t, nc, "hello")
		require.NoError(t, nc.Close())
	}
	for _, e := range []*end{dialed, wrapped} {
		r.Got(e, "hello")
		assert.NoError(t, r.Closed(e))
	}
}

// A halfCloser takes the blocking transport, which can find the socket inside it.
type halfCloser struct{ *net.UnixConn }

func (h halfCloser) NetConn() net.Conn { return h.UnixConn }

// Guarantee C6.
func TestCloseWriteEndsAPipeWhoseModeDoesNotSayThatItIsOnlyWritten(t *testing.T) {
	if delegated(t) {
		return
	}
	r, e := newRig(t), new(end)
	out, in, err := os.Pipe()
	require.NoError(t, err)
	defer out.Close()
	answerCall(t, unix.SYS_FCNTL, failWith(0), unix.F_GETFL)
	c, err := loop.AdoptFile(in, r.Track(e), loop.ConnConfig{})
	require.NoError(t, err)
	conformance.Must(r, r.Home.Register(c))
	r.Write(c, "all")
	require.NoError(t, c.CloseWrite())
	require.NoError(t, r.Closed(e))
	got, err := io.ReadAll(out)
	assert.Equal(t, "all", string(got), err)
}

// Guarantee C9.
func TestAnAdoptedListenerServesConnectionsThatRefuseTheirOptions(t *testing.T) {
	if delegated(t) {
		return
	}
	r := newRig(t)
	ln, err := loop.AdoptListener(plainListen(t, "tcp"), loop.ListenConfig{Handler: echoHandler})
	require.NoError(t, err)
	conformance.Must(r, r.Home.Register(ln))
	for _, errno := range []unix.Errno{unix.EOPNOTSUPP, unix.EINVAL, unix.ECONNRESET} { // The latest filter's answer counts.
		answerCall(t, unix.SYS_SETSOCKOPT, failWith(errno), unix.IPPROTO_TCP)
		roundTrip(t, plainDial(t, ln.Addr()), errno.Error())
	}
}
