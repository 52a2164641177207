package conformance

import (
	"context"
	"errors"
	"io"
	"net"
	"sync/atomic"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/eddy/eddy/executor"
	"github.com/eddy/eddy/loop"
	"github.com/eddy/eddy/promise"
)

var serveShutdownCases = []func(*Rig){
	aRoutineThatWaitsForItsClientDoesNotHoldAShutdown,
	aShutdownWaitsForARoutineThatIsWorkingOnARequest,
	aShutdownWaitsForARoutineThatIsWritingToASlowPeer,
	aServedRoutineLearnsThatAShutdownHasBegun,
	theTimeoutUnwindsAServedRoutine,
	shutdownNowUnwindsARoutineThatIgnoresItsReadErrors,
	aRoutineWhoseConnectionHasMovedEndsWithItsOwnLoop,
}

// Guarantees R4, S7.
func aRoutineThatWaitsForItsClientDoesNotHoldAShutdown(r *Rig) {
	var cleanedUp atomic.Bool
	server, client := Serving(func(ctx context.Context, nc net.Conn) error {
		defer func() { cleanedUp.Store(executor.Yield(context.WithoutCancel(ctx)) == nil) }()
		err := EchoView(ctx, nc)
		assert.ErrorIs(r.T, err, executor.ErrShutdown)
		assert.ErrorIs(r.T, err, net.ErrClosed)
		return err
	}), hearing()
	_, c := r.Connect(server, client)
	r.Write(c, "ping")
	r.Got(client, "ping")
	assert.Zero(r.T, Must(r, r.Home.ShutdownGracefully(0, time.Hour)))
	assert.True(r.T, cleanedUp.Load(), "a deferred call could not wait")
	assert.NoError(r.T, r.Closed(server))
	assert.NoError(r.T, r.Closed(client))
}

// Guarantees R4, S8.
func aShutdownWaitsForARoutineThatIsWorkingOnARequest(r *Rig) {
	answer := promise.New[string](r.Away)
	server, client := Serving(func(ctx context.Context, nc net.Conn) error {
		assert.NoError(r.T, errors.Join(readByte(nc), errOf(io.WriteString(nc, "wait, "))))
		text, err := answer.Future().Await(ctx)
		assert.NoError(r.T, errors.Join(err, errOf(io.WriteString(nc, text))))
		return readByte(nc)
	}), hearing()
	_, c := r.Connect(server, client)
	r.Write(c, "?")
	r.Got(client, "wait, ")
	done := r.Home.ShutdownGracefully(0, time.Hour)
	r.Saw(server, "shutdown")
	r.Pass(moment)
	require.False(r.T, done.IsDone())
	answer.Resolve("done")
	r.Got(client, "wait, done")
	assert.Zero(r.T, Must(r, done))
	assert.NoError(r.T, r.Closed(client))
}

// Guarantees C13, R4.
func aShutdownWaitsForARoutineThatIsWritingToASlowPeer(r *Rig) {
	text := r.flood()
	server, client := Serving(func(ctx context.Context, nc net.Conn) error {
		return errors.Join(errOf(io.WriteString(nc, text)), executor.Yield(ctx), errOf(io.WriteString(nc, "end")))
	}), Deaf()
	server.Config = Narrow(loop.ConnConfig{})
	_, c := r.Connect(server, client)
	r.Saw(server, "unwritable")
	done := r.Home.ShutdownGracefully(0, time.Hour)
	r.Saw(server, "shutdown")
	r.Pass(moment)
	c.ResumeRead()
	r.Got(client, text+"end")
	assert.Zero(r.T, Must(r, done))
	assert.NoError(r.T, r.Closed(server))
}

func aServedRoutineLearnsThatAShutdownHasBegun(r *Rig) {
	client := hearing()
	r.Connect(Serving(func(ctx context.Context, nc net.Conn) error {
		serving, cancel := executor.UntilShutdown(ctx, loop.ConnOf(nc).Loop())
		defer cancel()
		assert.NoError(r.T, errOf(io.WriteString(nc, "hello ")))
		assert.Error(r.T, executor.WaitDone(serving))
		assert.ErrorIs(r.T, context.Cause(serving), executor.ErrShutdown)
		assert.NoError(r.T, ctx.Err())
		return errOf(io.WriteString(nc, "goodbye"))
	}), client)
	r.Got(client, "hello ")
	assert.Zero(r.T, Must(r, r.Home.ShutdownGracefully(0, time.Hour)))
	r.Got(client, "hello goodbye")
	assert.NoError(r.T, r.Closed(client))
}

// The routine returns nil, and still its peer must not see a clean end.
//
// Guarantees C13, R4.
func theTimeoutUnwindsAServedRoutine(r *Rig) {
	var ended atomic.Bool
	server, client := Serving(func(ctx context.Context, nc net.Conn) error {
		defer ended.Store(true)
		assert.NoError(r.T, errOf(io.WriteString(nc, "part")))
		assert.Error(r.T, executor.WaitDone(ctx))
		assert.ErrorIs(r.T, context.Cause(ctx), executor.ErrShutdown)
		return nil
	}), hearing()
	r.Connect(server, client)
	r.Got(client, "part")
	report := CutShort(r, r.Home.ShutdownGracefully(0, moment))
	assert.Equal(r.T, executor.Report{TimedOut: true, AbortedChannels: 1, Abandoned: 1}, report)
	assert.True(r.T, ended.Load())
	assert.ErrorIs(r.T, r.Closed(server), executor.ErrShutdown)
	r.wasReset(client)
}

// Guarantee R4.
func shutdownNowUnwindsARoutineThatIgnoresItsReadErrors(r *Rig) {
	var ended atomic.Bool
	server, client := Serving(func(_ context.Context, nc net.Conn) error {
		defer ended.Store(true)
		assert.NoError(r.T, errOf(io.WriteString(nc, "ready")))
		assert.ErrorIs(r.T, readByte(nc), executor.ErrShutdown)
		for {
			_ = readByte(nc)
		}
	}), hearing()
	r.Connect(server, client)
	r.Got(client, "ready")
	assert.Equal(r.T, executor.Report{AbortedChannels: 1, Abandoned: 1}, Must(r, r.Home.ShutdownNow()))
	assert.True(r.T, ended.Load())
	assert.Zero(r.T, r.Home.Stats().Routines)
	r.wasReset(client)
}

// Guarantees R1, R4.
func aRoutineWhoseConnectionHasMovedEndsWithItsOwnLoop(r *Rig) {
	other := r.Loop(loop.Config{})
	server, client := Serving(func(ctx context.Context, nc net.Conn) error {
		assert.NoError(r.T, errOf(loop.ConnOf(nc).MoveTo(other).Await(ctx)))
		defer func() { assert.True(r.T, r.Home.InLoop()) }()
		return EchoView(ctx, nc)
	}), hearing()
	s, c := r.Connect(server, client)
	r.Write(c, "ping")
	r.Got(client, "ping")
	require.Same(r.T, other, s.Loop())
	assert.Zero(r.T, Must(r, r.Home.ShutdownGracefully(0, time.Hour)))
	assert.ErrorIs(r.T, r.Closed(server), executor.ErrShutdown)
	r.wasReset(client)
}
