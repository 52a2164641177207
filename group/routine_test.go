package group_test

import (
	"context"
	"errors"
	"io"
	"net"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/eddy/eddy/executor"
	"github.com/eddy/eddy/group"
	"github.com/eddy/eddy/internal/checks/conformance"
	"github.com/eddy/eddy/loop"
	"github.com/eddy/eddy/promise"
	"github.com/eddy/eddy/testkit"
)

// inRoutine runs fn as a routine on s.
func inRoutine(t *testing.T, s executor.Service, fn func(context.Context) error) *promise.Future[struct{}] {
	return executor.Async(t.Context(), s, func(ctx context.Context) (struct{}, error) { return struct{}{}, fn(ctx) })
}

func outcome[T any](t *testing.T, f *promise.Future[T]) error {
	ctx, cancel := context.WithTimeout(t.Context(), conformance.Patience)
	defer cancel()
	_, err := f.Await(ctx)
	return err
}

// ping fails unless nc echoes.
func ping(nc net.Conn) error {
	if _, err := io.WriteString(nc, "ping"); err != nil {
		return err
	}
	got := make([]byte, 4)
	if _, err := io.ReadFull(nc, got); err != nil || string(got) != "ping" {
		return errors.Join(errors.New("no echo"), err)
	}
	return nil
}

// Guarantee R2.
func TestARoutineWaitsForTheShutdownOfAnotherGroup(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g, outside := newExecutors(t, 2, executor.Config{}), newExecutors(t, 1, executor.Config{})
		busyFor(t, g, time.Second)
		waited := inRoutine(t, outside, g.Shutdown)
		require.NoError(t, outcome(t, inRoutine(t, outside, executor.Yield)))
		assert.False(t, waited.IsDone())
		require.NoError(t, outcome(t, waited))
		assert.Equal(t, executor.Terminated, g.State())
	})
}

func TestARoutineDoesNotWaitForTheShutdownOfItsOwnGroup(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := newExecutors(t, 2, executor.Config{})
		assert.ErrorIs(t, outcome(t, inRoutine(t, g.At(1), g.Shutdown)), promise.ErrWouldBlock)
		assert.Zero(t, reportAfter(t, g, 0))
	})
}

// Guarantee R2.
func TestARoutineWaitsForTheMembersOfAGroupThatCannotBeBuilt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		first, err := plainMember(0)
		require.NoError(t, err)
		busyFor(t, first, time.Second)
		assert.ErrorIs(t, outcome(t, inRoutine(t, newExecutors(t, 1, executor.Config{}), func(context.Context) error {
			_, err := group.New(2, func(i int) (*executor.Executor, error) {
				if i > 0 {
					return nil, errMember
				}
				return first, nil
			})
			assert.Equal(t, executor.Terminated, first.State())
			return err
		})), errMember)
	})
}

// Guarantee S8.
func TestOneMembersHoldHoldsThemAll(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := newExecutors(t, 3, executor.Config{})
		release, err := g.At(1).Hold()
		require.NoError(t, err)
		g.ShutdownGracefully(0, time.Hour)
		time.Sleep(time.Minute)
		for _, e := range g.All() {
			assert.NoError(t, outcome(t, inRoutine(t, e, executor.Yield)))
		}
		time.AfterFunc(time.Second, release)
		assert.Zero(t, reportAfter(t, g, time.Second))
	})
}

// Guarantees R4, S8.
func TestAGroupSumsItsRoutinesAndHoldsAndAbandonsThemAtTheTimeout(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := newExecutors(t, 2, executor.Config{})
		for range 3 {
			inRoutine(t, g, executor.WaitDone)
		}
		for _, e := range g.All() {
			_, err := e.Hold()
			require.NoError(t, err)
		}
		synctest.Wait()
		assert.Equal(t, 3, g.Stats().Routines)
		assert.Equal(t, 2, g.Stats().Holds)
		g.ShutdownGracefully(0, time.Second)
		assert.Equal(t, executor.Report{TimedOut: true, Abandoned: 5}, reportAfter(t, g, time.Second))
		assert.Zero(t, g.Stats().Routines)
	})
}

// Guarantees R1, R4.
func TestAServersRoutinesRunOnItsWorkersAndDoNotHoldTheirShutdown(t *testing.T) {
	workers := loopsNamed(t, "worker", 2)
	ln, err := group.Server{Boss: loopsNamed(t, "boss", 1), Workers: workers, Handler: loop.Serve(conformance.EchoView)}.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	var clients []net.Conn
	for range 4 {
		clients = append(clients, clientOf(t, ln.Addr()))
		require.NoError(t, ping(clients[len(clients)-1]))
	}
	assert.Equal(t, 4, workers.Stats().Routines)
	assert.Equal(t, 2, workers.At(0).Stats().Routines)
	done := workers.ShutdownGracefully(0, time.Hour)
	require.NoError(t, outcome(t, done))
	report, _ := done.Result()
	assert.Zero(t, report)
	for _, nc := range clients {
		_, err := io.ReadAll(nc)
		assert.NoError(t, err)
	}
}

// Guarantee R4.
func TestARoutineWhoseConnectionMovedWithinTheGroupDoesNotHoldItsShutdown(t *testing.T) {
	testkit.Explore(t, testkit.Config{}, func(t testing.TB, s *testkit.Sim) {
		g := s.Loops("server", 2)
		_, err := g.At(0).Listen("tcp", ":7", loop.Serve(func(ctx context.Context, nc net.Conn) error {
			loop.ConnOf(nc).MoveTo(g.At(1))
			return conformance.EchoView(ctx, nc)
		}), loop.ConnConfig{})
		require.NoError(t, err)
		peer, err := s.Dial("client", "server:7")
		require.NoError(t, err)
		peer.Send("ping")
		require.Equal(t, "ping", peer.Receive())
		report, err := testkit.Await(s, g.ShutdownGracefully(0, time.Hour))
		require.NoError(t, err)
		assert.Zero(t, report)
		assert.Empty(t, peer.Receive())
		assert.Equal(t, io.EOF, peer.Err())
	})
}

// Guarantee R2.
func TestARoutineThatDialsThroughAGroupHearsAServerThatSpeaksFirst(t *testing.T) {
	testkit.Explore(t, testkit.Config{}, func(t testing.TB, s *testkit.Sim) {
		_, err := s.Loop("server").Listen("tcp", ":7", loop.Serve(func(_ context.Context, nc net.Conn) error {
			_, err := io.WriteString(nc, "hello")
			return err
		}), loop.ConnConfig{})
		require.NoError(t, err)
		g := s.Loops("client", 2)
		got, err := testkit.Await(s, executor.Async(t.Context(), g, func(ctx context.Context) ([]byte, error) {
			c, err := g.Dial(ctx, "tcp", "server:7", nil, loop.ConnConfig{}).Await(ctx)
			if err != nil {
				return nil, err
			}
			defer c.Close()
			return io.ReadAll(c.NetConn())
		}))
		require.NoError(t, err)
		assert.Equal(t, "hello", string(got))
	})
}

// Guarantee R2.
func TestAPerChannelGroupServesRoutinesAndIsAwaitedByAnother(t *testing.T) {
	g, err := group.NewPerChannel(0, loop.Config{})
	require.NoError(t, err)
	t.Cleanup(func() { <-g.ShutdownNow().Done() })
	outside := loopsNamed(t, "outside", 1)
	assert.NoError(t, outcome(t, inRoutine(t, outside, func(ctx context.Context) error {
		ln, err := g.Listen("tcp", "localhost:0", loop.Serve(conformance.EchoView), loop.ConnConfig{})
		if err != nil {
			return err
		}
		c, err := outside.Dial(ctx, "tcp", ln.Addr().String(), nil, loop.ConnConfig{}).Await(ctx)
		if err != nil {
			return err
		}
		return errors.Join(ping(c.NetConn()), g.Shutdown(ctx))
	})))
	assert.True(t, g.Terminated().IsDone())
}

// acceptAndEcho echoes on each of ln's connections in turn, and returns why Accept failed.
func acceptAndEcho(ctx context.Context, ln net.Listener) error {
	for {
		nc, err := ln.Accept()
		if err != nil {
			return err
		}
		if err := errors.Join(conformance.EchoView(ctx, nc), nc.Close()); err != nil {
			return err
		}
	}
}

// Guarantee R2.
func TestAcceptSuspendsARoutineUntilAConnectionOrTheShutdown(t *testing.T) {
	loops, ln := viewedServer(t, group.Server{})
	accepting := inRoutine(t, loops, func(ctx context.Context) error { return acceptAndEcho(ctx, ln) })
	for range 3 {
		nc := clientOf(t, ln.Addr())
		require.NoError(t, errors.Join(ping(nc), nc.Close()))
	}
	assert.NoError(t, outcome(t, loops.ShutdownGracefully(0, time.Hour)))
	assert.ErrorIs(t, outcome(t, accepting), net.ErrClosed)
}

// Guarantee R2.
func TestAcceptSuspendsARoutineInASimulation(t *testing.T) {
	testkit.Explore(t, testkit.Config{Runs: 20}, func(t testing.TB, s *testkit.Sim) {
		loops := s.Loops("server", 2)
		ln, err := group.Server{Workers: loops}.NetListener("tcp", ":7")
		require.NoError(t, err)
		accepting := executor.Async(t.Context(), loops, func(ctx context.Context) (int, error) { return 0, acceptAndEcho(ctx, ln) })
		s.RunUntilIdle()
		peer, err := s.Dial("client", "server:7")
		require.NoError(t, err)
		peer.Send("ping")
		assert.Equal(t, "ping", peer.Receive())
		peer.Close()
		require.NoError(t, ln.Close())
		_, err = testkit.Await(s, accepting)
		assert.ErrorIs(t, err, net.ErrClosed)
	})
}
