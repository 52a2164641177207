package conformance

import (
	"context"
	"crypto/tls"
	"errors"
	"io"
	"net"
	"sync/atomic"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/eddy/eddy/internal/checks/testcert"
	"github.com/eddy/eddy/loop"
	"github.com/eddy/eddy/scheduled"
)

var startTLSCases = []func(*Rig){
	startTLSSecuresBothEndsAndKeepsTheOrderOfWrites,
	aClearCommandBehindSTARTTLSIsNeverRun,
	aRouterLooksAtTheFirstByteBeforeItChoosesTLS,
	aRoutineStartsTLSOnWhatItsViewHasReadAhead,
	aCloseAfterStartTLSSendsBothPartsToASlowPeer,
	aStartTLSThatCannotSucceedEndsTheConnection,
}

func (r *Rig) certificates() (server, client *tls.Config) {
	if r.Server != nil {
		r.T.Skip("the transport has TLS already")
	}
	return testcert.Pair(r.T)
}

// upgrading returns an End that echoes lines, and answers STARTTLS.
func upgrading(r *Rig, cfg *tls.Config) *End {
	return &End{Script: loop.Handler{OnData: loop.Lines(1<<20, func(c *loop.Conn, line []byte) {
		if r.Write(c, string(line)+"\n"); string(line) == "STARTTLS" {
			c.StartTLS(cfg)
			r.Write(c, "secret\n")
		}
	})}}
}

// asking returns an End that asks for STARTTLS, and begins it at the answer.
func asking(r *Rig, cfg *tls.Config) *End {
	return &End{Script: loop.Handler{
		OnOpen: func(c *loop.Conn) { r.Write(c, "STARTTLS\n") },
		OnData: loop.Lines(1<<20, func(c *loop.Conn, line []byte) {
			if string(line) == "STARTTLS" {
				c.StartTLS(cfg).OnComplete(func(_ struct{}, err error) {
					if err == nil {
						r.Write(c, "hello\n")
					}
				})
			}
		}),
	}}
}

// Guarantee C16.
func startTLSSecuresBothEndsAndKeepsTheOrderOfWrites(r *Rig) {
	serverTLS, clientTLS := r.certificates()
	server, client := upgrading(r, serverTLS), asking(r, clientTLS)
	accepted, dialed := r.Connect(server, client)
	r.Got(client, "STARTTLS\nsecret\nhello\n")
	state, ok := accepted.ConnectionState()
	assert.True(r.T, ok)
	assert.Equal(r.T, testcert.Name, state.ServerName)
	assert.ErrorContains(r.T, Failure(r, dialed.StartTLS(clientTLS)), "has TLS already")

	Must(r, accepted.MoveTo(r.Away))
	r.Write(dialed, "last\n")
	require.NoError(r.T, dialed.CloseWrite())
	r.Got(client, "STARTTLS\nsecret\nhello\nlast\n")
	assert.NoError(r.T, errors.Join(r.Closed(server), r.Closed(client)))
	assert.Zero(r.T, r.Home.Stats().Handshakes+r.Away.Stats().Handshakes)
}

// Guarantee C16.
func aClearCommandBehindSTARTTLSIsNeverRun(r *Rig) {
	serverTLS, _ := r.certificates()
	var leaked atomic.Int64
	routine := Serving(func(_ context.Context, nc net.Conn) error {
		if _, err := io.ReadFull(nc, make([]byte, len("STARTTLS\n"))); err != nil {
			return err
		}
		loop.ConnOf(nc).StartTLS(serverTLS)
		n, err := nc.Read(make([]byte, 100))
		leaked.Add(int64(n))
		return err
	})
	callbacks := upgrading(r, serverTLS)
	for _, server := range []*End{callbacks, routine} {
		client := new(End)
		_, dialed := r.Connect(server, client)
		r.Write(dialed, "STARTTLS\nDELETE everything\n")
		assert.ErrorContains(r.T, r.Closed(server), "does not look like a TLS handshake")
		r.Saw(client, "close")
		assert.NotContains(r.T, client.Data(), "secret")
	}
	r.Until("the routine's end", func() bool { return r.Home.Stats().Routines == 0 })
	assert.Equal(r.T, "STARTTLS\n", callbacks.Data())
	assert.Zero(r.T, leaked.Load())
	assert.EqualValues(r.T, 2, r.Home.Stats().FailedHandshakes)
}

// Guarantee C16.
func aRouterLooksAtTheFirstByteBeforeItChoosesTLS(r *Rig) {
	serverTLS, clientTLS := r.certificates()
	for _, cfg := range []*tls.Config{nil, clientTLS} {
		chosen := false
		server := &End{Script: loop.Handler{OnData: func(c *loop.Conn, in []byte) int {
			if first := !chosen; first && in[0] == 22 {
				chosen = true
				c.StartTLS(serverTLS)
				return 0
			}
			chosen = true
			return Echo(c, in)
		}}}
		client := &End{Config: loop.ConnConfig{TLS: cfg}}
		_, dialed := r.Connect(server, client)
		r.Write(dialed, "hello")
		r.Got(client, "hello")
	}
}

// Guarantee C16.
func aRoutineStartsTLSOnWhatItsViewHasReadAhead(r *Rig) {
	serverTLS, clientTLS := r.certificates()
	server := Serving(func(ctx context.Context, nc net.Conn) error {
		err := readByte(nc)
		if err == nil {
			err = errOf(scheduled.Sleep(r.Home, moment).Await(ctx)) // the ClientHello arrives meanwhile
		}
		if err == nil {
			err = errOf(loop.ConnOf(nc).StartTLS(serverTLS).Await(ctx))
		}
		if err != nil {
			return err
		}
		return EchoView(ctx, nc)
	})
	client := new(End)
	_, dialed := r.Connect(server, client)
	r.Write(dialed, "!")
	dialed.StartTLS(clientTLS)
	r.Write(dialed, "hello")
	r.Got(client, "hello")
}

// Guarantees C6, C16.
func aCloseAfterStartTLSSendsBothPartsToASlowPeer(r *Rig) {
	serverTLS, clientTLS := r.certificates()
	flood := r.flood()
	server, left := Deaf(), len(flood)
	server.Script.OnData = func(c *loop.Conn, in []byte) int {
		if left == 0 {
			return len(in)
		}
		n := min(left, len(in))
		if left -= n; left == 0 {
			c.StartTLS(serverTLS)
		}
		return n
	}
	client := &End{Config: Narrow(loop.ConnConfig{})}
	accepted, dialed := r.Connect(server, client)
	r.Write(dialed, flood)
	secured := dialed.StartTLS(clientTLS)
	r.Write(dialed, "secret")
	require.NoError(r.T, dialed.Close())
	r.Pass(moment)
	accepted.ResumeRead()
	r.Got(server, flood+"secret")
	Must(r, secured)
	assert.NoError(r.T, r.Closed(client))
}

// Guarantee C16.
func aStartTLSThatCannotSucceedEndsTheConnection(r *Rig) {
	serverTLS, _ := r.certificates()
	for _, tc := range []struct {
		want  string
		cfg   *tls.Config
		after func(accepted, dialed *loop.Conn)
	}{
		{"is nil", nil, func(_, _ *loop.Conn) {}},
		{"needs Certificates", new(tls.Config), func(_, _ *loop.Conn) {}},
		{"HandshakeTimeout", serverTLS, func(_, _ *loop.Conn) {}},
		{"unexpected EOF", serverTLS, func(_, dialed *loop.Conn) { assert.NoError(r.T, dialed.CloseWrite()) }},
		{"aborted", serverTLS, func(accepted, _ *loop.Conn) { accepted.Abort(nil) }},
	} {
		server := &End{Script: loop.Handler{OnEOF: Ignore}}
		if tc.want == "HandshakeTimeout" {
			server.Config.HandshakeTimeout = moment
		}
		accepted, dialed := r.Connect(server, new(End))
		secured := accepted.StartTLS(tc.cfg)
		tc.after(accepted, dialed)
		assert.ErrorContains(r.T, Failure(r, secured), tc.want)
		assert.ErrorContains(r.T, r.Closed(server), tc.want)
	}
	assert.Zero(r.T, r.Home.Stats().Handshakes)
}
