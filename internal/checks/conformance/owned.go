package conformance

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"strings"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/eddy/eddy/executor"
	"github.com/eddy/eddy/loop"
)

var ownedCases = []func(*Rig){
	aHandlerMayKeepItsFrames,
	aConnectionWithNoHandlerKeepsItsInput,
	aConnectionWithNoHandlerAndNoInputClosesWithItsPeer,
	nothingLandsInsideAViewsWrite,
	aViewsWriteThatTimesOutStaysWholeForABroadcast,
	manyRoutinesWriteToOneViewInTheOrderThatTheyCame,
	anAfterTurnTaskOfAnyCallbackComesBeforeItsBytes,
}

// Guarantee C3.
func aHandlerMayKeepItsFrames(r *Rig) {
	var kept [][]byte
	keep := func(_ *loop.Conn, frame []byte) { kept = append(kept, frame) }
	long := strings.Repeat("x", 200)
	for _, tc := range []struct {
		onData func(*loop.Conn, []byte) int
		encode func(string) string
	}{
		{loop.Lines(255, keep), func(s string) string { return s + "\n" }},
		{loop.Delimited([]byte("--"), 255, keep), func(s string) string { return s + "--" }},
		{
			loop.Frames(loop.LengthField{Width: 1}, 255, func(c *loop.Conn, _, body []byte) { keep(c, body) }),
			func(s string) string { return string([]byte{byte(len(s))}) + s },
		},
	} {
		server, sent := &End{Script: loop.Handler{OnData: tc.onData}}, ""
		_, c := r.Connect(server, new(End))
		for _, frame := range []string{"ann", long, "bob", strings.ToUpper(long)} {
			sent += tc.encode(frame)
			r.Write(c, tc.encode(frame))
			r.Got(server, sent)
		}
		r.On(r.Home, func() {
			assert.Equal(r.T, fmt.Sprint([]string{"ann", long, "bob", strings.ToUpper(long)}), fmt.Sprintf("%s", kept))
			kept = nil
		})
	}
}

// Guarantee C3.
func aConnectionWithNoHandlerKeepsItsInput(r *Rig) {
	text := Noise(100 << 10)
	server := &End{Script: loop.Handler{OnOpen: func(c *loop.Conn) {
		r.Write(c, text)
		assert.NoError(r.T, c.CloseWrite())
	}}}
	c := Must(r, r.dialBare(context.Background(), r.Listen(server).Addr()))
	r.Until("the first read", func() bool { return r.Away.Stats().BytesRead > 0 })
	r.Pass(moment)
	nc := c.NetConn()
	got := Must(r, executor.Async(context.Background(), r.Away, func(context.Context) ([]byte, error) { return io.ReadAll(nc) }))
	assert.Zero(r.T, strings.Compare(text, string(got)), "got %d bytes of %d", len(got), len(text))
	assert.NoError(r.T, errors.Join(nc.Close(), r.Closed(server)))
}

// Guarantee C3.
func aConnectionWithNoHandlerAndNoInputClosesWithItsPeer(r *Rig) {
	server := &End{Script: loop.Handler{OnOpen: func(c *loop.Conn) { _ = c.Close() }}}
	c := Must(r, r.dialBare(context.Background(), r.Listen(server).Addr()))
	Must(r, c.Closed())
	nc := c.NetConn()
	assert.Equal(r.T, io.EOF, Failure(r, executor.Async(context.Background(), r.Away, func(context.Context) (int, error) {
		return nc.Read(make([]byte, 1))
	})))
}

// Guarantees C4, C22.
func nothingLandsInsideAViewsWrite(r *Rig) {
	room, text := r.broadcast(loop.BroadcastConfig{}), r.flood()
	server, client := Serving(func(_ context.Context, nc net.Conn) error {
		return errors.Join(room.Add(loop.ConnOf(nc)), errOf(io.WriteString(nc, text)))
	}), Deaf()
	server.Config = Narrow(loop.ConnConfig{MaxOutput: 1 << 10})
	s, c := r.Connect(server, client)
	r.Saw(server, "unwritable")
	room.Send([]byte("broadcast"))
	r.Write(s, "direct")
	c.ResumeRead()
	r.Got(client, text+"broadcastdirect")
	assert.NoError(r.T, r.Closed(server))
}

// Guarantees C4, C22.
func aViewsWriteThatTimesOutStaysWholeForABroadcast(r *Rig) {
	room, text := r.broadcast(loop.BroadcastConfig{}), r.flood()
	server, client := Serving(func(_ context.Context, nc net.Conn) error {
		p := []byte(text)
		assert.NoError(r.T, errors.Join(room.Add(loop.ConnOf(nc)), nc.SetWriteDeadline(r.Home.Now().Add(moment))))
		n, err := nc.Write(p)
		assert.ErrorIs(r.T, err, os.ErrDeadlineExceeded)
		assert.Equal(r.T, len(p), n)
		clear(p) // it is the caller's again
		room.Send([]byte("next"))
		return nil
	}), Deaf()
	server.Config = Narrow(loop.ConnConfig{})
	_, c := r.Connect(server, client)
	r.Until("the copy", func() bool { return r.Home.Stats().Buffered > 128<<10 })
	c.ResumeRead()
	r.Got(client, text+"next")
	assert.NoError(r.T, r.Closed(server))
	assert.Zero(r.T, r.Home.Stats().Buffered)
}

// Guarantees C4, C21.
func manyRoutinesWriteToOneViewInTheOrderThatTheyCame(r *Rig) {
	const writers, size = 40, 16 << 10
	text := Noise(writers * size)
	server, client := Serving(func(ctx context.Context, nc net.Conn) error {
		scope := executor.NewScope(ctx, r.Home, 0)
		for i := range writers {
			scope.Async(func(context.Context) error { return errOf(io.WriteString(nc, text[i*size:][:size])) })
		}
		return scope.Wait()
	}), new(End)
	r.Connect(server, client)
	r.Got(client, text)
	assert.NoError(r.T, r.Closed(server))
}

// Guarantee C23. OnOpen and OnEOF run while the loop is flushing.
func anAfterTurnTaskOfAnyCallbackComesBeforeItsBytes(r *Rig) {
	text, syncs := Noise(9000), 0
	commit := func(c *loop.Conn) {
		r.Write(c, text)
		written := r.Home.Stats().BytesWritten
		for range 100 {
			assert.NoError(r.T, r.Home.AfterTurn(func() {
				syncs++
				assert.Equal(r.T, written, r.Home.Stats().BytesWritten)
			}))
		}
	}
	client := new(End)
	_, c := r.Connect(&End{Script: loop.Handler{OnOpen: commit, OnEOF: commit, OnData: func(c *loop.Conn, in []byte) int {
		commit(c)
		return len(in)
	}}}, client)
	r.Got(client, text)
	r.Write(c, "?")
	r.Got(client, text+text)
	require.NoError(r.T, c.CloseWrite())
	r.Got(client, text+text+text)
	r.On(r.Home, func() { assert.Equal(r.T, 300, syncs) })
}
