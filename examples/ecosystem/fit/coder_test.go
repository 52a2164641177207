package fit

import (
	"context"
	"io"
	"net"
	"net/http"
	"sync/atomic"
	"testing"

	"github.com/coder/websocket"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/eddy/eddy/loop"
)

type dialFunc = func(ctx context.Context, network, addr string) (net.Conn, error)

func dialCoder(ctx context.Context, dial dialFunc, url string) (*websocket.Conn, error) {
	client := &http.Client{Transport: &http.Transport{DialContext: dial}}
	c, _, err := websocket.Dial(ctx, url, &websocket.DialOptions{HTTPClient: client}) //nolint:bodyclose // c has the body
	return c, err
}

// An announcedRead closes reading at the first Read after it has been armed.
type announcedRead struct {
	net.Conn
	armed   atomic.Bool
	reading chan struct{}
}

func (c *announcedRead) Read(p []byte) (int, error) {
	if c.armed.Swap(false) {
		close(c.reading)
	}
	return c.Conn.Read(p)
}

func TestCoderReadsAndWritesInARoutine(t *testing.T) {
	url, l := listenWebSocket(t, echoMessages), newLoop(t)
	c, err := dialCoder(bounded(t), l.DialContext, url)
	require.NoError(t, err)
	defer c.CloseNow() //nolint:errcheck // the test is over
	require.NoError(t, inRoutine(t, l, func(ctx context.Context) error {
		if err := c.Write(ctx, websocket.MessageText, []byte("hello")); err != nil {
			return err
		}
		_, back, err := c.Read(ctx)
		assert.Equal(t, "hello", string(back))
		return err
	}))
}

func TestCoderDialHoldsTheLoop(t *testing.T) {
	addr, l := listen(t, func(nc net.Conn) { _, _ = io.Copy(io.Discard, nc) }), newLoop(t)
	nc, err := l.DialContext(bounded(t), "tcp", addr) // A dial of the transport's own would outlast the test.
	require.NoError(t, err)
	defer nc.Close()
	holdsTheLoop(t, l, func(ctx context.Context) error {
		_, err := dialCoder(ctx, func(context.Context, string, string) (net.Conn, error) { return nc, nil }, "ws://"+addr)
		return err
	})
}

func TestCoderPingHoldsTheLoop(t *testing.T) {
	url, l := listenWebSocket(t, echoMessages), newLoop(t)
	c, err := dialCoder(bounded(t), l.DialContext, url)
	require.NoError(t, err)
	defer c.CloseNow()      //nolint:errcheck // the test is over
	c.CloseRead(bounded(t)) // It reads the pongs.

	// The transport may still be in its Write of the request, which would suspend the routine. This write comes after it.
	require.NoError(t, c.Ping(bounded(t)))
	holdsTheLoop(t, l, c.Ping)
}

func TestCoderDialPingAndCloseDuringAReadWorkOffTheLoop(t *testing.T) {
	url := listenWebSocket(t, echoMessages)
	offTheLoop(t, func(ctx context.Context, t *testing.T, l *loop.Loop) error {
		nc := &announcedRead{reading: make(chan struct{})}
		c, err := dialCoder(ctx, func(ctx context.Context, network, addr string) (_ net.Conn, err error) {
			nc.Conn, err = l.DialContext(ctx, network, addr)
			return nc, err
		}, url)
		if err != nil {
			return err
		}
		nc.armed.Store(true)
		return together(
			func() error {
				_, _, err := c.Read(ctx)
				assert.Error(t, err)
				return nil
			},
			func() error {
				<-nc.reading
				assert.NoError(t, c.Ping(ctx))
				return c.Close(websocket.StatusNormalClosure, "")
			})
	})
}
