package loop_test

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net"
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/eddy/eddy/executor"
	"github.com/eddy/eddy/loop"
	"github.com/eddy/eddy/netpoll"
	"github.com/eddy/eddy/promise"
)

// viewedPair returns an accepted connection, its view, and its peer.
func viewedPair(t *testing.T) (*loop.Conn, net.Conn, *net.TCPConn) { return viewedPairOf(t, 0) }

func viewedPairOf(t *testing.T, maxOutput int) (*loop.Conn, net.Conn, *net.TCPConn) {
	l, err := loop.New(loop.Config{})
	require.NoError(t, err)
	t.Cleanup(func() { _, _ = l.ShutdownNow().Await(context.Background()) })
	accepted := make(chan *loop.Conn, 1)
	ln, err := l.Listen("tcp", "127.0.0.1:0", &loop.Handler{OnOpen: func(c *loop.Conn) {
		c.PauseRead()
		accepted <- c
	}}, loop.ConnConfig{MaxOutput: maxOutput, Socket: netpoll.Options{WriteBuffer: 64 << 10}})
	require.NoError(t, err)
	peer, err := net.Dial("tcp", ln.Addr().String())
	require.NoError(t, err)
	t.Cleanup(func() { _ = peer.Close() })
	c := soon(t, accepted)
	view := c.NetConn()
	require.NoError(t, errors.Join(view.SetDeadline(time.Now().Add(time.Minute)), peer.SetDeadline(time.Now().Add(time.Minute))))
	return c, view, peer.(*net.TCPConn)
}

func TestViewCarriesBytesBothWaysAcrossAHalfClose(t *testing.T) {
	_, view, peer := viewedPair(t)
	assert.Equal(t, peer.LocalAddr().String(), view.RemoteAddr().String())
	assert.Equal(t, peer.RemoteAddr().String(), view.LocalAddr().String())
	assert.Same(t, view.RemoteAddr(), view.RemoteAddr(), "it can be the key of a map") //nolint:testifylint // two calls
	sent := bytes.Repeat([]byte("0123456789abcde"), 1<<17)
	go func() {
		_, err := peer.Write(sent)
		assert.NoError(t, errors.Join(err, peer.CloseWrite()))
	}()
	got, err := io.ReadAll(view)
	require.NoError(t, err)
	go func() {
		_, err := view.Write(got)
		assert.NoError(t, errors.Join(err, view.(interface{ CloseWrite() error }).CloseWrite()))
	}()
	back, err := io.ReadAll(peer)
	require.NoError(t, err)
	assert.True(t, bytes.Equal(sent, back))
}

func TestViewWriteWaitsForASlowPeerAndStillReads(t *testing.T) {
	c, view, peer := viewedPair(t)
	require.NoError(t, view.SetWriteDeadline(time.Now().Add(200*time.Millisecond)))
	n, err := view.Write(make([]byte, 32<<20))
	require.ErrorIs(t, err, os.ErrDeadlineExceeded)
	assert.Less(t, n, 32<<20)
	assert.LessOrEqual(t, c.Unsent(), 96<<10)

	_, err = io.WriteString(peer, "x")
	require.NoError(t, err)
	_, err = io.ReadFull(view, make([]byte, 1))
	assert.NoError(t, err)
}

func TestViewWriteWaitsForRoomUnderAMaxOutputBelowHighWater(t *testing.T) {
	_, view, peer := viewedPairOf(t, 10_000)
	go func() {
		_, err := view.Write(make([]byte, 1<<20))
		assert.NoError(t, errors.Join(err, view.Close()))
	}()
	n, err := io.Copy(io.Discard, peer)
	require.NoError(t, err)
	assert.EqualValues(t, 1<<20, n)
}

func TestViewReadEndsAtItsDeadlineAtCloseAndAtAnAbort(t *testing.T) {
	cause := errors.New("cause")
	for want, end := range map[error]func(*loop.Conn, net.Conn){
		os.ErrDeadlineExceeded: func(_ *loop.Conn, v net.Conn) { assert.NoError(t, v.SetReadDeadline(time.Now().Add(time.Millisecond))) },
		net.ErrClosed:          func(_ *loop.Conn, v net.Conn) { assert.NoError(t, v.Close()) },
		cause:                  func(c *loop.Conn, _ net.Conn) { c.Abort(cause) },
	} {
		c, view, _ := viewedPair(t)
		ended := make(chan error, 1)
		go func() {
			_, err := view.Read(make([]byte, 1))
			ended <- err
		}()
		end(c, view)
		require.ErrorIs(t, soon(t, ended), want)
		_ = view.Close()
		assert.ErrorIs(t, view.SetDeadline(time.Time{}), net.ErrClosed)
	}
}

// Guarantee P4.
func TestViewNeverBlocksAnExecutor(t *testing.T) {
	c, view, _ := viewedPair(t)
	writeTwice := func(p []byte) (int, error) {
		n, err := view.Write(p)
		assert.NoError(t, err)
		assert.Equal(t, len(p), n, "the first is taken whole")
		return view.Write(p)
	}
	for _, call := range []func([]byte) (int, error){view.Read, writeTwice} {
		_, err := executor.Submit(c.Loop(), func() (int, error) { return call(make([]byte, 1<<20)) }).Await(t.Context())
		require.ErrorIs(t, err, promise.ErrWouldBlock)
	}
}

func TestViewWriteFailsAtAResetWhileItsInputIsFull(t *testing.T) {
	c, view, peer := viewedPair(t)
	wrote := make(chan error, 1)
	go func() { wrote <- errOf(view.Write(make([]byte, 64<<20))) }()
	go func() { _, _ = peer.Write(make([]byte, 200<<10)) }() // The reset below may cut it short.
	require.Eventually(t, func() bool { return c.Loop().Stats().BytesRead >= 64<<10 && c.Unsent() > 0 }, time.Minute, time.Millisecond)
	require.NoError(t, errors.Join(peer.SetLinger(0), peer.Close()))
	err := soon(t, wrote)
	assert.Error(t, err)
	assert.NotErrorIs(t, err, os.ErrDeadlineExceeded)
}

func TestViewWriteReturnsOnlyWhenTheKernelHasTheBytes(t *testing.T) {
	c, view, peer := viewedPair(t)
	go func() { _, _ = io.Copy(io.Discard, peer) }()
	for _, size := range []int{1, 40 << 10, 1 << 20} {
		require.NoError(t, errOf(view.Write(make([]byte, size))))
		assert.Zero(t, c.Unsent())
	}
}

// Guarantee C7.
func TestAViewMadeAfterOnEOFGivesTheUnconsumedBytesFirst(t *testing.T) {
	r := newRig(t)
	server := &end{Script: loop.Handler{OnData: func(*loop.Conn, []byte) int { return 0 }, OnEOF: (*loop.Conn).PauseRead}}
	peer := plainPeer(r, server).(*net.TCPConn)
	say(t, peer, "hello")
	require.NoError(t, peer.CloseWrite())
	r.Saw(server, "eof")
	var view net.Conn
	inOneTurn(t, r.Home, func() {
		view = server.Conn().NetConn()
		require.NoError(t, view.SetDeadline(time.Now().Add(time.Millisecond)))
		assert.ErrorIs(t, errOf(view.Read(make([]byte, 1))), os.ErrDeadlineExceeded)
	})
	require.NoError(t, view.SetDeadline(time.Time{}))
	got, err := io.ReadAll(view)
	require.NoError(t, err)
	assert.Equal(t, "hello", string(got))
}
