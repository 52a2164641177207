package conformance

import (
	"context"
	"errors"
	"io"
	"net"
	"os"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/eddy/eddy/loop"
	"github.com/eddy/eddy/scheduled"
)

var drainCases = []func(*Rig){
	aDrainClosesIdleConnectionsAndWaitsForRequests,
	aDrainAbortsAndCountsWhatOutlastsItsTimeout,
	aShutdownClosesAConnectionAtItsLastReleaseAndTheRestTogether,
	aDrainLetsARoutineHoldForWhatItHasJustRead,
}

// holding is a script that holds the connection for each line, and passes the release on.
func holding(releases chan<- func()) loop.Handler {
	return loop.Handler{OnData: loop.Lines(100, func(c *loop.Conn, line []byte) {
		if string(line) == "slow" {
			releases <- c.Hold()
		}
	})}
}

// ask connects a client that sends text, and waits until the server has read it.
func (k *crowd) ask(text string) (server, client *End) {
	k.r.T.Helper()
	before := k.r.Home.Stats().BytesRead
	client = new(End)
	server = k.enter(client)
	k.r.Write(client.Conn(), text)
	k.r.Until("the request", func() bool { return k.r.Home.Stats().BytesRead == before+uint64(len(text)) })
	k.r.On(k.r.Home, func() {})
	return server, client
}

// Guarantee C19.
func aDrainClosesIdleConnectionsAndWaitsForRequests(r *Rig) {
	releases := make(chan func(), 2)
	k := r.crowd(loop.ListenConfig{}, holding(releases))
	idle, _ := k.ask("quick\n")
	busy, asker := k.ask("slow\n")
	begun, typist := k.ask("qui")
	Must(r, busy.Conn().MoveTo(r.Loop(loop.Config{})))

	drained := k.ln.Drain(time.Hour)
	assert.NoError(r.T, r.Closed(idle))
	assert.Equal(r.T, []string{"open", "shutdown", "close"}, idle.Events())
	assert.NoError(r.T, Failure(r, k.ln.Closed()))
	assert.Error(r.T, Failure(r, r.Dial(context.Background(), k.ln.Addr(), new(End))))
	r.Saw(busy, "shutdown")
	r.Write(typist.Conn(), "ck\n")
	assert.NoError(r.T, r.Closed(begun))
	assert.Equal(r.T, "quick\n", begun.Data())
	assert.False(r.T, drained.IsDone())

	r.Write(busy.Conn(), "reply")
	(<-releases)()
	Must(r, drained)
	r.Got(asker, "reply")
	assert.Equal(r.T, []string{"open", "shutdown", "close"}, busy.Events())
	r.Works()
}

// Guarantees C13, C19.
func aDrainAbortsAndCountsWhatOutlastsItsTimeout(r *Rig) {
	k := r.crowd(loop.ListenConfig{}, holding(make(chan func(), 1)))
	busy, _ := k.ask("slow\n")
	assert.ErrorContains(r.T, Failure(r, k.ln.Drain(-1)), "timeout -1ns is negative")
	first := k.ln.Drain(time.Hour)
	k.ln.Drain(moment)
	err := Failure(r, first)
	assert.ErrorIs(r.T, err, os.ErrDeadlineExceeded)
	assert.ErrorContains(r.T, err, "aborted 1 connections")
	assert.ErrorContains(r.T, r.Closed(busy), "Drain's timeout of 20ms")
	assert.Zero(r.T, r.Home.Stats().Holds)
}

// Guarantees C19, S8.
func aShutdownClosesAConnectionAtItsLastReleaseAndTheRestTogether(r *Rig) {
	releases := make(chan func(), 2)
	k := r.crowd(loop.ListenConfig{}, holding(releases))
	idle, subscriber := k.ask("quick\n")
	first, asker := k.ask("slow\n")
	last, _ := k.ask("slow\n")
	echoed := new(End)
	upstream, _ := r.Connect(Echoing(), echoed) // may be needed for a request

	terminated := r.Home.ShutdownGracefully(0, time.Hour)
	r.Write(first.Conn(), "reply")
	(<-releases)()
	assert.NoError(r.T, r.Closed(first))
	r.Got(asker, "reply")
	r.Pass(moment)
	r.Write(upstream, "still here")
	r.Got(echoed, "still here")
	r.Write(idle.Conn(), "news")
	(<-releases)()
	assert.Zero(r.T, Must(r, terminated))
	assert.NoError(r.T, errors.Join(r.Closed(idle), r.Closed(last)))
	r.Got(subscriber, "news")
}

// Guarantee C19.
func aDrainLetsARoutineHoldForWhatItHasJustRead(r *Rig) {
	k := r.crowd(loop.ListenConfig{}, *loop.Serve(func(ctx context.Context, nc net.Conn) error {
		if err := readByte(nc); err != nil {
			return err
		}
		defer loop.ConnOf(nc).Hold()()
		if _, err := scheduled.Sleep(r.Home, moment).Await(ctx); err != nil {
			return err
		}
		return errOf(io.WriteString(nc, "reply"))
	}))
	client := new(End)
	k.enter(client)
	r.Write(client.Conn(), "?")
	Must(r, client.Conn().Flush())
	Must(r, k.ln.Drain(time.Hour))
	r.Got(client, "reply")
}
