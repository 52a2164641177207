package main

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/coder/websocket"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/eddy/eddy/group"
	"github.com/eddy/eddy/loop"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

type fixture struct {
	t     *testing.T
	ctx   context.Context
	loops *group.Loops
	ln    *group.Listener
}

func start(t *testing.T, maxClients int, ping time.Duration) fixture {
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	t.Cleanup(cancel)
	loops, err := group.NewLoops(2, loop.Config{})
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, loops.Shutdown(ctx)) })
	ln, err := listen(loops, "127.0.0.1:0", maxClients, ping)
	require.NoError(t, err)
	return fixture{t, ctx, loops, ln}
}

func (f fixture) dial(ctx context.Context, onPing func(context.Context, []byte) bool) (*websocket.Conn, error) {
	options := &websocket.DialOptions{HTTPClient: &http.Client{Transport: new(http.Transport)}, OnPingReceived: onPing}
	c, _, err := websocket.Dial(ctx, "ws://"+f.ln.Addr().String(), options) //nolint:bodyclose // the connection is the body
	if err == nil {
		c.SetReadLimit(maxMessage)
		f.t.Cleanup(func() { _ = c.CloseNow() }) // the test may have
	}
	return c, err
}

func (f fixture) join() *websocket.Conn {
	c, err := f.dial(f.ctx, nil)
	require.NoError(f.t, err)
	return c
}

func (f fixture) read(c *websocket.Conn) string {
	_, message, err := c.Read(f.ctx)
	require.NoError(f.t, err)
	return string(message)
}

// meet returns clients that the gateway has added, as their own messages show.
func (f fixture) meet(n int) (all []*websocket.Conn) {
	for range n {
		c := f.join()
		all = append(all, c)
		require.NoError(f.t, c.Write(f.ctx, websocket.MessageText, []byte("hello")))
		for _, each := range all {
			require.Equal(f.t, "hello", f.read(each))
		}
	}
	return all
}

func TestAllClientsSeeAllMessagesInOneOrder(t *testing.T) {
	f := start(t, 0, time.Hour)
	all := f.meet(4)
	for i := range 50 {
		for j, c := range all {
			w, err := c.Writer(f.ctx, websocket.MessageText) // in fragments
			require.NoError(t, err)
			_, err = fmt.Fprint(w, i, j, strings.Repeat("é", 5*i))
			require.NoError(t, errors.Join(err, w.Close()))
		}
	}
	for range 50 * len(all) {
		want := f.read(all[0])
		for _, c := range all[1:] {
			require.Equal(t, want, f.read(c))
		}
	}
	require.NoError(t, all[0].Close(websocket.StatusNormalClosure, ""))

	_ = all[1].Write(f.ctx, websocket.MessageBinary, make([]byte, maxMessage+1)) // it may be cut off
	_, _, err := all[1].Read(f.ctx)
	require.Error(t, err)
	require.NoError(t, all[2].Write(f.ctx, websocket.MessageBinary, make([]byte, maxMessage)))
	assert.Len(t, f.read(all[3]), maxMessage)
}

func TestAClientIsDroppedOnlyWhenItStopsAnsweringPings(t *testing.T) {
	f, pings := start(t, 0, 500*time.Millisecond), 0
	c, err := f.dial(f.ctx, func(context.Context, []byte) bool {
		pings++
		return pings < 3
	})
	require.NoError(t, err)
	_, _, err = c.Read(f.ctx)
	assert.Error(t, err)
	assert.NoError(t, f.ctx.Err())
	assert.Equal(t, 3, pings)
}

func TestAClientBeyondTheLimitWaitsForAPlace(t *testing.T) {
	f := start(t, 2, time.Hour)
	all, admitted := f.meet(2), make(chan error, 1)
	go func() {
		_, err := f.dial(f.ctx, nil)
		admitted <- err
	}()
	assert.Never(t, func() bool { return len(admitted) > 0 }, 50*time.Millisecond, 10*time.Millisecond)
	require.NoError(t, all[0].Close(websocket.StatusNormalClosure, ""))
	assert.NoError(t, <-admitted)
}

func TestADrainSendsCloseFramesAndWaitsForTheAnswers(t *testing.T) {
	f := start(t, 0, time.Hour)
	all, drained := f.meet(3), f.ln.Drain(time.Minute)
	for _, c := range all {
		assert.False(t, drained.IsDone())
		_, _, err := c.Read(f.ctx)
		assert.Equal(t, websocket.StatusGoingAway, websocket.CloseStatus(err))
	}
	_, err := drained.Await(f.ctx)
	require.NoError(t, err)
	assert.Equal(t, loop.Closes{Clean: 3}, f.loops.Stats().Closed)
}
