package manual

import (
	"context"
	"crypto/tls"
	"net"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/eddy/eddy/executor"
	"github.com/eddy/eddy/group"
	"github.com/eddy/eddy/internal/checks/testcert"
	"github.com/eddy/eddy/loop"
	"github.com/eddy/eddy/testkit"
)

func listenSecurely(l *loop.Loop, h *loop.Handler, cert tls.Certificate) (*loop.Listener, error) {
	return l.Listen("tcp", ":443", h, loop.ConnConfig{TLS: &tls.Config{Certificates: []tls.Certificate{cert}}})
}

func upgrader(cfg *tls.Config) *loop.Handler {
	return &loop.Handler{OnData: loop.Lines(1024, func(c *loop.Conn, line []byte) {
		if strings.EqualFold(string(line), "STARTTLS") {
			_, _ = c.WriteString("go ahead\n") // This goes out in the clear.
			c.StartTLS(cfg)
		}
	})}
}

func serveHTTP(loops *group.Loops, addr string, h http.Handler) error {
	ln, err := group.Server{Workers: loops}.NetListener("tcp", addr)
	if err != nil {
		return err
	}
	server := &http.Server{Handler: h, ReadHeaderTimeout: time.Minute}
	err = server.Serve(ln)             // It returns when the loops begin to shut down.
	server.SetKeepAlivesEnabled(false) // They wait for its connections, which it now closes as they become idle.
	return err
}

func TestAClientVerifiesTheListenersCertificate(t *testing.T) {
	s := testkit.New(t)
	server, client := testcert.Pair(t)
	_, err := listenSecurely(s.Loop("server"), nil, server.Certificates[0])
	require.NoError(t, err)
	c := valueOf(t, s, s.Loop("client").Dial(t.Context(), "tcp", "server:443", nil, loop.ConnConfig{TLS: client}))
	state, _ := c.ConnectionState()
	assert.NotEmpty(t, state.VerifiedChains)
}

func TestStartTLSFollowsTheGoAhead(t *testing.T) {
	s := testkit.New(t)
	server, client := testcert.Pair(t)
	_, err := s.Loop("server").Listen("tcp", ":25", upgrader(server), loop.ConnConfig{})
	require.NoError(t, err)
	c := valueOf(t, s, s.Loop("client").Dial(t.Context(), "tcp", "server:25", &loop.Handler{
		OnOpen: func(c *loop.Conn) { _, _ = c.WriteString("starttls\r\n") },
		OnData: loop.Lines(80, func(c *loop.Conn, _ []byte) { c.StartTLS(client) }),
	}, loop.ConnConfig{}))
	s.RunUntil("the handshake", func() bool { _, ok := c.ConnectionState(); return ok })
}

func TestServeHTTPEndsWithTheLoops(t *testing.T) {
	s := testkit.New(t)
	loops := s.Loops("server", 1)
	served := executor.Go(t.Context(), s.Executor("main"), func(context.Context) (int, error) {
		return 0, serveHTTP(loops, ":80", http.NotFoundHandler())
	})
	s.RunUntilIdle()
	assert.Equal(t, 1, loops.Stats().Channels)
	loops.ShutdownGracefully(0, time.Minute)
	_, err := testkit.Await(s, served)
	assert.ErrorIs(t, err, net.ErrClosed)
}
