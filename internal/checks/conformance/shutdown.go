package conformance

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/eddy/eddy/executor"
	"github.com/eddy/eddy/loop"
	"github.com/eddy/eddy/promise"
)

var shutdownCases = []func(*Rig){
	aDrainingLoopStopsListeningAndKeepsServing,
	aLateConnectionHearsOfTheShutdown,
	aQuietLoopSendsWhatWasWrittenAndCloses,
	trafficPutsOffTheEndOfTheQuietPeriod,
	theTimeoutAbortsAndCountsWhatIsLeft,
	aDialFailsOnceConnectionsAreBeingClosed,
}

// Guarantee S7.
func aDrainingLoopStopsListeningAndKeepsServing(r *Rig) {
	server, client := Echoing(), new(End)
	server.Script.OnClose = func(*loop.Conn, error) { assert.Equal(r.T, executor.ShuttingDown, r.Home.State()) }
	_, c := r.Connect(server, client)
	ln := r.Listen(new(End))
	r.Home.ShutdownGracefully(time.Hour, time.Hour)
	Must(r, ln.Closed())
	r.Saw(server, "shutdown")
	assert.Error(r.T, Failure(r, r.Dial(context.Background(), ln.Addr(), new(End))))
	_, err := r.Home.Listen(r.Network, r.Address(r.Home), nil, loop.ConnConfig{})
	assert.ErrorIs(r.T, err, executor.ErrShutdown)

	r.Write(c, "still served")
	r.Got(client, "still served")
	assert.Zero(r.T, Must(r, r.Home.ShutdownGracefully(0, time.Hour)))
	assert.Equal(r.T, []string{"open", "shutdown", "close"}, server.Events())
	assert.NoError(r.T, r.Closed(server))
	assert.NoError(r.T, r.Closed(client))
}

// Guarantees S4, S7.
func aLateConnectionHearsOfTheShutdown(r *Rig) {
	r.Away.ShutdownGracefully(time.Hour, time.Hour)
	client := new(End)
	r.Connect(new(End), client)
	r.Saw(client, "shutdown")
	Must(r, r.Away.ShutdownGracefully(0, time.Hour))
	assert.Equal(r.T, []string{"open", "shutdown", "close"}, client.Events())

	tooLate := new(End)
	err := Failure(r, r.Dial(context.Background(), r.Listen(new(End)).Addr(), tooLate))
	assert.ErrorIs(r.T, err, executor.ErrShutdown)
	assert.Empty(r.T, tooLate.Events())
}

// Guarantees C6, S7.
func aQuietLoopSendsWhatWasWrittenAndCloses(r *Rig) {
	text := r.flood()
	server, client := Deaf(), Deaf()
	server.Script.OnShutdown = func(c *loop.Conn) { r.Write(c, text) }
	_, c := r.Connect(server, client)
	done := r.Home.ShutdownGracefully(0, time.Hour)
	r.Saw(server, "shutdown")
	r.Pass(moment)
	require.False(r.T, done.IsDone())
	c.ResumeRead()
	r.Got(client, text)
	assert.Zero(r.T, Must(r, done))
	assert.NoError(r.T, r.Closed(server))
}

// Guarantees S3, S7.
func trafficPutsOffTheEndOfTheQuietPeriod(r *Rig) {
	var before, last time.Time // the last two reads; on a loaded machine any gap may prove to be the quiet period
	server := new(End)
	server.Script.OnData = func(c *loop.Conn, in []byte) int {
		before, last = last, c.Loop().Now()
		return len(in)
	}
	server.Script.OnClose = func(c *loop.Conn, err error) {
		assert.NoError(r.T, err)
		assert.GreaterOrEqual(r.T, c.Loop().Now().Sub(before), 2*moment)
	}
	_, c := r.Connect(server, new(End))
	done := r.Home.ShutdownGracefully(2*moment, time.Hour)
	for range 12 {
		_, _ = c.WriteString(".")
		r.Pass(moment / 4)
	}
	assert.Zero(r.T, Must(r, done))
}

// Guarantees S4, S7.
func theTimeoutAbortsAndCountsWhatIsLeft(r *Rig) {
	servers := []*End{Deaf(), Deaf()}
	for _, server := range servers {
		s, _ := r.Connect(server, Deaf())
		r.Write(s, r.flood())
	}
	flushed := servers[0].Conn().Flush()
	report := CutShort(r, r.Home.ShutdownGracefully(0, moment))
	assert.Equal(r.T, executor.Report{TimedOut: true, AbortedChannels: 2}, report)
	assert.True(r.T, flushed.IsDone())
	for _, server := range servers {
		require.True(r.T, server.Conn().Closed().IsDone())
		err := r.Closed(server)
		assert.ErrorIs(r.T, err, executor.ErrShutdown)
		assert.ErrorContains(r.T, err, "bytes unsent")
	}
}

// Guarantee S9.
func aDialFailsOnceConnectionsAreBeingClosed(r *Rig) {
	ln, again := r.Listen(new(End)), new(End)
	handler := r.Track(again)
	var redial atomic.Pointer[promise.Future[*loop.Conn]]
	client := &End{Script: loop.Handler{OnClose: func(*loop.Conn, error) {
		redial.Store(r.Away.Dial(context.Background(), r.Network, ln.Addr().String(), handler, adjusted(again.Config, r.Client)))
	}}}
	r.Connect(new(End), client)
	assert.Zero(r.T, Must(r, r.Away.ShutdownGracefully(0, Patience)))
	assert.ErrorIs(r.T, Failure(r, redial.Load()), executor.ErrShutdown)
	assert.Empty(r.T, again.Events())
	assert.EqualValues(r.T, 1, r.Home.Stats().Accepted, "the refused dial reached the server")
}
