package blocking_test

import (
	"context"
	"crypto/tls"
	"errors"
	"io"
	"net"
	"os"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/eddy/eddy/internal/checks/conformance"
	"github.com/eddy/eddy/internal/transport/blocking"
	"github.com/eddy/eddy/loop"
	"github.com/eddy/eddy/netpoll"
)

// The loops here are the platform's own. An End checks that each callback runs on its loop.
func newRig(t *testing.T) *conformance.Rig {
	return conformance.NewRig(t, conformance.RealTime(t, "tcp"))
}

func adopt(r *conformance.Rig, nc net.Conn, e *conformance.End) *loop.Conn {
	c, err := loop.Adopt(nc, r.Track(e), e.Config)
	require.NoError(r.T, err)
	conformance.Must(r, r.Home.Register(c))
	return c
}

func pipe(t *testing.T) (ours, theirs net.Conn) {
	ours, theirs = net.Pipe()
	require.NoError(t, theirs.SetDeadline(time.Now().Add(conformance.Patience)))
	t.Cleanup(func() { assert.NoError(t, theirs.Close()) })
	return ours, theirs
}

func echoes(t *testing.T, nc net.Conn) {
	t.Helper()
	_, err := io.WriteString(nc, "ping")
	require.NoError(t, err)
	got := make([]byte, 4)
	_, err = io.ReadFull(nc, got)
	require.NoError(t, err)
	assert.Equal(t, "ping", string(got))
}

// Guarantees E1, C2.
func TestAPipeIsServedOnTheLoopWhateverDeadlineItHad(t *testing.T) {
	r, e := newRig(t), conformance.Echoing()
	ours, theirs := pipe(t)
	require.NoError(t, ours.SetDeadline(time.Unix(1, 0)))
	adopt(r, ours, e)
	echoes(t, theirs)
	require.NoError(t, theirs.Close())
	assert.NoError(t, r.Closed(e))
}

// Guarantees C6, C10.
func TestAWriteThatBlocksHoldsUpOnlyItsFlush(t *testing.T) {
	r, e := newRig(t), new(conformance.End)
	ours, theirs := pipe(t)
	c := adopt(r, ours, e)
	sent := conformance.Noise(200 << 10)
	r.Write(c, sent)
	flushed := c.Flush()
	require.NoError(t, c.Close())
	r.Works()
	assert.False(t, flushed.IsDone())

	got, err := io.ReadAll(theirs)
	require.NoError(t, err)
	assert.Equal(t, sent, string(got))
	conformance.Must(r, flushed)
	assert.NoError(t, r.Closed(e))
}

// Guarantee S4.
func TestNoGoroutineOutlivesItsLoop(t *testing.T) {
	before := goleak.IgnoreCurrent()
	l, err := loop.New(loop.Config{})
	require.NoError(t, err)
	ours, theirs := pipe(t)
	c, err := loop.Adopt(ours, nil, loop.ConnConfig{})
	require.NoError(t, err)
	_, err = c.WriteString("of which one byte is read")
	require.NoError(t, err)
	l.Register(c)
	_, err = theirs.Read(make([]byte, 1)) // now a read and a write are blocked
	require.NoError(t, err)

	report, err := l.ShutdownGracefully(0, 0).Await(context.Background())
	require.NoError(t, err)
	assert.Equal(t, 1, report.AbortedChannels)
	_, err = theirs.Read(make([]byte, 1))
	assert.ErrorIs(t, err, io.EOF)
	goleak.VerifyNone(t, before)
}

// A countingListener wraps its connections too, and fails as often as it is told.
type countingListener struct {
	net.Listener
	failures, read atomic.Int64
}

type countingConn struct {
	*net.TCPConn
	read *atomic.Int64
}

func (l *countingListener) Accept() (net.Conn, error) {
	if l.failures.Add(-1) >= 0 {
		return nil, errors.New("not now")
	}
	nc, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	return countingConn{nc.(*net.TCPConn), &l.read}, nil
}

func (c countingConn) Read(p []byte) (int, error) {
	n, err := c.TCPConn.Read(p)
	c.read.Add(int64(n))
	return n, err
}

// Guarantees E1, C9.
func TestAWrappedListenerIsNotBypassedAndMayFailForAWhile(t *testing.T) {
	r, e := newRig(t), conformance.Echoing()
	inner, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	wrapped := &countingListener{Listener: inner}
	wrapped.failures.Store(2)
	ln, err := loop.AdoptListener(wrapped, loop.ListenConfig{Handler: r.Track(e)})
	require.NoError(t, err)
	conformance.Must(r, r.Home.Register(ln))

	nc, err := net.Dial("tcp", ln.Addr().String())
	require.NoError(t, err)
	defer nc.Close()
	echoes(t, nc)
	assert.EqualValues(t, 4, wrapped.read.Load())

	require.NoError(t, ln.Close())
	_, err = inner.Accept()
	assert.ErrorIs(t, err, net.ErrClosed)
	echoes(t, nc)
}

func TestAFailedHandshakesAlertIsNotCutOffByTheClose(t *testing.T) {
	r := newRig(t)
	ours, theirs := pipe(t)
	server := &tls.Config{MinVersion: tls.VersionTLS13, Certificates: make([]tls.Certificate, 1)}
	c, err := loop.Adopt(ours, nil, loop.ConnConfig{TLS: server})
	require.NoError(t, err)
	r.Home.Register(c)
	err = tls.Client(theirs, &tls.Config{ServerName: "localhost", MaxVersion: tls.VersionTLS12}).Handshake()
	assert.ErrorContains(t, err, "protocol version not supported")
}

type deafSink struct{}

func (deafSink) Ready(netpoll.Events)  {}
func (deafSink) Notify(netpoll.Events) {}

// Guarantee C5.
func TestReadingAheadIsBounded(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ours, theirs := pipe(t)
		s, err := blocking.Adopt(ours, netpoll.Options{})
		require.NoError(t, err)
		defer s.Close()
		require.NoError(t, s.Attach(nil, deafSink{}))
		n, err := theirs.Write(make([]byte, 1<<20))
		assert.ErrorIs(t, err, os.ErrDeadlineExceeded)
		assert.GreaterOrEqual(t, n, 32<<10)
		assert.Less(t, n, 64<<10)
	})
}

func TestCloseWaitsAMomentForAWriteAndResetNotAtAll(t *testing.T) {
	for _, want := range []struct {
		reset bool
		after time.Duration
		reads string
	}{{false, 249 * time.Millisecond, "last words"}, {false, 251 * time.Millisecond, ""}, {true, time.Nanosecond, ""}} {
		synctest.Test(t, func(t *testing.T) {
			ours, theirs := pipe(t)
			s, err := blocking.Adopt(ours, netpoll.Options{})
			require.NoError(t, err)
			_, err = s.Write([][]byte{[]byte("last words")})
			require.Equal(t, netpoll.ErrAgain, err)
			end := s.Close
			if want.reset {
				end = s.Reset
			}
			require.NoError(t, end())
			time.Sleep(want.after)
			got, err := io.ReadAll(theirs)
			require.NoError(t, err)
			assert.Equal(t, want.reads, string(got), "%+v", want)
		})
	}
}
