package stress

import (
	"bytes"
	"context"
	"io"
	"math/rand/v2"
	"net"
	"sync/atomic"

	"github.com/stretchr/testify/assert"

	"github.com/eddy/eddy/loop"
)

// echoHandler serves each connection with a routine that sends back what it reads.
func (r *round) echoHandler() *loop.Handler {
	var accepted atomic.Uint64
	return loop.Serve(func(ctx context.Context, nc net.Conn) error {
		ro := r.newRoutine(loop.ConnOf(nc).Loop(), rand.New(rand.NewPCG(r.seed, 1<<16+accepted.Add(1))))
		return ro.run(ctx, func(ro *routine, ctx context.Context) error { return ro.echo(ctx, nc) })
	})
}

func (ro *routine) echo(ctx context.Context, nc net.Conn) error {
	buf := make([]byte, pick(ro.rng, 1<<10, 32<<10))
	for {
		n, err := nc.Read(buf)
		if ro.resumed(err); err != nil {
			return err
		}
		ro.distract(ctx, nc)
		_, err = nc.Write(buf[:n])
		if ro.resumed(err); err != nil {
			return err
		}
	}
}

// distract at times waits for something else, or moves the connection away from its routine.
func (ro *routine) distract(ctx context.Context, nc net.Conn) {
	switch r, n := ro.round, ro.rng.IntN(30); {
	case n == 0:
		ro.resumed(ro.sleep(ctx))
	case n == 1 && !r.patient: // A served routine whose connection is on another loop holds a shutdown.
		follow(r, loop.ConnOf(nc).MoveTo(r.loops.At(ro.rng.IntN(r.loops.Len()))))
	}
}

// converse dials the echo server, and checks what comes back. It may leave the connection for the shutdown to close.
func (ro *routine) converse(ctx context.Context) error {
	r := ro.round
	c, err := ro.loop.Dial(ctx, r.echo.network, r.echo.address, nil, r.client).Await(ctx)
	if ro.resumed(err); err != nil {
		return err
	}
	nc := c.NetConn()
	if ro.rng.IntN(4) > 0 {
		defer nc.Close()
	}
	for range 1 + ro.rng.IntN(3) {
		if ro.rng.IntN(8) == 0 {
			_ = nc.SetDeadline(ro.loop.Now().Add(moment(ro.rng))) // the next call fails too
		}
		sent := pattern[ro.rng.IntN(period):][:1+ro.rng.IntN(pick(ro.rng, 16, 1<<10, 48<<10))]
		_, err := nc.Write(sent)
		if ro.resumed(err); err != nil {
			return err
		}
		ro.distract(ctx, nc)
		got := make([]byte, len(sent))
		n, err := io.ReadFull(nc, got)
		assert.True(r.t, bytes.Equal(sent[:n], got[:n]), "the echo differs")
		r.echoed.Add(int64(n))
		if ro.resumed(err); err != nil {
			return err
		}
	}
	return nil
}
