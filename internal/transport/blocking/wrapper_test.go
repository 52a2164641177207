package blocking_test

import (
	"bufio"
	"errors"
	"io"
	"net"
	"os"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/eddy/eddy/internal/checks/conformance"
	"github.com/eddy/eddy/internal/core/goroutine"
	"github.com/eddy/eddy/internal/transport"
	"github.com/eddy/eddy/loop"
	"github.com/eddy/eddy/netpoll"
)

// A named is a connection whose peer first sends a line with its name. Every method but Close waits for that, and
// none may be called on a loop.
type named struct {
	net.Conn
	t    *testing.T
	in   *bufio.Reader
	name func() string
}

func newNamed(t *testing.T, nc net.Conn) *named {
	n := &named{Conn: nc, t: t, in: bufio.NewReader(nc)}
	n.name = sync.OnceValue(func() string {
		line, _, _ := n.in.ReadLine() // The next read fails too.
		return string(line)
	})
	return n
}

func (n *named) await() net.Addr {
	assert.False(n.t, goroutine.OnExecutor(), "a wrapper was called on a loop")
	return transport.Name{Net: "tcp", Name: n.name()}
}

func (n *named) LocalAddr() net.Addr  { return n.await() }
func (n *named) RemoteAddr() net.Addr { return n.await() }

func (n *named) SetDeadline(at time.Time) error {
	n.await()
	return n.Conn.SetDeadline(at)
}

func (n *named) Read(p []byte) (int, error) {
	n.await()
	return n.in.Read(p)
}

func (n *named) NetConn() net.Conn {
	assert.False(n.t, goroutine.OnExecutor(), "a wrapper was called on a loop")
	return n.Conn
}

type naming struct {
	net.Listener
	t *testing.T
}

func (l naming) Accept() (net.Conn, error) {
	nc, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	return newNamed(l.t, nc), nil
}

// listenNaming returns a function that connects to a wrapped listener on Home, and sends greeting.
func listenNaming(r *conformance.Rig, cfg loop.ListenConfig) (dial func(greeting string) net.Conn) {
	nl, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(r.T, err)
	ln, err := loop.AdoptListener(naming{nl, r.T}, cfg)
	require.NoError(r.T, err)
	conformance.Must(r, r.Home.Register(ln))
	return func(greeting string) net.Conn {
		nc, err := net.Dial("tcp", nl.Addr().String())
		require.NoError(r.T, err)
		r.T.Cleanup(func() { assert.NoError(r.T, nc.Close()) })
		require.NoError(r.T, nc.SetDeadline(time.Now().Add(conformance.Patience)))
		if greeting != "" {
			_, err = io.WriteString(nc, greeting)
			require.NoError(r.T, err)
		}
		return nc
	}
}

// Guarantee C15.
func TestSilentClientsOfAWrappedListenerHoldUpNobody(t *testing.T) {
	r := newRig(t)
	tellName := &loop.Handler{OnOpen: func(c *loop.Conn) {
		_, err := c.SyscallConn()
		assert.NoError(t, err)
		r.Write(c, c.RemoteAddr().String())
		assert.NoError(t, c.Close())
	}}
	dial := listenNaming(r, loop.ListenConfig{Handler: tellName, Conn: loop.ConnConfig{HandshakeTimeout: time.Hour, Linger: time.Millisecond}})
	late := dial("")
	for range 40 { // more than are accepted ahead
		dial("")
	}
	got, err := io.ReadAll(dial("prompt\n"))
	assert.Equal(t, "prompt", string(got), err)
	_, err = io.WriteString(late, "late\n")
	require.NoError(t, err)
	got, err = io.ReadAll(late)
	assert.Equal(t, "late", string(got), err)
	assert.Zero(t, conformance.Must(r, r.Home.ShutdownGracefully(0, conformance.Patience)))
}

// Guarantee C20.
func TestAWrapperThatNeverTellsItsAddressesGivesItsPlaceBackAtHandshakeTimeout(t *testing.T) {
	r := newRig(t)
	opened := &loop.Handler{OnOpen: func(*loop.Conn) { t.Error("it opened") }}
	dial := listenNaming(r, loop.ListenConfig{Handler: opened, MaxConns: 1, Conn: loop.ConnConfig{HandshakeTimeout: 100 * time.Millisecond}})
	for _, nc := range []net.Conn{dial(""), dial("")} {
		_, err := nc.Read(make([]byte, 1))
		require.Error(t, err)
		assert.NotErrorIs(t, err, os.ErrDeadlineExceeded)
	}
}

// Guarantees C1, C15.
func TestACallbackCanAdoptAWrapperThatWaitsForItsPeer(t *testing.T) {
	r, e := newRig(t), conformance.Echoing()
	ours, theirs := pipe(t)
	var c *loop.Conn
	r.On(r.Home, func() {
		var err error
		c, err = loop.Adopt(newNamed(t, ours), r.Track(e), loop.ConnConfig{})
		assert.NoError(t, err)
	})
	registered := r.Home.Register(c)
	r.Works()
	assert.False(t, registered.IsDone())
	assert.Equal(t, "unknown", c.RemoteAddr().String())
	_, err := io.WriteString(theirs, "ann\n")
	require.NoError(t, err)
	conformance.Must(r, registered)
	assert.Equal(t, "ann", c.RemoteAddr().String())
	echoes(t, theirs)
}

// Guarantee C1.
func TestRegisterSaysWhyAWrapperDidNotOpen(t *testing.T) {
	r, refused := newRig(t), errors.New("refused")
	nl, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer nl.Close()
	for want, cfg := range map[error]loop.ConnConfig{
		os.ErrDeadlineExceeded: {HandshakeTimeout: time.Millisecond},
		refused:                {Socket: netpoll.Options{Control: func(uintptr) error { return refused }}},
	} {
		nc, err := net.Dial("tcp", nl.Addr().String())
		require.NoError(t, err)
		c, err := loop.Adopt(newNamed(t, nc), nil, cfg)
		require.NoError(t, err)
		assert.ErrorIs(t, conformance.Failure(r, r.Home.Register(c)), want)
	}
}

type watchedPackets struct {
	net.PacketConn
	t *testing.T
}

func (w watchedPackets) Close() error {
	assert.False(w.t, goroutine.OnExecutor(), "a wrapper was called on a loop")
	return w.PacketConn.Close()
}

// Guarantees C4, C15.
func TestAWrappedDatagramSocketHasUDPsLimitAndIsClosedOffTheLoop(t *testing.T) {
	r := newRig(t)
	pc, err := net.ListenPacket("udp4", "127.0.0.1:0")
	require.NoError(t, err)
	c, err := loop.AdoptPacket(watchedPackets{pc, t}, nil, loop.PacketConfig{})
	require.NoError(t, err)
	conformance.Must(r, r.Home.Register(c))
	_, err = c.NetPacketConn().WriteTo(make([]byte, 1<<16), pc.LocalAddr())
	assert.ErrorIs(t, err, syscall.EMSGSIZE)
	conformance.Must(r, r.Home.ShutdownGracefully(0, conformance.Patience))
	assert.ErrorIs(t, pc.Close(), net.ErrClosed)
}
