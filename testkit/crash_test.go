package testkit_test

import (
	"context"
	"io"
	"net"
	"os"
	"path/filepath"
	"runtime"
	"testing"
	"testing/cryptotest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/eddy/eddy/executor"
	"github.com/eddy/eddy/group"
	"github.com/eddy/eddy/internal/checks/testcert"
	"github.com/eddy/eddy/loop"
	"github.com/eddy/eddy/scheduled"
	"github.com/eddy/eddy/testkit"
)

func TestACrashedRoutineRunsOnlyItsDeferredCallsAtCleanup(t *testing.T) {
	var ran []string
	t.Cleanup(func() { assert.Equal(t, []string{"deferred"}, ran) }) // after the simulation's
	s := testkit.New(t)
	e := s.Executor("a")
	executor.Async(context.Background(), e, func(ctx context.Context) (int, error) {
		defer func() { ran = append(ran, "deferred") }()
		_, err := scheduled.Sleep(e, time.Second).Await(ctx)
		ran = append(ran, "the next line")
		return 0, err
	})
	s.RunUntilIdle()
	s.Crash("a")
}

func TestCrashedFunctionsAreUnwoundBeforeTheNextRun(t *testing.T) {
	open := 0
	testkit.Explore(t, testkit.Config{Runs: 20}, func(t testing.TB, s *testkit.Sim) {
		open = 0
		e := s.Executor("a")
		for range 2 {
			executor.Go(context.Background(), e, func(ctx context.Context) (struct{}, error) {
				defer func() { open-- }()
				return scheduled.Sleep(e, time.Second).Await(ctx)
			})
		}
		s.RunUntilIdle()
		s.Crash("a")
		require.Zero(t, open)
	})
}

func TestAFunctionInReceiveIsStoppedByACrashOrAPause(t *testing.T) {
	for _, how := range []string{"crash", "pause"} {
		t.Run(how, func(t *testing.T) {
			s := testkit.New(t)
			jobs, ran := make(chan int, 1), make(chan int, 1)
			executor.Go(t.Context(), s.Executor("a"), func(ctx context.Context) (int, error) {
				v, ok, err := executor.Receive(ctx, jobs)
				if ok {
					ran <- v
				}
				return v, err
			})
			s.RunUntilIdle()
			if how == "crash" {
				s.Crash("a")
			} else {
				s.Pause("a")
			}
			s.RunUntilIdle()
			jobs <- 1
			s.RunUntilIdle()
			assert.Empty(t, ran)
			if how == "crash" {
				assert.Len(t, jobs, 1)
			}
		})
	}
}

func TestAFunctionInAcceptEndsAfterACrash(t *testing.T) {
	before := goleak.IgnoreCurrent()
	testkit.Explore(t, testkit.Config{Runs: 1}, func(t testing.TB, s *testkit.Sim) {
		loops := s.Loops("a", 1)
		ln, err := group.Server{Workers: loops}.NetListener("tcp", ":80")
		require.NoError(t, err)
		executor.Go(context.Background(), loops, func(context.Context) (net.Conn, error) { return ln.Accept() })
		s.RunUntilIdle()
		s.Crash("a")
	})
	goleak.VerifyNone(t, before)
}

func TestACrashGivesBackItsPlacesInAPool(t *testing.T) {
	s := testkit.NewWith(t, testkit.Config{Strategy: testkit.InOrder, Patience: time.Second})
	pool, err := executor.NewPool(executor.PoolConfig{MaxRunning: 1})
	require.NoError(t, err)
	e := s.Executor("a")
	executor.GoIn(t.Context(), e, pool, scheduled.Sleep(e, time.Second).Await)
	s.RunUntilIdle()
	s.Crash("a")
	f := executor.GoIn(t.Context(), s.Executor("a"), pool, func(context.Context) (int, error) { return 1, nil })
	s.Advance(time.Hour)
	assert.True(t, f.IsDone())
}

func TestAHostThatHasBootedAgainAnswersAnEndOfInputWithAReset(t *testing.T) {
	s := testkit.New(t)
	c, got := connect(t, s, &loop.Handler{OnData: func(_ *loop.Conn, in []byte) int { return len(in) }})
	write(t, c, "request")
	s.RunUntilIdle()
	s.Crash("server")
	listen(t, s, "server", echo())
	require.NoError(t, c.CloseWrite())
	s.Advance(time.Hour)
	assert.True(t, got.closed)
}

func TestACrashDuringAJointShutdownLeavesNoLeak(t *testing.T) {
	testkit.Explore(t, testkit.Config{Runs: 100}, func(t testing.TB, s *testkit.Sim) {
		a, b := s.Loop("a"), s.Loop("b")
		_, _ = a.Listen("tcp", ":80", echo(), loop.ConnConfig{})
		b.Dial(t.Context(), "tcp", "a:80", nil, loop.ConnConfig{})
		s.RunUntilIdle()
		if s.Choose(2) == 0 {
			_ = a.OnShutdown(func() { s.Crash("a") })
			return
		}
		_ = executor.ShutdownTogether(0, time.Second, a.Executor, b.Executor)
		for range s.Choose(8) {
			s.Step()
		}
		s.Crash("a")
	})
}

func TestACrashAtAnyStepOfTLSAMoveAFileADrainOrAShutdownIsFinal(t *testing.T) {
	serverTLS, clientTLS := testcert.Pair(t)
	name := filepath.Join(t.TempDir(), "f")
	require.NoError(t, os.WriteFile(name, make([]byte, 200000), 0o600))
	file, err := os.Open(name)
	require.NoError(t, err)
	defer file.Close()
	before := goleak.IgnoreCurrent()
	testkit.Explore(t, testkit.Config{Runs: 100, WholeIO: true}, func(tb testing.TB, s *testkit.Sim) {
		cryptotest.SetGlobalRandom(t, 1)
		dead := false
		victim := []string{"a", "c"}[s.Choose(2)]
		runs := func() { assert.False(tb, dead && victim == "a") }
		a, c := s.Loops("a", 2), s.Loop("c")
		x := s.LoopWith("a", loop.Config{Executor: executor.Config{OnPanic: func(error) { runs() }}})
		var sc, cc loop.ConnConfig
		if s.Choose(2) == 1 {
			sc.TLS, cc.TLS = serverTLS, clientTLS
		}
		mode := s.Choose(6)
		ln, err := a.At(0).Listen("tcp", ":1", &loop.Handler{OnOpen: func(k *loop.Conn) {
			runs()
			switch mode {
			case 0:
				k.MoveTo(a.At(1)).OnComplete(func(struct{}, error) { runs(); k.SendFile(file, 0, 200000) })
			case 1:
				k.SendFile(file, 0, 200000).OnComplete(func(struct{}, error) { runs(); k.Close() })
			case 2:
				nc := k.NetConn()
				executor.Go(t.Context(), a, func(context.Context) (int64, error) { return io.Copy(nc, nc) })
			case 3:
				_ = x.Execute(runtime.Goexit)
				_ = x.Execute(runs)
			case 4:
				k.MoveTo(x)
				x.ShutdownNow()
			case 5:
				_ = executor.ShutdownTogether(0, time.Second, a.At(0).Executor, a.At(1).Executor)
			}
		}, OnClose: func(*loop.Conn, error) { runs() }}, sc)
		require.NoError(tb, err)
		c.Dial(t.Context(), "tcp", "a:1", &loop.Handler{OnOpen: func(k *loop.Conn) { _, _ = k.WriteString("hi") }, OnData: func(_ *loop.Conn, in []byte) int { return len(in) }}, cc)
		for range s.Choose(30) {
			s.Step()
		}
		if s.Choose(3) == 0 {
			ln.Drain(time.Second).OnComplete(func(struct{}, error) { runs() })
		}
		for range s.Choose(5) {
			s.Step()
		}
		if s.Choose(3) == 0 {
			s.Pause(victim)
			s.RunUntilIdle()
		}
		s.Crash(victim)
		dead = true
		if s.Choose(2) == 0 {
			s.Crash(victim)
			s.Resume(victim)
			s.Loop(victim)
			s.Advance(time.Minute)
		}
	})
	goleak.VerifyNone(t, before)
}
