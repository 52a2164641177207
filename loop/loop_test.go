package loop_test

import (
	"context"
	"errors"
	"io"
	"net"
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

// Guarantee E1. The race detector finds any callback that runs beside another.
func TestCallbacksTasksAndTimersShareStateWithoutALock(t *testing.T) {
	onEachRig(t, func(t *testing.T, r *rig) {
		const rounds = 100
		count := 0
		bump := func() { count++ }
		nc := plainPeer(r, &end{Script: loop.Handler{OnData: func(c *loop.Conn, in []byte) int {
			bump()
			return conformance.Echo(c, in)
		}}})
		for range rounds {
			require.NoError(t, r.Home.Execute(bump))
			require.NoError(t, errOf(r.Home.Schedule(0, bump)))
			roundTrip(t, nc, "x")
		}
		assert.Equal(t, 3*rounds, conformance.Must(r, executor.SubmitAfter(r.Home, 0, func() (int, error) { return count, nil })))
	})
}

// Guarantee E4.
func TestAFullQueueRefusesNoChannelOperation(t *testing.T) {
	r, client := newRig(t), new(end)
	l := r.Loop(loop.Config{Executor: executor.Config{MaxPending: 1}})
	var dialed *promise.Future[*loop.Conn]
	var rebuilt *promise.Future[struct{}]
	inOneTurn(t, l, func() {
		require.NoError(t, l.Execute(func() {}))
		require.ErrorIs(t, l.Execute(func() {}), executor.ErrQueueFull)
		dialed, rebuilt = l.Dial(t.Context(), "tcp", listenEcho(t, l).String(), r.Track(client), loop.ConnConfig{}), l.RebuildPoller()
	})
	conformance.Must(r, rebuilt)
	c := conformance.Must(r, dialed)
	inOneTurn(t, l, func() {
		require.NoError(t, l.Execute(func() {}))
		r.Write(c, "taken")
		require.NoError(t, c.CloseWrite())
	})
	r.Got(client, "taken")
}

// Guarantees E6, S3, S7.
func TestASocketATaskAndATimerThatNeverStopStarveNobody(t *testing.T) {
	onEachRig(t, func(t *testing.T, r *rig) {
		var reads, tasks, timers atomic.Int64
		l := r.Home
		firehose, err := l.Listen("tcp", anyPort, &loop.Handler{OnData: func(_ *loop.Conn, in []byte) int {
			reads.Add(1)
			time.Sleep(50 * time.Microsecond) // slower than its peer
			return len(in)
		}}, loop.ConnConfig{})
		require.NoError(t, err)
		nc, cut := plainDial(t, firehose.Addr()), make(chan error)
		go func() {
			var err error
			for p := make([]byte, 1<<20); err == nil; {
				_, err = nc.Write(p)
			}
			cut <- err
		}()
		var task, timer func()
		task = func() { tasks.Add(1); _ = l.Execute(task) }
		timer = func() { timers.Add(1); _, _ = l.Schedule(0, timer) }
		task()
		timer()

		r.Until("the flood", func() bool { return reads.Load() > 0 })
		for _, n := range []*atomic.Int64{&reads, &tasks, &timers} {
			before := n.Load()
			r.Until("each to go on", func() bool { return n.Load() > before+10 })
		}
		polite := plainDial(t, listenEcho(t, l))
		roundTrip(t, polite, "heard")
		report := conformance.CutShort(r, l.ShutdownGracefully(moment, moment))
		assert.True(t, report.TimedOut)
		assert.LessOrEqual(t, report.AbortedChannels, 1, "the polite one is idle")
		assert.Error(t, soon(t, cut))
	})
}

// Guarantee E7.
func TestIdleChannelsTakeNoTurnsAndManyWritesOneWakeUp(t *testing.T) {
	onEachRig(t, func(t *testing.T, r *rig) {
		server := &end{Config: loop.ConnConfig{IdleTimeout: time.Hour}}
		nc := plainPeer(r, server)
		listenEcho(t, r.Home)
		require.NoError(t, errOf(r.Home.ListenPacket("udp", anyPort, nil, loop.PacketConfig{})))
		comesToRest(r, r.Home)

		before := r.Home.Stats().Wakeups
		inOneTurn(t, r.Home, func() {
			for range 100 {
				r.Write(server.Conn(), "x")
			}
		})
		assert.LessOrEqual(t, r.Home.Stats().Wakeups, before+1)
		assert.NoError(t, errOf(io.ReadFull(nc, make([]byte, 100))))
	})
}

// Guarantee C7.
func TestAPausedConnectionDoesNotSpinWhateverThePeerDoes(t *testing.T) {
	onEachRig(t, func(t *testing.T, r *rig) {
		var servers []*end
		for _, act := range []func(*net.TCPConn) error{
			func(*net.TCPConn) error { return nil },
			(*net.TCPConn).CloseWrite,
			(*net.TCPConn).Close,
			func(nc *net.TCPConn) error { return errors.Join(nc.SetLinger(0), nc.Close()) },
		} {
			server := conformance.Deaf()
			nc := plainPeer(r, server).(*net.TCPConn)
			say(t, nc, "unread")
			require.NoError(t, act(nc))
			servers = append(servers, server)
		}
		comesToRest(r, r.Home)
		for _, server := range servers[:3] {
			assert.Empty(t, server.Data())
			server.Conn().ResumeRead()
			r.Got(server, "unread")
		}
		servers[3].Conn().ResumeRead()
		assert.ErrorAs(t, r.Closed(servers[3]), new(*net.OpError))
		assert.Zero(t, r.Home.Stats().Rebuilds)
	})
}

// Guarantees C7, E7.
func TestAHalfClosedOrStalledConnectionDoesNotSpin(t *testing.T) {
	onEachRig(t, func(t *testing.T, r *rig) {
		ended, stalled := &end{Script: loop.Handler{OnEOF: conformance.Ignore}}, conformance.Deaf()
		require.NoError(t, plainPeer(r, ended).Close())
		r.Saw(ended, "eof")
		s, c := r.Connect(stalled, conformance.Deaf())
		r.Write(s, conformance.Noise(2<<20))
		require.NoError(t, c.CloseWrite())
		require.NoError(t, s.Close())
		comesToRest(r, r.Home)
		assert.Zero(t, ended.Count("close")+stalled.Count("close"))
	})
}

// Guarantee C11.
func TestIORatioGivesTasksTheirShareWithinBounds(t *testing.T) {
	const ms, floor, ceiling = time.Millisecond, 100 * time.Microsecond, 2 * time.Millisecond
	assert.Equal(t, ms, loop.TaskBudget(ms, 50))
	assert.Equal(t, ms/4, loop.TaskBudget(ms, 80))
	assert.Equal(t, floor, loop.TaskBudget(ms, 100))
	assert.Equal(t, floor, loop.TaskBudget(0, 1))
	assert.Equal(t, ceiling, loop.TaskBudget(1<<62, 1))
	for ratio := 1; ratio < 100; ratio++ {
		assert.GreaterOrEqual(t, loop.TaskBudget(ms, ratio), loop.TaskBudget(ms, ratio+1))
	}
}

// Guarantee C11. A busy machine can only cut a turn's tasks short, so the test looks at the longest run.
func TestSetIORatioChangesHowManyTasksRunBetweenReads(t *testing.T) {
	r := newRig(t)
	work := func(d time.Duration) {
		for start := time.Now(); time.Since(start) < d; {
			continue
		}
	}
	var run, longest int
	var backlog func()
	backlog = func() {
		work(50 * time.Microsecond)
		run++
		_ = r.Home.Execute(backlog)
	}
	for range 100 {
		require.NoError(t, r.Home.Execute(backlog))
	}
	nc := plainPeer(r, &end{Script: loop.Handler{OnData: func(c *loop.Conn, in []byte) int {
		work(100 * time.Microsecond)
		run = 0
		r.Write(c, string(in))
		return len(in)
	}, OnWritable: func(_ *loop.Conn, writable bool) { // at the end of the same turn
		if !writable {
			longest = max(longest, run)
		}
	}}, Config: loop.ConnConfig{HighWater: 1}})
	longestRun := func(ratio int) (n int) {
		require.NoError(t, r.Home.SetIORatio(ratio))
		r.On(r.Home, func() { longest = 0 })
		for range 5 {
			roundTrip(t, nc, "xx")
		}
		r.On(r.Home, func() { n = longest })
		return n
	}
	assert.LessOrEqual(t, longestRun(100), 4)
	r.Until("tasks to get more of a turn", func() bool { return longestRun(1) > 16 })
	conformance.Must(r, r.Home.ShutdownNow())
}

// Guarantees C12, S4.
func TestRebuildingUnderTrafficLosesNothing(t *testing.T) {
	onEachRig(t, func(t *testing.T, r *rig) {
		const rebuilds, part = 20, 50 << 10
		client, paused := new(end), conformance.Deaf()
		_, c := r.Connect(conformance.Echoing(), client)
		say(t, plainPeer(r, paused), "held")
		addr, text := listenEcho(t, r.Home), conformance.Noise(rebuilds*part)
		for i := range rebuilds {
			r.Write(c, text[i*part:][:part])
			conformance.Must(r, promise.All(nil, r.Home.RebuildPoller(), r.Away.RebuildPoller()))
		}
		r.Got(client, text)
		roundTrip(t, plainDial(t, addr), "still accepting")
		assert.Empty(t, paused.Data())
		paused.Conn().ResumeRead()
		r.Got(paused, "held")

		inOneTurn(t, r.Home, func() { assert.True(t, r.Home.RebuildPoller().Cancel()) })
		conformance.Must(r, r.Home.ShutdownNow())
		if stats := r.Home.Stats(); stats.Backend != "" {
			assert.EqualValues(t, rebuilds, stats.Rebuilds)
		}
		assert.ErrorIs(t, conformance.Failure(r, r.Home.RebuildPoller()), executor.ErrShutdown)
	})
}

func TestEverySelectStrategyServesSocketsTasksAndTimers(t *testing.T) {
	r := newRig(t)
	var asked atomic.Int64
	own := func(time.Duration) bool { return asked.Add(1)%3 != 0 }
	for name, strategy := range map[string]loop.SelectStrategy{
		"block": loop.Block, "spin": loop.SpinThenBlock(time.Millisecond), "own": own, "busy": loop.BusyPoll,
	} {
		l := r.Loop(loop.Config{Select: strategy})
		roundTrip(t, plainDial(t, listenEcho(t, l)), name)
		conformance.Must(r, executor.SubmitAfter(l, time.Millisecond, func() (bool, error) { return true, nil }))
		if name == "busy" {
			assert.Zero(t, l.Stats().Wakeups, "it slept")
		} else {
			r.Until(name+" to sleep", func() bool {
				before := l.Stats().Wakeups
				r.Pass(2 * time.Millisecond)
				r.On(l, func() {})
				return l.Stats().Wakeups > before
			})
		}
		require.NoError(t, l.Shutdown(context.Background()))
	}
	assert.GreaterOrEqual(t, asked.Load(), int64(3))
}

func TestStatsCountChannelsAcceptsAndBytes(t *testing.T) {
	onEachRig(t, func(t *testing.T, r *rig) {
		server := &end{Script: loop.Handler{OnData: func(c *loop.Conn, in []byte) int {
			r.Write(c, string(in)+string(in))
			return len(in)
		}}}
		nc := plainDial(t, r.Listen(server).Addr())
		say(t, nc, "abc")
		hear(t, nc, "abcabc")
		conformance.Must(r, server.Conn().Flush())
		s := r.Home.Stats()
		assert.Equal(t, loop.Stats{Stats: s.Stats, Backend: s.Backend, Channels: 2, Accepted: 1, BytesRead: 3, BytesWritten: 6, Opened: 1}, s)
		require.NoError(t, nc.Close())
		require.NoError(t, r.Closed(server))
		assert.Equal(t, 1, r.Home.Stats().Channels)
	})
}

func TestEachKeyHasAValueOfItsOwnOnEachConnection(t *testing.T) {
	var first, second loop.Key[string]
	var count loop.Key[int]
	r, client := newRig(t), new(end)
	s, c := r.Connect(new(end), client)
	first.Set(c, "replaced")
	count.Set(c, 7)
	second.Set(c, "two")
	first.Set(c, "one")
	c.Abort(nil)
	require.Error(t, r.Closed(client))
	assert.Equal(t, []any{"one", "two", 7, ""}, []any{first.Get(c), second.Get(c), count.Get(c), first.Get(s)})
}

// Guarantee C4. With more than two batches' worth ready at once, of small and of large messages.
func TestManyConnectionsReadyInOneTurnEachGetTheirOwnBytes(t *testing.T) {
	onEachRig(t, func(t *testing.T, r *rig) {
		addr, noise := listenEcho(t, r.Home), conformance.Noise(8<<10)
		peers := make([]net.Conn, 150)
		for i := range peers {
			peers[i] = plainDial(t, addr)
			roundTrip(t, peers[i], "open")
		}
		for _, size := range []int{10, 5000, 10} {
			inOneTurn(t, r.Home, func() {
				for i, nc := range peers {
					say(t, nc, noise[i:][:size])
				}
			})
			for i, nc := range peers {
				hear(t, nc, noise[i:][:size])
			}
		}
	})
}
