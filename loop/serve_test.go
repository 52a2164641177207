package loop_test

import (
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"io"
	"log/slog"
	"net"
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/eddy/eddy/executor"
	"github.com/eddy/eddy/internal/checks/conformance"
	"github.com/eddy/eddy/internal/checks/testcert"
	"github.com/eddy/eddy/loop"
	"github.com/eddy/eddy/testkit"
)

func TestServeWithNoFunctionAbortsTheConnection(t *testing.T) {
	r := newRig(t)
	server := conformance.Serving(nil)
	r.Dial(t.Context(), r.Listen(server).Addr(), new(end))
	assert.ErrorContains(t, r.Closed(server), "Serve is nil")
}

func TestConnOfIsNilForWhatIsNoView(t *testing.T) {
	c, view, peer := viewedPair(t)
	assert.Same(t, c, loop.ConnOf(view))
	assert.Nil(t, loop.ConnOf(peer))
	assert.Nil(t, loop.ConnOf(nil))
}

func TestServeSpeaksTLSToTheStandardClient(t *testing.T) {
	r := newRig(t)
	serverTLS, clientTLS := testcert.Pair(t)
	server := conformance.Serving(func(ctx context.Context, nc net.Conn) error {
		state := nc.(interface{ ConnectionState() tls.ConnectionState }).ConnectionState()
		return errors.Join(errOf(io.WriteString(nc, state.ServerName)), conformance.EchoView(ctx, nc))
	})
	server.Config.TLS = serverTLS
	peer := tls.Client(plainDial(t, r.Listen(server).Addr()), clientTLS)
	hear(t, peer, testcert.Name)
	roundTrip(t, peer, "ping")
	require.NoError(t, peer.CloseWrite())
	assert.NoError(t, errOf(io.ReadAll(peer)))
	assert.NoError(t, r.Closed(server))
}

// Both ends are on one loop, so a call that blocked it would never return.
//
// Guarantee R2.
func TestCryptoTLSRunsOverViewsInRoutines(t *testing.T) {
	onEachRig(t, func(t *testing.T, r *rig) {
		serverTLS, clientTLS := testcert.Pair(t)
		text := conformance.Noise(1 << 20)
		server := conformance.Serving(func(ctx context.Context, nc net.Conn) error {
			secured := tls.Server(nc, serverTLS)
			defer secured.Close()
			return conformance.EchoView(ctx, secured)
		})
		addr := r.Listen(server).Addr().String()
		back := conformance.Must(r, executor.Async(t.Context(), r.Home, func(ctx context.Context) ([]byte, error) {
			c, err := r.Home.Dial(ctx, "tcp", addr, nil, loop.ConnConfig{}).Await(ctx)
			if err != nil {
				return nil, err
			}
			secured := tls.Client(c.NetConn(), clientTLS)
			defer secured.Close()
			if err := secured.HandshakeContext(ctx); err != nil { // alone, since it waits with a lock that the others take
				return nil, err
			}
			sc := executor.NewScope(ctx, r.Home, 0)
			sc.Async(func(context.Context) error {
				return errors.Join(errOf(io.WriteString(secured, text)), secured.CloseWrite())
			})
			back, err := io.ReadAll(secured)
			return back, errors.Join(err, sc.Wait())
		}))
		assert.True(t, bytes.Equal([]byte(text), back), "the bytes differ")
		assert.NoError(t, r.Closed(server))
	})
}

func TestAGoroutineBlocksOnAServedViewWhileItsRoutineWaits(t *testing.T) {
	r := newRig(t)
	server := conformance.Serving(func(ctx context.Context, nc net.Conn) error {
		return errOf(executor.Go(ctx, r.Home, func(ctx context.Context) (struct{}, error) {
			assert.False(t, r.Home.InLoop())
			return struct{}{}, conformance.EchoView(ctx, nc)
		}).Await(ctx))
	})
	peer := plainPeer(r, server)
	roundTrip(t, peer, "ping")
	r.Works()
	roundTrip(t, peer, "pong")
	require.NoError(t, peer.Close())
	assert.NoError(t, r.Closed(server))
}

func TestAViewsDeadlinePassesOnTheVirtualClock(t *testing.T) {
	s := testkit.New(t)
	peer := s.Serve(loop.Serve(func(ctx context.Context, nc net.Conn) error {
		assert.NoError(t, nc.SetReadDeadline(loop.ConnOf(nc).Loop().Now().Add(time.Hour)))
		assert.ErrorIs(t, conformance.EchoView(ctx, nc), os.ErrDeadlineExceeded)
		return errOf(io.WriteString(nc, "too late"))
	}), loop.ConnConfig{})
	s.Advance(time.Hour - 1)
	peer.Send("in time")
	assert.Equal(t, "in time", peer.Receive())
	s.Advance(1)
	assert.Equal(t, "too late", peer.Receive())
}

// Guarantee R5.
func TestAServedRoutinesPanicIsLoggedWithItsStack(t *testing.T) {
	r := newRig(t)
	var log bytes.Buffer
	l := r.NewLoop(loop.Config{Executor: executor.Config{Logger: slog.New(slog.NewTextHandler(&log, nil))}})
	server := conformance.Serving(func(context.Context, net.Conn) error { panic("boom") })
	ln, err := l.Listen("tcp", anyPort, r.Track(server), loop.ConnConfig{})
	require.NoError(t, err)
	r.Dial(t.Context(), ln.Addr(), new(end))
	assert.ErrorContains(t, r.Closed(server), "boom")
	assert.Contains(t, log.String(), "boom")
	assert.Contains(t, log.String(), "serve_test.go")
}

// Guarantee R2.
func TestARoutineListensOnAHostName(t *testing.T) {
	r := newRig(t)
	ln := conformance.Must(r, executor.Async(t.Context(), r.Home, func(context.Context) (*loop.Listener, error) {
		packets, err := r.Home.ListenPacket("udp", "localhost:0", nil, loop.PacketConfig{})
		if assert.NoError(t, err) {
			assert.True(t, packets.LocalAddr().(*net.UDPAddr).IP.IsLoopback())
		}
		return r.Home.Listen("tcp", "localhost:0", echoHandler, loop.ConnConfig{})
	}))
	assert.Equal(t, "127.0.0.1", ln.Addr().(*net.TCPAddr).IP.String())
	roundTrip(t, plainDial(t, ln.Addr()), "ping")
}

func TestARoutineThatListensOnAnUnknownNameGetsTheLookupsError(t *testing.T) {
	s := testkit.New(t)
	l := s.Loop("host")
	_, err := testkit.Await(s, executor.Async(t.Context(), l, func(context.Context) (*loop.Listener, error) {
		return l.Listen("tcp", "nowhere:80", nil, loop.ConnConfig{})
	}))
	var opErr *net.OpError
	require.ErrorAs(t, err, &opErr)
	assert.Equal(t, "listen", opErr.Op)
}
