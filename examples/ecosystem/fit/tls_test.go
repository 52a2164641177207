package fit

import (
	"context"
	"crypto/tls"
	"errors"
	"io"
	"net"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/eddy/eddy/executor"
	"github.com/eddy/eddy/internal/checks/testcert"
	"github.com/eddy/eddy/loop"
)

// listenTLS starts an echo server.
func listenTLS(t *testing.T) (addr string, client *tls.Config) {
	server, client := testcert.Pair(t)
	return listen(t, func(nc net.Conn) {
		secured := tls.Server(nc, server)
		_, _ = io.Copy(secured, secured) // The client checks what comes back.
	}), client
}

// aReaderAndTwoWriters share a connection to an echo server.
func aReaderAndTwoWriters(t *testing.T, nc net.Conn) []func() error {
	text := strings.Repeat("a", 1<<20)
	write := func() error {
		_, err := io.WriteString(nc, text)
		return err
	}
	read := func() error {
		back := make([]byte, 2*len(text))
		_, err := io.ReadFull(nc, back)
		assert.Equal(t, len(back), strings.Count(string(back), "a"))
		return err
	}
	return []func() error{read, write, write}
}

func TestCryptoTLSWorksInOneRoutine(t *testing.T) {
	addr, cfg := listenTLS(t)
	l := newLoop(t)
	require.NoError(t, inRoutine(t, l, func(ctx context.Context) error {
		nc, err := l.DialContext(ctx, "tcp", addr)
		if err != nil {
			return err
		}
		secured := tls.Client(nc, cfg) //eddyvet:ignore no other routine uses it
		defer secured.Close()
		_, err = io.WriteString(secured, "hello")
		if err := errors.Join(err, secured.CloseWrite()); err != nil {
			return err
		}
		back, err := io.ReadAll(secured)
		assert.Equal(t, "hello", string(back))
		return err
	}))
}

func TestCryptoTLSIsSharedOffTheLoop(t *testing.T) {
	addr, cfg := listenTLS(t)
	offTheLoop(t, func(ctx context.Context, t *testing.T, l *loop.Loop) error {
		nc, err := l.DialContext(ctx, "tcp", addr)
		if err != nil {
			return err
		}
		secured := tls.Client(nc, cfg)
		defer secured.Close()
		return together(aReaderAndTwoWriters(t, secured)...)
	})
}

func TestTheLoopsOwnTLSIsSharedByRoutines(t *testing.T) {
	addr, cfg := listenTLS(t)
	for name, dialWith := range map[string]*tls.Config{"ConnConfig.TLS": cfg, "StartTLS": nil} {
		t.Run(name, func(t *testing.T) {
			l := newLoop(t)
			require.NoError(t, inRoutine(t, l, func(ctx context.Context) error {
				c, err := l.Dial(ctx, "tcp", addr, nil, loop.ConnConfig{TLS: dialWith}).Await(ctx)
				if err != nil {
					return err
				}
				nc := c.NetConn()
				defer nc.Close()
				if dialWith == nil {
					c.StartTLS(cfg) // The reader and the writers begin before the handshake ends.
				}
				scope := executor.NewScope(ctx, l, 0)
				for _, fn := range aReaderAndTwoWriters(t, nc) {
					scope.Async(func(context.Context) error { return fn() })
				}
				return scope.Wait()
			}))
		})
	}
}
