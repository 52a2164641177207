package conformance

import (
	"net"
	"sync/atomic"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/eddy/eddy/executor"
	"github.com/eddy/eddy/loop"
)

var moveCases = []func(*Rig){
	movingLosesAndReordersNothing,
	aMoveInOnDataTakesTheRestAlong,
	aMoveKeepsPausesUnsentBytesAndTimeouts,
	aMoveThatCannotBeMadeChangesNothing,
	aConnectionThatEscapesOneShutdownHearsOfTheNext,
}

// Guarantees C1, C4.
func movingLosesAndReordersNothing(r *Rig) {
	loops := []*loop.Loop{r.Loop(loop.Config{}), r.Away, r.Home, r.Home}
	client := new(End)
	s, c := r.Connect(Echoing(), client)
	const moves, part = 40, 20 << 10
	text := Noise(moves * part)
	for i := range moves {
		r.Write(c, text[i*part:][:part])
		to := loops[i%len(loops)]
		moved := s.MoveTo(to)
		Must(r, c.MoveTo(loops[i%3]))
		Must(r, moved)
		require.Same(r.T, to, s.Loop())
	}
	r.Got(client, text)
}

// Guarantees C1, C3.
func aMoveInOnDataTakesTheRestAlong(r *Rig) {
	loops := []*loop.Loop{r.Home, r.Loop(loop.Config{})}
	var calls atomic.Int32
	server := &End{Script: loop.Handler{OnData: func(c *loop.Conn, in []byte) int {
		n := calls.Add(1)
		assert.Same(r.T, loops[(n-1)%2], c.Loop())
		c.MoveTo(loops[n%2])
		return Echo(c, in[:1])
	}}}
	client := new(End)
	_, c := r.Connect(server, client)
	r.Write(c, "hopscotch")
	require.NoError(r.T, c.CloseWrite())
	r.Got(client, "hopscotch")
	assert.NoError(r.T, r.Closed(server))
}

// Guarantees C1, C5.
func aMoveKeepsPausesUnsentBytesAndTimeouts(r *Rig) {
	to, server, client := r.Loop(loop.Config{}), Deaf(), Deaf()
	var idleThere atomic.Bool
	server.Config.IdleTimeout = moment
	server.Script.OnIdle = func(*loop.Conn) { idleThere.Store(to.InLoop()) }
	s, c := r.Connect(server, client)
	text := r.flood()
	r.Write(s, text)
	r.Write(c, "waiting")
	flushed := s.Flush()
	Must(r, s.MoveTo(to))
	r.Until("OnIdle on the new loop", idleThere.Load)
	c.ResumeRead()
	r.Got(client, text)
	Must(r, flushed)
	assert.Empty(r.T, server.Data())
	s.ResumeRead()
	r.Got(server, "waiting")

	Must(r, r.Home.ShutdownGracefully(0, Patience))
	assert.Zero(r.T, server.Count("shutdown"), "the first loop still had the connection")
}

// Guarantee C1.
func aMoveThatCannotBeMadeChangesNothing(r *Rig) {
	gone, client := r.Loop(loop.Config{}), new(End)
	Must(r, gone.ShutdownGracefully(0, Patience))
	_, c := r.Connect(Echoing(), client)
	assert.ErrorIs(r.T, Failure(r, c.MoveTo(gone)), executor.ErrShutdown)
	assert.ErrorContains(r.T, Failure(r, c.MoveTo(nil)), "nil")
	r.Write(c, "still here")
	r.Got(client, "still here")

	to := r.Loop(loop.Config{})
	r.On(r.Away, func() {
		moved := c.MoveTo(to)
		_, err := c.MoveTo(r.Home).Result()
		assert.ErrorContains(r.T, err, "moving already")
		c.Abort(nil)
		moved.OnComplete(func(_ struct{}, err error) { assert.ErrorIs(r.T, err, net.ErrClosed) })
	})
	assert.ErrorIs(r.T, r.Closed(client), loop.ErrAborted)
	assert.Same(r.T, r.Away, c.Loop())
	assert.ErrorIs(r.T, Failure(r, c.MoveTo(to)), net.ErrClosed)
	assert.Zero(r.T, Must(r, to.ShutdownGracefully(0, Patience)), "the failed move kept its hold")
}

// Guarantee S7.
func aConnectionThatEscapesOneShutdownHearsOfTheNext(r *Rig) {
	to, server, client := r.Loop(loop.Config{}), Echoing(), new(End)
	server.Script.OnShutdown = func(c *loop.Conn) { c.MoveTo(to) }
	_, c := r.Connect(server, client)
	assert.Zero(r.T, Must(r, r.Home.ShutdownGracefully(0, Patience)))
	r.Write(c, "escaped")
	r.Got(client, "escaped")
	assert.Zero(r.T, Must(r, to.ShutdownGracefully(0, Patience)))
	assert.Equal(r.T, []string{"open", "shutdown", "shutdown", "close"}, server.Events())
}
