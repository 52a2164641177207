package fit

import (
	"context"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/gorilla/websocket"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/eddy/eddy/executor"
	"github.com/eddy/eddy/loop"
)

// tooMuch is more than the kernel takes for a peer that does not read.
const tooMuch = 32 << 20

func listenWebSocket(t *testing.T, serve func(*websocket.Conn)) (url string) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		c, err := new(websocket.Upgrader).Upgrade(w, r, nil)
		if err != nil {
			return
		}
		defer c.Close()
		serve(c)
	}))
	t.Cleanup(server.Close)
	return "ws://" + server.Listener.Addr().String()
}

func echoMessages(c *websocket.Conn) {
	for {
		kind, message, err := c.ReadMessage()
		if err != nil || c.WriteMessage(kind, message) != nil {
			return
		}
	}
}

func dialGorilla(ctx context.Context, l *loop.Loop, url string, frameSize int) (*websocket.Conn, error) {
	dialer := websocket.Dialer{NetDialContext: l.DialContext, WriteBufferSize: frameSize}
	c, response, err := dialer.DialContext(ctx, url, nil)
	if err != nil {
		return nil, err
	}
	return c, response.Body.Close()
}

// A slowPeer stops at the start of a message until resume is closed, and then reads to the end of its input.
type slowPeer struct{ stopped, resume chan struct{} }

func newSlowPeer() slowPeer { return slowPeer{make(chan struct{}), make(chan struct{})} }

func (p slowPeer) serve(c *websocket.Conn) {
	_, _, _ = c.NextReader() // The client's write would fail too.
	close(p.stopped)
	<-p.resume
	_, _ = io.Copy(io.Discard, c.NetConn())
}

func TestGorillaReadsAndWritesInARoutine(t *testing.T) {
	url, l := listenWebSocket(t, echoMessages), newLoop(t)
	require.NoError(t, inRoutine(t, l, func(ctx context.Context) error {
		c, err := dialGorilla(ctx, l, url, 0)
		if err != nil {
			return err
		}
		defer c.Close()
		if err := c.WriteMessage(websocket.TextMessage, []byte("hello")); err != nil {
			return err
		}
		_, back, err := c.ReadMessage()
		assert.Equal(t, "hello", string(back))
		return err
	}))
}

func TestGorillaPingBehindAWriteHoldsTheLoop(t *testing.T) {
	peer := newSlowPeer()
	url, l, ctx := listenWebSocket(t, peer.serve), newLoop(t), bounded(t)
	c, err := dialGorilla(ctx, l, url, tooMuch)
	require.NoError(t, err)
	defer c.Close()
	written := executor.Spawn(ctx, l, func(context.Context) error {
		return c.WriteMessage(websocket.BinaryMessage, make([]byte, tooMuch))
	})
	<-peer.stopped
	holdsTheLoop(t, l, func(ctx context.Context) error {
		deadline, _ := ctx.Deadline()
		return c.WriteControl(websocket.PingMessage, nil, deadline)
	})
	close(peer.resume)
	_, err = written.Await(ctx)
	require.NoError(t, err)
}

func TestGorillaPingBehindAWriteWorksOffTheLoop(t *testing.T) {
	offTheLoop(t, func(ctx context.Context, t *testing.T, l *loop.Loop) error {
		peer := newSlowPeer()
		c, err := dialGorilla(ctx, l, listenWebSocket(t, peer.serve), tooMuch)
		if err != nil {
			return err
		}
		defer c.Close()
		ping := func(limit time.Duration) error {
			return c.WriteControl(websocket.PingMessage, nil, time.Now().Add(limit))
		}
		return together(
			func() error { return c.WriteMessage(websocket.BinaryMessage, make([]byte, tooMuch)) },
			func() error {
				<-peer.stopped
				assert.ErrorContains(t, ping(brief), "timeout", "the write is not behind")
				return errors.Join(l.Execute(func() { close(peer.resume) }), ping(patience))
			})
	})
}
