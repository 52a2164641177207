package testkit_test

import (
	"context"
	"net"
	"net/netip"
	"runtime"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/eddy/eddy/executor"
	"github.com/eddy/eddy/loop"
	"github.com/eddy/eddy/promise"
	"github.com/eddy/eddy/testkit"
)

func TestATestOrATaskMayLockItsThread(t *testing.T) {
	locking := func(t testing.TB, s *testkit.Sim) {
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		e, ran := s.Executor("e"), 0
		for _, task := range []func(){runtime.LockOSThread, runtime.LockOSThread, runtime.UnlockOSThread} {
			require.NoError(t, e.Execute(func() { task(); ran++ }))
			s.Step()
		}
		require.Equal(t, 3, ran)
	}
	locking(t, testkit.New(t))
	testkit.Explore(t, testkit.Config{Runs: 2}, locking)
}

func TestFunctionsMayHoldALockAroundAWrite(t *testing.T) {
	testkit.Explore(t, testkit.Config{Runs: 10}, func(t testing.TB, s *testkit.Sim) {
		got := new(inbox)
		listen(t, s, "server", got.handler())
		c, err := dial(s, s.Loop("client"), "server:80", nil)
		require.NoError(t, err)
		nc, mu := c.NetConn(), new(sync.Mutex)
		var writes []*promise.Future[int]
		for range 3 {
			writes = append(writes, executor.Go(t.Context(), c.Loop(), func(context.Context) (int, error) {
				mu.Lock()
				defer mu.Unlock()
				return nc.Write([]byte("x"))
			}))
		}
		require.NoError(t, errOf(testkit.Await(s, promise.All(c.Loop(), writes...))))
		s.RunUntilIdle()
		require.Equal(t, "xxx", got.data)
	})
}

func TestWhatIsBoundToLoopbackHearsOnlyItsOwnHost(t *testing.T) {
	s, heard := testkit.New(t), 0
	l := s.Loop("server")
	require.NoError(t, errOf(l.Listen("tcp", " LocalHost:80", echo(), loop.ConnConfig{})))
	assert.NoError(t, errOf(s.Dial("server", "127.0.0.1:80")))
	assert.ErrorIs(t, errOf(s.Dial("other", "server:80")), syscall.ECONNREFUSED)

	h := &loop.PacketHandler{OnPacket: func(*loop.PacketConn, []byte, netip.AddrPort) { heard++ }}
	private, err := l.ListenPacket("udp", "127.0.0.1:53", h, loop.PacketConfig{})
	require.NoError(t, err)
	for want, host := range []string{"other", "server"} {
		from, err := s.Loop(host).ListenPacket("udp", ":0", h, loop.PacketConfig{})
		require.NoError(t, err)
		require.NoError(t, errOf(from.WriteTo([]byte("x"), netip.MustParseAddrPort(private.LocalAddr().String()))))
		s.RunUntilIdle()
		assert.Equal(t, want, heard)
	}
}

func TestADeadlineOfTheRealClockIsReportedWhenItMatters(t *testing.T) {
	var readAt string
	reading := func(input string) body {
		return func(_ testing.TB, s *testkit.Sim) {
			s.Serve(loop.Serve(func(_ context.Context, nc net.Conn) error {
				_ = nc.SetReadDeadline(time.Now().Add(time.Second))
				readAt = nextLine()
				return errOf(nc.Read(make([]byte, 1)))
			}), loop.ConnConfig{}).Send(input)
			s.Advance(time.Minute)
		}
	}
	reading("x")(t, testkit.New(t))
	log := failingSim(t, testkit.Config{}, reading(""))
	assert.Contains(t, log, readAt+": this call's deadline is from time.Now")
}

func TestAGroupOfExecutorsIsOnOneHost(t *testing.T) {
	s := testkit.New(t)
	g, ran := s.Executors("host", 3), map[string]bool{}
	run := func() {
		for range 3 {
			_ = g.Execute(func() { ran[executor.Current().Name()] = true })
		}
		s.RunUntilIdle()
	}
	s.Pause("host")
	run()
	assert.Empty(t, ran)
	s.Resume("host")
	run()
	assert.Equal(t, map[string]bool{"host-0": true, "host-1": true, "host-2": true}, ran)
}
