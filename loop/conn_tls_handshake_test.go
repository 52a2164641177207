package loop_test

import (
	"context"
	"crypto/tls"
	"io"
	"net"
	"os"
	"runtime/pprof"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/eddy/eddy/internal/checks/testcert"
	"github.com/eddy/eddy/loop"
	"github.com/eddy/eddy/testkit"
)

// A mute takes what is written to it, and never answers.
type mute struct {
	net.Conn
	written []byte
}

func (m *mute) Read([]byte) (int, error) { return 0, io.EOF }

func (m *mute) Write(p []byte) (int, error) {
	m.written = append(m.written, p...)
	return len(p), nil
}

func clientHello(t *testing.T, client *tls.Config) []byte {
	m := new(mute)
	require.Error(t, tls.Client(m, client).Handshake())
	return m.written
}

// stall begins a handshake, and leaves it once the server has answered.
func (r *tlsRig) stall() {
	nc := r.plain()
	require.NoError(r.t, errOf(nc.Write(clientHello(r.t, r.client))))
	require.NoError(r.t, errOf(nc.Read(make([]byte, 1))))
}

// Guarantee C15.
func TestTLSStalledClientsKeepNoTurn(t *testing.T) {
	r := newTLSRig(t, loop.Config{MaxHandshakes: 1}).listen(loop.ConnConfig{HandshakeTimeout: time.Hour})
	for range 8 {
		say(t, r.plain(), "\x16\x03\x01\x00\x01\x01")
		r.stall()
	}
	r.echoes(r.dial())
	assert.Empty(t, r.failed)
}

// Guarantee C15.
func TestTLSStalledClientsLoseTheirPlacesWhenThereIsNoOther(t *testing.T) {
	const places = 1 + 1024
	s := testkit.New(t)
	server, client := testcert.Pair(t)
	client.CurvePreferences = []tls.CurveID{tls.X25519}
	var failures []error
	h := &loop.Handler{OnHandshakeError: func(_ *loop.Conn, err error) { failures = append(failures, err) }}
	l := s.LoopWith("server", loop.Config{MaxHandshakes: 1})
	require.NoError(t, errOf(l.Listen("tcp", ":443", h, loop.ConnConfig{TLS: server})))
	hello, clients := clientHello(t, client), s.Loop("client")
	stalling := &loop.Handler{OnOpen: func(c *loop.Conn) { _, _ = c.Write(hello) }}
	for range places {
		clients.Dial(t.Context(), "tcp", "server:443", stalling, loop.ConnConfig{})
		s.RunUntilIdle()
	}
	s.Advance(5 * time.Second)
	require.Empty(t, failures, "nobody needs their places yet")

	require.NoError(t, errOf(testkit.Await(s, clients.Dial(t.Context(), "tcp", "server:443", nil, loop.ConnConfig{TLS: client}))))
	require.Len(t, failures, 1)
	require.ErrorIs(t, failures[0], os.ErrDeadlineExceeded)
	require.ErrorContains(t, failures[0], "MaxHandshakes")
	require.NoError(t, errOf(testkit.Await(s, l.ShutdownNow())))
}

// Guarantee S4.
func TestTLSHandshakeGoroutinesAreGoneAtTerminated(t *testing.T) {
	r := newTLSRig(t, loop.Config{})
	r.handler.OnHandshakeError = nil
	r.listen(loop.ConnConfig{})
	for range 100 {
		r.stall()
	}
	<-r.loop.ShutdownNow().Done()
	var stacks strings.Builder
	require.NoError(t, pprof.Lookup("goroutine").WriteTo(&stacks, 1))
	assert.NotContains(t, stacks.String(), "secure.(*handshake)")
}

// Guarantee S4.
func TestTLSTerminatedWaitsForACallbackButNotForEver(t *testing.T) {
	for name, heedsContext := range map[string]bool{"that heeds its context": true, "that blocks": false} {
		t.Run(name, func(t *testing.T) {
			r := newTLSRig(t, loop.Config{})
			entered, testOver := make(chan struct{}), make(chan struct{})
			defer close(testOver)
			var returned atomic.Bool
			r.server.GetConfigForClient = func(hello *tls.ClientHelloInfo) (*tls.Config, error) {
				defer returned.Store(true)
				close(entered)
				if <-hello.Context().Done(); !heedsContext {
					<-testOver
				}
				return nil, hello.Context().Err()
			}
			say(t, r.listen(loop.ConnConfig{}).plain(), string(clientHello(t, r.client)))
			soon(t, entered)
			soon(t, r.loop.ShutdownNow().Done())
			assert.Equal(t, heedsContext, returned.Load())
		})
	}
}

func TestTLSCallbackSeesTheValuesAndTheEndOfTheDialsContext(t *testing.T) {
	type key struct{}
	r := newTLSRig(t, loop.Config{})
	r.server.ClientAuth = tls.RequestClientCert
	seen := make(chan context.Context, 1)
	r.client.GetClientCertificate = func(request *tls.CertificateRequestInfo) (*tls.Certificate, error) {
		seen <- request.Context()
		<-request.Context().Done()
		return nil, request.Context().Err()
	}
	ctx, cancel := context.WithCancel(context.WithValue(t.Context(), key{}, "tenant"))
	defer cancel()
	dial := r.loop.Dial(ctx, "tcp", r.listen(loop.ConnConfig{}).addr, nil, loop.ConnConfig{TLS: r.client})
	inCallback := soon(t, seen)
	assert.Equal(t, "tenant", inCallback.Value(key{}))
	cancel()
	soon(t, inCallback.Done())
	assert.ErrorIs(t, errOf(dial.Await(t.Context())), context.Canceled)
}
