package testkit_test

import (
	"context"
	"errors"
	"net"
	"net/netip"
	"strings"
	"syscall"
	"testing"
	"testing/cryptotest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/eddy/eddy/executor"
	"github.com/eddy/eddy/group"
	"github.com/eddy/eddy/internal/checks/conformance"
	"github.com/eddy/eddy/internal/checks/testcert"
	"github.com/eddy/eddy/loop"
	"github.com/eddy/eddy/netpoll"
	"github.com/eddy/eddy/promise"
	"github.com/eddy/eddy/scheduled"
	"github.com/eddy/eddy/testkit"
)

// Guarantee D2.
func TestNothingOfACrashedHostRunsOnOrLeaks(t *testing.T) {
	serverTLS, clientTLS := testcert.Pair(t)
	unwound := 0
	testkit.Explore(t, testkit.Config{WholeIO: true}, func(tb testing.TB, s *testkit.Sim) {
		cryptotest.SetGlobalRandom(t, 1)
		crashed, ctx, loops, client := false, context.Background(), s.Loops("server", 2), s.Loop("client")
		runs := func() { assert.False(tb, crashed) }
		sleep := func(ctx context.Context) error {
			defer runs()
			for {
				if _, err := scheduled.Sleep(loops, time.Second).Await(ctx); err != nil {
					return err
				}
				runs()
			}
		}
		h := loop.Serve(func(ctx context.Context, _ net.Conn) error { return sleep(ctx) })
		h.OnClose, h.OnShutdown = func(*loop.Conn, error) { runs() }, func(*loop.Conn) { runs() }
		_, err := group.Server{Workers: loops, Handler: h, Conn: loop.ConnConfig{TLS: serverTLS}}.Listen("tcp", ":443")
		require.NoError(tb, errors.Join(err, loops.At(0).OnShutdown(runs)))
		client.Dial(ctx, "tcp", "server:443", nil, loop.ConnConfig{TLS: clientTLS})
		d, err := executor.NewDirectory(loops, executor.DirectoryConfig[int]{
			Init:   func(context.Context, string, *executor.Actor[int]) (*int, error) { return new(int), nil },
			OnStop: func(ctx context.Context, _ string, _ *int, _ error) error { return sleep(ctx) },
		})
		require.NoError(tb, errors.Join(err, d.Tell("key", func(*int) { runs() })))
		scope, work := executor.NewScope(ctx, loops, 0), make(chan int, 1)
		scope.Async(func(ctx context.Context) error {
			defer func() { unwound++ }()
			_, _, err := executor.Receive(ctx, work)
			return err
		})
		scope.Go(sleep)
		scope.Go(func(ctx context.Context) error {
			<-ctx.Done()
			return nil
		})
		promise.New[int](loops.At(1)).Future().OnComplete(func(int, error) { runs() })

		for range s.Choose(40) {
			s.Step()
		}
		before := unwound
		s.Crash(" Server")
		crashed = true
		s.RunUntilIdle()
		work <- 1
		_ = loops.Execute(runs)
		s.Advance(time.Minute)
		assert.Equal(tb, before, unwound)
		assert.Len(tb, work, 1)
		_, err = loops.At(0).Listen("tcp", ":80", nil, loop.ConnConfig{})
		assert.ErrorContains(tb, err, "crashed")
	})
	assert.Positive(t, unwound)
}

// Guarantee D2.
func TestACrashFromInsideDoesNotReturn(t *testing.T) {
	s := testkit.New(t)
	ran := ""
	crash := func(host string) func(context.Context) (int, error) {
		return func(context.Context) (int, error) {
			ran += host + " "
			s.Crash(host)
			ran += "returned "
			return 0, nil
		}
	}
	executor.Submit(s.Executor("task"), func() (int, error) { return crash("task")(t.Context()) })
	executor.Async(t.Context(), s.Executor("routine"), crash("routine"))
	executor.Go(t.Context(), s.Executor("function"), crash("function"))
	s.Advance(time.Hour)
	assert.Equal(t, "task routine function ", ran)
}

// Guarantee D2.
func TestPeersSeeSilenceOrAResetAndTheNextLifeGetsNothingOld(t *testing.T) {
	resets := map[bool]bool{}
	testkit.Explore(t, testkit.Config{Runs: 50, Network: testkit.Network{Latency: time.Millisecond}}, func(t testing.TB, s *testkit.Sim) {
		got, client := "", s.Loop("client")
		boot := func() {
			l := s.Loop("server")
			_, err := l.Listen("tcp", ":80", &loop.Handler{OnData: loop.Lines(9, func(c *loop.Conn, line []byte) {
				got += string(line)
				_, _ = c.WriteString("ok")
			})}, loop.ConnConfig{})
			require.NoError(t, err)
			_, err = l.ListenPacket("udp", ":53", &loop.PacketHandler{OnPacket: func(_ *loop.PacketConn, p []byte, _ netip.AddrPort) { got += string(p) }}, loop.PacketConfig{})
			require.NoError(t, err)
		}
		boot()
		old, err := s.Dial("client", "server:80")
		require.NoError(t, err)
		udp, err := testkit.Await(s, client.DialPacket(t.Context(), "udp", "server:53", nil, loop.PacketConfig{}))
		require.NoError(t, err)
		old.Send("1\n")
		s.RunUntil("the first line", func() bool { return got != "" })
		s.RunUntilIdle()

		s.HoldTraffic("client", "server")
		old.Send("old\n")
		_, _ = udp.Write([]byte("old"))
		dialing := client.Dial(t.Context(), "tcp", "server:80", nil, loop.ConnConfig{})
		s.RunUntilIdle()
		s.Crash("server")
		if s.Choose(2) == 1 {
			s.ReleaseTraffic("client", "server")
			s.Advance(time.Second)
			assert.Equal(t, "ok", old.Receive(), "it was on the wire")
			resets[old.Err() != nil] = true
		}
		boot()
		s.ReleaseTraffic("client", "server")
		s.Advance(time.Second)
		old.Receive()
		assert.ErrorIs(t, old.Err(), syscall.ECONNRESET)
		_, err = dialing.Result()
		assert.ErrorIs(t, err, syscall.ECONNREFUSED)

		fresh, err := s.Dial("client", "server:80")
		require.NoError(t, err)
		fresh.Send("2\n")
		s.Advance(time.Second)
		assert.Equal(t, "12", got)
	})
	assert.Len(t, resets, 2)
}

func TestAPausedHostGoesOnWithWhatHasPiledUp(t *testing.T) {
	s := testkit.New(t)
	peer := s.Serve(&loop.Handler{OnData: conformance.Echo}, loop.ConnConfig{})
	l := peer.Conn().Loop()
	gate := scheduled.Sleep(s.Executor("other"), time.Second)
	timer, function := scheduled.Sleep(l, time.Second), executor.Go(t.Context(), l, gate.Await)
	s.RunUntilIdle()
	s.Pause("handler")
	peer.Send("anyone?")
	s.Advance(time.Hour)
	assert.Empty(t, peer.Receive())
	assert.False(t, timer.IsDone() || function.IsDone())
	s.Resume("handler")
	assert.Equal(t, "anyone?", peer.Receive())
	assert.True(t, timer.IsDone() && function.IsDone())
	s.Pause("handler") // the cleanup resumes it
}

func TestSkewIsOneHostsAndOutlastsACrash(t *testing.T) {
	s := testkit.New(t)
	fast, right := s.Loop("fast"), s.Executor("right")
	s.SetSkew("fast", time.Hour)
	noon, start := s.Now().Add(12*time.Hour), s.Now()
	_, err := testkit.Await(s, promise.Race(right, scheduled.SleepUntil(fast, noon), scheduled.SleepUntil(right, noon)))
	require.NoError(t, err)
	assert.Equal(t, 11*time.Hour, right.Now().Sub(start))
	s.Crash("fast")
	assert.Equal(t, noon, s.Loop("fast").Now())
}

func TestALinkCanBeCutOneWayHeldOrThrottled(t *testing.T) {
	s := testkit.New(t)
	got := ""
	peer := s.Serve(&loop.Handler{OnData: func(_ *loop.Conn, in []byte) int {
		got += string(in)
		return len(in)
	}}, loop.ConnConfig{})
	s.PartitionOneWay("peer", "handler")
	peer.Send("up")
	_, _ = peer.Conn().WriteString("down")
	assert.Equal(t, []string{"down", ""}, []string{peer.Receive(), got})
	s.Heal("handler", "peer")
	s.RunUntilIdle()
	assert.Equal(t, "up", got)

	got = ""
	s.SetBandwidth("peer", "handler", 1000)
	peer.Send(strings.Repeat("x", 10_000))
	s.Advance(3 * time.Second)
	assert.Len(t, got, 3000)
	s.Advance(7 * time.Second)
	assert.Len(t, got, 10_000)

	got = ""
	_, err := s.Loop("handler").ListenPacket("udp", ":53", &loop.PacketHandler{OnPacket: func(_ *loop.PacketConn, p []byte, _ netip.AddrPort) { got += string(p[:1]) }},
		loop.PacketConfig{Socket: netpoll.Options{ReadBuffer: 1 << 20}})
	require.NoError(t, err)
	udp, err := testkit.Await(s, s.Loop("peer").DialPacket(t.Context(), "udp", "handler:53", nil, loop.PacketConfig{}))
	require.NoError(t, err)
	s.HoldTraffic("peer", "handler")
	for _, first := range "12345" { // the fifth finds a buffer's worth waiting for the link
		_, _ = udp.Write(append([]byte{byte(first)}, make([]byte, 20_000)...))
	}
	s.Advance(time.Hour)
	assert.Empty(t, got)
	s.ReleaseTraffic("peer", "handler")
	s.RunUntilIdle()
	assert.Equal(t, "1234", got)
}
