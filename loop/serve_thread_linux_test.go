package loop_test

import (
	"context"
	"net"
	"runtime"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/eddy/eddy/executor"
	"github.com/eddy/eddy/internal/checks/conformance"
	"github.com/eddy/eddy/loop"
)

// echoOnOneThread checks after each wait that it is on l, and on the thread whose ID it is first given by want.
func echoOnOneThread(t *testing.T, l *loop.Loop, want func() int) *end {
	return conformance.Serving(func(_ context.Context, nc net.Conn) error {
		thread := want()
		for p := make([]byte, 64); ; {
			n, err := nc.Read(p)
			assert.Equal(t, thread, syscall.Gettid())
			assert.True(t, l.InLoop())
			if err != nil {
				return err
			}
			assert.NoError(t, errOf(nc.Write(p[:n])))
		}
	})
}

// Guarantees R1, R5.
func TestAServedRoutineKeepsItsThread(t *testing.T) {
	move := func(r *rig, c *loop.Conn) {
		to := r.Home
		if c.Loop() == to {
			to = r.Away
		}
		conformance.Must(r, c.MoveTo(to))
	}
	rebuild := func(r *rig, c *loop.Conn) { conformance.Must(r, c.Loop().RebuildPoller()) }
	exitInATask := func(r *rig, c *loop.Conn) {
		require.NoError(r.T, c.Loop().Execute(runtime.Goexit))
		r.ExpectPanics(1)
	}
	exitInOnData := func(r *rig, _ *loop.Conn) {
		say(r.T, plainPeer(r, &end{Script: loop.Handler{OnData: func(*loop.Conn, []byte) int { runtime.Goexit(); return 0 }}}), ".")
		r.ExpectPanics(1)
	}
	exitInARoutine := func(r *rig, _ *loop.Conn) {
		executor.Async(r.T.Context(), r.Home, func(context.Context) (int, error) { runtime.Goexit(); return 0, nil })
		r.ExpectPanics(1)
	}
	onEachRig(t, func(t *testing.T, r *rig) {
		var servers []*end
		var peers []net.Conn
		for _, disturb := range []func(*rig, *loop.Conn){
			move, rebuild, exitInATask, move, rebuild, exitInARoutine, exitInATask, rebuild, exitInOnData, move, move, exitInATask,
		} {
			server := echoOnOneThread(t, r.Home, syscall.Gettid) // each begins in another state of the loop
			servers, peers = append(servers, server), append(peers, plainPeer(r, server))
			roundTrip(t, peers[len(peers)-1], "before")
			disturb(r, servers[0].Conn())
			echoAll(t, peers, []byte("after"))
		}
		for i, peer := range peers {
			require.NoError(t, peer.Close())
			assert.NoError(t, r.Closed(servers[i]))
		}
	})
}

// Guarantee R1.
func TestAManualLoopServesOnTheThreadThatRunsIt(t *testing.T) {
	onEachRig(t, func(t *testing.T, r *rig) {
		l := r.Loop(loop.Config{Executor: executor.Config{Manual: true}})
		var thread int
		server := echoOnOneThread(t, l, func() int { return thread })
		ln, err := l.Listen("tcp", anyPort, r.Track(server), loop.ConnConfig{})
		require.NoError(t, err)
		peer := plainDial(t, ln.Addr())
		r.Pass(moment)
		assert.Empty(t, server.Events(), "it served before Run")

		ran := make(chan executor.Report, 1)
		go func() {
			runtime.LockOSThread()
			defer runtime.UnlockOSThread()
			thread = syscall.Gettid()
			report, err := l.Run()
			assert.NoError(t, err)
			ran <- report
		}()
		roundTrip(t, peer, "ping")
		conformance.Must(r, l.RebuildPoller())
		roundTrip(t, peer, "pong")
		l.ShutdownGracefully(0, time.Hour)
		assert.Zero(t, soon(t, ran))
		assert.NoError(t, r.Closed(server))
	})
}
