package loop_test

import (
	"net"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/eddy/eddy/executor"
	"github.com/eddy/eddy/internal/checks/conformance"
	"github.com/eddy/eddy/loop"
	"github.com/eddy/eddy/promise"
)

// These tests need a loop that is held up, which a simulation's never is.

// Guarantee C14.
func TestInputThatCameWhileTheLoopWasHeldUpIsNotIdleness(t *testing.T) {
	onEachRig(t, func(t *testing.T, r *rig) {
		if r.Blind {
			t.Skip("goroutines do the reading")
		}
		const clients = 300 // more than one poll reports
		var heard loop.Key[bool]
		var opened, idle atomic.Int32
		var sent atomic.Bool
		ln, err := r.Home.Listen("tcp", anyPort, &loop.Handler{
			OnOpen: func(*loop.Conn) { opened.Add(1) },
			OnData: func(c *loop.Conn, in []byte) int {
				heard.Set(c, true)
				return len(in)
			},
			OnIdle: func(c *loop.Conn) {
				if sent.Load() {
					assert.True(t, heard.Get(c))
					idle.Add(1)
					assert.NoError(t, c.Close())
				}
			},
		}, loop.ConnConfig{IdleTimeout: moment})
		require.NoError(t, err)
		peers := make([]net.Conn, clients)
		for i := range peers {
			peers[i] = plainDial(t, ln.Addr())
		}
		r.Until("the connections", func() bool { return opened.Load() == clients })
		inOneTurn(t, r.Home, func() {
			for _, nc := range peers {
				say(t, nc, "x")
			}
			r.Pass(2 * moment)
			sent.Store(true)
		})
		r.Until("all to be idle", func() bool { return idle.Load() == clients })
	})
}

// Guarantee S9.
func TestOnShutdownFollowsABacklogOfAcceptedTasks(t *testing.T) {
	r := newRig(t)
	server := &end{Script: loop.Handler{OnShutdown: func(c *loop.Conn) { r.Write(c, "bye") }}}
	nc := plainPeer(r, server)
	const tasks = 10
	r.On(r.Home, func() {
		for range tasks {
			assert.NoError(t, r.Home.Execute(func() {
				time.Sleep(3 * time.Millisecond) // more than a turn's budget
				r.Write(server.Conn(), ".")
			}))
		}
		r.Home.ShutdownGracefully(0, time.Hour)
	})
	hear(t, nc, strings.Repeat(".", tasks)+"bye")
}

// Guarantees C1, S3.
func TestAMoveThatHasNotBegunDoesNotHoldItsTargetOpen(t *testing.T) {
	r := newRig(t)
	server, to := conformance.Echoing(), r.Loop(loop.Config{})
	nc := plainPeer(r, server)
	var moved *promise.Future[struct{}]
	inOneTurn(t, r.Home, func() {
		moved = server.Conn().MoveTo(to)
		assert.Zero(t, conformance.Must(r, to.ShutdownGracefully(0, time.Hour)))
	})
	assert.ErrorIs(t, conformance.Failure(r, moved), executor.ErrShutdown)
	assert.Same(t, r.Home, server.Conn().Loop())
	roundTrip(t, nc, "still served")
}
