package loop_test

import (
	"context"
	"crypto/tls"
	"io"
	"net"
	"os"
	"runtime"
	"runtime/pprof"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/eddy/eddy/loop"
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
	r := newTLSRig(t, loop.Config{MaxHandshakes: 1})
	r.client.CurvePreferences = []tls.CurveID{tls.X25519} // the cheapest
	r.failed = make(chan error, places+1)
	r.listen(loop.ConnConfig{HandshakeTimeout: time.Hour})
	for range places {
		r.stall()
	}
	require.Empty(t, r.failed, "nobody needs their places yet")

	r.echoes(r.dial())
	err := soon(t, r.failed)
	require.ErrorIs(t, err, os.ErrDeadlineExceeded)
	require.ErrorContains(t, err, "MaxHandshakes")
	assert.Empty(t, r.failed)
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

func TestTLSCallbackMayKeepItsThread(t *testing.T) {
	r := newTLSRig(t, loop.Config{})
	r.server.VerifyConnection = func(tls.ConnectionState) error {
		runtime.LockOSThread()
		return nil
	}
	r.server.GetConfigForClient = func(*tls.ClientHelloInfo) (*tls.Config, error) {
		return nil, r.server.VerifyConnection(tls.ConnectionState{})
	}
	r.echoes(r.listen(loop.ConnConfig{}).dial())
}
