package loop_test

import (
	"io"
	"net"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/eddy/eddy/internal/checks/conformance"
	"github.com/eddy/eddy/loop"
)

type (
	rig = conformance.Rig
	end = conformance.End
)

const (
	anyPort = "127.0.0.1:0"
	moment  = 20 * time.Millisecond // for something that must not happen
)

var echoHandler = &loop.Handler{OnData: conformance.Echo}

func newRig(t *testing.T) *rig { return conformance.NewRig(t, conformance.RealTime(t, "tcp")) }

// onEachRig runs test on each back end.
func onEachRig(t *testing.T, test func(t *testing.T, r *rig)) {
	onEachBackend(t, func(t *testing.T, f conformance.Factory) { test(t, conformance.NewRig(t, f(t))) })
}

func errOf[T any](_ T, err error) error { return err }

// plainDial connects with package net.
func plainDial(t testing.TB, to net.Addr) net.Conn {
	nc, err := net.Dial(to.Network(), to.String())
	require.NoError(t, err)
	t.Cleanup(func() { _ = nc.Close() })
	require.NoError(t, nc.SetDeadline(time.Now().Add(conformance.Patience)))
	return nc
}

// plainPeer connects package net to e, on Home.
func plainPeer(r *rig, e *end) net.Conn {
	ln := r.Listen(e)
	nc := plainDial(r.T, ln.Addr())
	r.Saw(e, "open")
	require.NoError(r.T, ln.Close())
	return nc
}

func listenEcho(t testing.TB, l *loop.Loop) net.Addr {
	ln, err := l.Listen("tcp", anyPort, echoHandler, loop.ConnConfig{})
	require.NoError(t, err)
	return ln.Addr()
}

func say(t testing.TB, w io.Writer, s string) {
	t.Helper()
	require.NoError(t, errOf(io.WriteString(w, s)))
}

func hear(t testing.TB, r io.Reader, want string) {
	t.Helper()
	got := make([]byte, len(want))
	require.NoError(t, errOf(io.ReadFull(r, got)))
	require.Equal(t, want, string(got))
}

func roundTrip(t testing.TB, rw io.ReadWriter, s string) {
	t.Helper()
	say(t, rw, s)
	hear(t, rw, s)
}

// inOneTurn keeps l in a task while prepare runs, so that its next poll finds all that prepare made ready.
func inOneTurn(t testing.TB, l *loop.Loop, prepare func()) {
	held, release := make(chan struct{}), make(chan struct{})
	defer close(release)
	require.NoError(t, l.Execute(func() {
		close(held)
		<-release
	}))
	<-held
	prepare()
}

// comesToRest waits for a moment in which l takes no turn. One that spins has none.
func comesToRest(r *rig, l *loop.Loop) {
	r.T.Helper()
	r.Until("the loop to stop taking turns", func() bool {
		before := l.Stats().Busy
		r.Pass(moment)
		return l.Stats().Busy == before
	})
}
