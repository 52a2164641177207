package loop_test

import (
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"io"
	"net"
	"runtime"
	"runtime/pprof"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/eddy/eddy/internal/checks/testcert"
	"github.com/eddy/eddy/loop"
)

// A tlsRig is a TLS echo server, with crypto/tls as its clients.
type tlsRig struct {
	t              *testing.T
	loop           *loop.Loop
	addr           string
	server, client *tls.Config
	handler        *loop.Handler
	opened         chan *loop.Conn
	closed, failed chan error
}

func newTLSRig(t *testing.T, cfg loop.Config) *tlsRig {
	l, err := loop.New(cfg)
	require.NoError(t, err)
	t.Cleanup(func() { _, _ = l.ShutdownNow().Await(context.Background()) })
	r := &tlsRig{t: t, loop: l, opened: make(chan *loop.Conn, 64), closed: make(chan error, 64), failed: make(chan error, 64)}
	r.server, r.client = testcert.Pair(t)
	r.handler = &loop.Handler{
		OnOpen: func(c *loop.Conn) { r.opened <- c },
		OnData: func(c *loop.Conn, in []byte) int {
			_, _ = c.Write(in)
			return len(in)
		},
		OnClose:          func(_ *loop.Conn, err error) { r.closed <- err },
		OnHandshakeError: func(_ *loop.Conn, err error) { r.failed <- err },
	}
	return r
}

func (r *tlsRig) listen(cfg loop.ConnConfig) *tlsRig {
	cfg.TLS = r.server
	ln, err := r.loop.Listen("tcp", "127.0.0.1:0", r.handler, cfg)
	require.NoError(r.t, err)
	r.addr = ln.Addr().String()
	return r
}

func (r *tlsRig) plain() *net.TCPConn {
	nc, err := net.Dial("tcp", r.addr)
	require.NoError(r.t, err)
	r.t.Cleanup(func() { _ = nc.Close() })
	require.NoError(r.t, nc.SetDeadline(time.Now().Add(30*time.Second)))
	return nc.(*net.TCPConn)
}

func (r *tlsRig) dial() *tls.Conn {
	tc := tls.Client(r.plain(), r.client)
	require.NoError(r.t, tc.Handshake())
	return tc
}

func (r *tlsRig) echoes(nc net.Conn) {
	_, err := io.WriteString(nc, "ping")
	require.NoError(r.t, err)
	reply := make([]byte, 4)
	_, err = io.ReadFull(nc, reply)
	require.NoError(r.t, err)
	assert.Equal(r.t, "ping", string(reply))
}

func soon[T any](t *testing.T, from <-chan T) (v T) {
	t.Helper()
	select {
	case v = <-from:
	case <-time.After(30 * time.Second):
		require.FailNow(t, "nothing arrived")
	}
	return v
}

// trickle splits records at every byte.
type trickle struct{ net.Conn }

func (c trickle) Write(p []byte) (int, error) {
	for i := range p {
		if _, err := c.Conn.Write(p[i : i+1]); err != nil {
			return i, err
		}
	}
	return len(p), nil
}

func TestTLSSettlesNameProtocolAndClientCertificateBeforeOnOpen(t *testing.T) {
	for _, version := range []uint16{tls.VersionTLS12, tls.VersionTLS13} {
		t.Run(tls.VersionName(version), func(t *testing.T) {
			r := newTLSRig(t, loop.Config{})
			r.server.NextProtos, r.server.ClientAuth, r.server.ClientCAs = []string{"b"}, tls.RequireAndVerifyClientCert, r.client.RootCAs
			r.client.NextProtos, r.client.Certificates, r.client.MaxVersion = []string{"a", "b"}, r.server.Certificates, version
			r.echoes(tls.Client(trickle{r.listen(loop.ConnConfig{}).plain()}, r.client))

			state, ok := soon(t, r.opened).ConnectionState()
			require.True(t, ok)
			assert.Equal(t, version, state.Version)
			assert.Equal(t, testcert.Name, state.ServerName)
			assert.Equal(t, "b", state.NegotiatedProtocol)
			assert.Len(t, state.PeerCertificates, 1)
		})
	}
}

func TestTLSHalfCloseEndsWithCloseNotifyAfterEveryByte(t *testing.T) {
	r := newTLSRig(t, loop.Config{}).listen(loop.ConnConfig{})
	raw := &recording{Conn: r.plain()}
	r.client.MaxVersion = tls.VersionTLS12 // where an alert shows as one
	tc, sent := tls.Client(raw, r.client), bytes.Repeat([]byte("0123456789abcdef"), 1<<17)
	go func() {
		_, err := tc.Write(sent)
		assert.NoError(t, err)
		assert.NoError(t, tc.CloseWrite())
	}()
	got, err := io.ReadAll(tc)
	require.NoError(t, err)
	assert.True(t, bytes.Equal(sent, got), "got %d of %d bytes", len(got), len(sent))
	require.NoError(t, soon(t, r.closed))

	var last byte
	for records := raw.read; len(records) > 0; records = records[5+int(records[3])<<8+int(records[4]):] {
		last = records[0]
	}
	assert.EqualValues(t, 21, last, "the last record is an alert")
}

type recording struct {
	net.Conn
	read []byte
}

func (c *recording) Read(p []byte) (int, error) {
	n, err := c.Conn.Read(p)
	c.read = append(c.read, p[:n]...)
	return n, err
}

func TestTLSReportsTruncation(t *testing.T) {
	for name, tail := range map[string]string{"between records": "", "within a record": "\x17\x03\x03\x00\x40abc"} {
		t.Run(name, func(t *testing.T) {
			r := newTLSRig(t, loop.Config{}).listen(loop.ConnConfig{})
			raw := r.plain()
			r.echoes(tls.Client(raw, r.client))
			_, err := io.WriteString(raw, tail)
			require.NoError(t, err)
			require.NoError(t, raw.CloseWrite())
			err = soon(t, r.closed)
			require.ErrorIs(t, err, io.ErrUnexpectedEOF)
			assert.ErrorContains(t, err, "close_notify")
		})
	}
}

func TestTLSGarbageCostsOnlyItsOwnConnection(t *testing.T) {
	r := newTLSRig(t, loop.Config{}).listen(loop.ConnConfig{})
	good, corrupted := r.dial(), r.dial()
	soon(t, r.opened)
	soon(t, r.opened)

	_, err := io.WriteString(r.plain(), "GET / HTTP/1.1\r\n\r\n")
	require.NoError(t, err)
	require.ErrorContains(t, soon(t, r.failed), "does not look like a TLS handshake")
	require.NoError(t, r.plain().CloseWrite())
	require.ErrorIs(t, soon(t, r.failed), io.ErrUnexpectedEOF)
	_, err = io.WriteString(corrupted.NetConn(), "\x17\x03\x03\x00\x20"+strings.Repeat("x", 32))
	require.NoError(t, err)
	require.ErrorContains(t, soon(t, r.closed), "bad record MAC")

	r.echoes(good)
	assert.Empty(t, r.opened)
	assert.Empty(t, r.closed)
}

func TestTLSClientHearsWhyTheHandshakeFailed(t *testing.T) {
	r := newTLSRig(t, loop.Config{})
	r.server.MinVersion, r.client.MaxVersion = tls.VersionTLS13, tls.VersionTLS12
	err := tls.Client(r.listen(loop.ConnConfig{}).plain(), r.client).Handshake()
	require.ErrorContains(t, err, "protocol version not supported")
	assert.ErrorContains(t, soon(t, r.failed), "unsupported versions")
}

func TestTLSCallbackThatDoesNotReturnFailsItsHandshake(t *testing.T) {
	for want, fail := range map[string]func(){"no certificate today": func() { panic("no certificate today") }, "Goexit": runtime.Goexit} {
		r := newTLSRig(t, loop.Config{})
		r.server.GetConfigForClient = func(*tls.ClientHelloInfo) (*tls.Config, error) {
			fail()
			return nil, nil
		}
		require.Error(t, tls.Client(r.listen(loop.ConnConfig{}).plain(), r.client).Handshake())
		assert.ErrorContains(t, soon(t, r.failed), want)
	}
}

func TestTLSHandshakeTimesOutAndCancelsItsCallback(t *testing.T) {
	r := newTLSRig(t, loop.Config{})
	canceled := make(chan error, 1)
	r.server.GetConfigForClient = func(hello *tls.ClientHelloInfo) (*tls.Config, error) {
		<-hello.Context().Done()
		canceled <- hello.Context().Err()
		return nil, hello.Context().Err()
	}
	r.listen(loop.ConnConfig{HandshakeTimeout: 500 * time.Millisecond}).plain() // silent
	require.Error(t, tls.Client(r.plain(), r.client).Handshake())
	for range 2 {
		err := soon(t, r.failed)
		require.ErrorIs(t, err, context.DeadlineExceeded)
		require.ErrorContains(t, err, "HandshakeTimeout")
	}
	assert.ErrorIs(t, soon(t, canceled), context.Canceled)
}

func TestTLSHandshakesWaitTheirTurnAndSilentClientsTakeNone(t *testing.T) {
	r := newTLSRig(t, loop.Config{MaxHandshakes: 2})
	entered, proceed := make(chan struct{}, 5), make(chan struct{})
	r.server.GetConfigForClient = func(*tls.ClientHelloInfo) (*tls.Config, error) {
		entered <- struct{}{}
		<-proceed
		return nil, nil
	}
	r.listen(loop.ConnConfig{HandshakeTimeout: time.Minute})
	for range 3 {
		_, err := io.WriteString(r.plain(), "\x16\x03\x01\x02\x00 and never the rest")
		require.NoError(t, err)
	}
	done := make(chan error, 5)
	for range 5 {
		tc := tls.Client(r.plain(), r.client)
		go func() { done <- tc.Handshake() }()
	}
	soon(t, entered)
	soon(t, entered)
	assert.Never(t, func() bool { return len(entered) > 0 }, 100*time.Millisecond, 10*time.Millisecond)
	close(proceed)
	for range 5 {
		require.NoError(t, soon(t, done))
	}
}

func TestTLSConnectionsKeepNoGoroutine(t *testing.T) {
	r := newTLSRig(t, loop.Config{}).listen(loop.ConnConfig{})
	for range 10 {
		r.echoes(r.dial())
	}
	assert.Eventually(t, func() bool {
		var stacks strings.Builder
		assert.NoError(t, pprof.Lookup("goroutine").WriteTo(&stacks, 1))
		return !strings.Contains(stacks.String(), "crypto/tls") && !strings.Contains(stacks.String(), "transport/secure")
	}, 10*time.Second, time.Millisecond)
}

func TestTLSDialVerifiesTheHostThatWasDialed(t *testing.T) {
	r := newTLSRig(t, loop.Config{MaxHandshakes: 1}).listen(loop.ConnConfig{})
	r.client.ServerName = ""
	c, err := r.loop.Dial(t.Context(), "tcp", r.addr, nil, loop.ConnConfig{TLS: r.client}).Await(t.Context())
	require.NoError(t, err)
	state, _ := c.ConnectionState()
	assert.NotEmpty(t, state.VerifiedChains)
	assert.Empty(t, r.client.ServerName, "the caller's configuration is left alone")

	r.client.ServerName = "other.test"
	silent := &loop.Handler{OnOpen: func(*loop.Conn) { t.Error("opened") }, OnHandshakeError: func(*loop.Conn, error) { t.Error("told") }}
	_, err = r.loop.Dial(t.Context(), "tcp", r.addr, silent, loop.ConnConfig{TLS: r.client}).Await(t.Context())
	var verification *tls.CertificateVerificationError
	assert.ErrorAs(t, err, &verification)
}

func TestTLSOnAdoptedConnectionsTakesBufferedBytesAsCiphertext(t *testing.T) {
	r := newTLSRig(t, loop.Config{})
	nl, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer nl.Close()
	r.addr = nl.Addr().String()
	client, err := loop.Adopt(r.plain(), nil, loop.ConnConfig{TLS: r.client, TLSClient: true})
	require.NoError(t, err)
	_, secured := client.ConnectionState()
	assert.False(t, secured)
	view := client.NetConn()
	r.loop.Register(client)

	nc, err := nl.Accept()
	require.NoError(t, err)
	sniffed := make([]byte, 3)
	_, err = io.ReadFull(nc, sniffed)
	require.NoError(t, err)
	server, err := loop.AdoptBuffered(nc, sniffed, r.handler, loop.ConnConfig{TLS: r.server})
	require.NoError(t, err)
	r.loop.Register(server)
	r.echoes(view)
}

func TestTLSConfigurationErrorsNameTheField(t *testing.T) {
	r := newTLSRig(t, loop.Config{})
	for field, cfg := range map[string]loop.ConnConfig{
		"Certificates": {TLS: &tls.Config{}}, "TLSClient": {TLSClient: true}, "HandshakeTimeout": {HandshakeTimeout: -1},
	} {
		_, err := r.loop.Listen("tcp", "127.0.0.1:0", nil, cfg)
		require.ErrorContains(t, err, field)
	}
	_, err := loop.New(loop.Config{MaxHandshakes: -1})
	assert.ErrorContains(t, err, "MaxHandshakes")
}

// Guarantee C2.
func TestTLSCloseIsCleanWhenThePeerDoesNotStayForOurCloseNotify(t *testing.T) {
	r := newTLSRig(t, loop.Config{}).listen(loop.ConnConfig{})
	for _, linger := range []int{-1, 0} { // with 0 the reset is there before our close_notify
		nc := r.plain()
		tc := tls.Client(nc, r.client)
		r.echoes(tc)
		require.NoError(t, nc.SetLinger(linger))
		inOneTurn(t, r.loop, func() { require.NoError(t, tc.Close()) })
		assert.NoError(t, soon(t, r.closed))
	}
}

// Guarantee C2.
func TestTLSCloseReportsAReplyThatThePeerDidNotStayFor(t *testing.T) {
	r := newTLSRig(t, loop.Config{})
	r.handler.OnEOF = func(c *loop.Conn) {
		_, _ = c.WriteString("too late")
		_ = c.Close()
	}
	nc := r.listen(loop.ConnConfig{}).plain()
	tc := tls.Client(nc, r.client)
	r.echoes(tc)
	require.NoError(t, nc.SetLinger(0))
	inOneTurn(t, r.loop, func() { require.NoError(t, tc.Close()) })
	assert.Error(t, soon(t, r.closed))
}

// Guarantee C3.
func TestTLSTruncationDoesNotOvertakeInputHeldByAPause(t *testing.T) {
	r := newTLSRig(t, loop.Config{})
	var offered atomic.Int64
	r.handler.OnData = func(c *loop.Conn, _ []byte) int {
		offered.Add(1)
		c.PauseRead()
		go c.ResumeRead()
		return 1
	}
	r.listen(loop.ConnConfig{})
	for round := 1; round <= 30; round++ {
		nc := r.plain()
		_, err := tls.Client(nc, r.client).Write(make([]byte, 100))
		require.NoError(t, errors.Join(err, nc.CloseWrite()))
		require.ErrorIs(t, soon(t, r.closed), io.ErrUnexpectedEOF)
		require.EqualValues(t, 100*round, offered.Load())
	}
}
