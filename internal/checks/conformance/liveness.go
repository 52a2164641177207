package conformance

import (
	"os"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/eddy/eddy/loop"
)

var livenessCases = []func(*Rig){
	heartbeatsDoNotHideASilentPeer,
	eachIdleCallbackRepeatsUntilItsTimeoutIsTurnedOff,
	inputBehindAPauseAndAnEndedInputAreNotSilence,
	aWriteTimeoutWithNoCallbackCloses,
}

// Guarantee C18.
func heartbeatsDoNotHideASilentPeer(r *Rig) {
	server := &End{Config: loop.ConnConfig{WriteIdleTimeout: moment / 4}}
	server.Script.OnWriteIdle = func(c *loop.Conn) {
		if r.Write(c, "."); server.Count("write idle") == 1 {
			assert.NoError(r.T, c.SetIdleTimeouts(moment, moment/4))
		}
	}
	r.Connect(server, new(End))
	err := r.Closed(server)
	assert.ErrorIs(r.T, err, os.ErrDeadlineExceeded)
	assert.ErrorContains(r.T, err, "ReadIdleTimeout of 20ms")
	assert.Equal(r.T, loop.Closes{TimedOut: 1}, r.Home.Stats().Closed)
}

// Guarantee C18.
func eachIdleCallbackRepeatsUntilItsTimeoutIsTurnedOff(r *Rig) {
	server := &End{Script: loop.Handler{OnData: Echo, OnReadIdle: Ignore, OnWriteIdle: Ignore}, Config: loop.ConnConfig{ReadIdleTimeout: moment / 4}}
	client := new(End)
	accepted, dialed := r.Connect(server, client)
	r.Until("two read timeouts", func() bool { return server.Count("read idle") >= 2 })
	assert.Zero(r.T, server.Count("write idle"))

	r.On(r.Home, func() { assert.NoError(r.T, accepted.SetIdleTimeouts(0, moment/4)) })
	reads := server.Count("read idle")
	Must(r, accepted.MoveTo(r.Away))
	r.Until("four write timeouts", func() bool { return server.Count("write idle") >= 4 })
	assert.Equal(r.T, reads, server.Count("read idle"))
	r.Write(dialed, "alive")
	r.Got(client, "alive")
	assert.ErrorContains(r.T, accepted.SetIdleTimeouts(-1, 0), "ReadIdleTimeout")
}

// Guarantees C14, C18.
func inputBehindAPauseAndAnEndedInputAreNotSilence(r *Rig) {
	server, client := &End{Script: loop.Handler{OnOpen: (*loop.Conn).PauseRead, OnEOF: Ignore}}, new(End)
	accepted, dialed := r.Connect(server, client)
	r.Write(dialed, "waiting")
	require.NoError(r.T, dialed.CloseWrite())
	Must(r, dialed.Flush())
	r.Pass(moment)
	require.NoError(r.T, accepted.SetIdleTimeouts(2*moment, 0))
	r.Pass(5 * moment)
	accepted.ResumeRead()
	r.Saw(server, "eof")
	r.Pass(3 * moment)
	r.Write(accepted, "late")
	r.Got(client, "late")
	r.Got(server, "waiting")
}

// Guarantee C18.
func aWriteTimeoutWithNoCallbackCloses(r *Rig) {
	server := new(End)
	accepted, _ := r.Connect(server, new(End))
	require.NoError(r.T, accepted.SetIdleTimeouts(0, moment))
	assert.NoError(r.T, r.Closed(server))
}
