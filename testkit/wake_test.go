package testkit_test

import (
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"runtime"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/eddy/eddy/executor"
	"github.com/eddy/eddy/loop"
	"github.com/eddy/eddy/promise"
	"github.com/eddy/eddy/scheduled"
	"github.com/eddy/eddy/testkit"
)

// awaiting has three functions await one future, and returns the order in which they went on.
func awaiting(s *testkit.Sim) (order string) {
	e := s.Executor("e")
	gate, done := scheduled.Sleep(e, time.Second), []*promise.Future[int]{}
	for i := range 3 {
		done = append(done, executor.Go(context.Background(), e, func(ctx context.Context) (int, error) {
			if _, err := gate.Await(ctx); err != nil {
				return 0, err
			}
			return executor.Submit(e, func() (int, error) {
				order += fmt.Sprint(i)
				return 0, nil
			}).Await(ctx)
		}))
	}
	_, _ = testkit.Await(s, promise.All(e, done...))
	return order
}

// Guarantee D1.
func TestFunctionsThatAwaitWakeInAnOrderThatTheTapeHolds(t *testing.T) {
	orders := map[string]bool{}
	testkit.Explore(t, testkit.Config{Runs: 60}, func(_ testing.TB, s *testkit.Sim) { orders[awaiting(s)] = true })
	assert.Len(t, orders, 6)

	body := func(t testing.TB, s *testkit.Sim) { require.NotEqual(t, "021", awaiting(s)) }
	found := testkit.Find(t, testkit.Config{}, body)
	require.NotNil(t, found)
	assert.Regexp(t, "^v1:[1-9]", found.Tape)
	for range 20 {
		again := testkit.Find(t, testkit.Config{Tape: found.Tape}, body)
		require.NotNil(t, again)
		require.Equal(t, found.Trace, again.Trace)
		assert.Nil(t, testkit.Find(t, testkit.Config{Tape: "v1:"}, func(t testing.TB, s *testkit.Sim) { require.Equal(t, "012", awaiting(s)) }))
	}
}

// Guarantee D1.
func TestFunctionsThatReadViewsWakeInStepsToo(t *testing.T) {
	testkit.Explore(t, testkit.Config{Runs: 20}, func(t testing.TB, s *testkit.Sim) {
		l, got := s.Loop("server"), ""
		_, err := l.Listen("tcp", ":80", &loop.Handler{OnOpen: func(c *loop.Conn) {
			nc := c.NetConn()
			executor.Go(context.Background(), l, func(context.Context) (int64, error) { return io.Copy(nc, io.LimitReader(nc, 2)) })
		}}, loop.ConnConfig{})
		require.NoError(t, err)
		for _, text := range []string{"ab", "cd"} {
			s.Loop("client").Dial(t.Context(), "tcp", "server:80", &loop.Handler{
				OnOpen: func(c *loop.Conn) { _, _ = c.WriteString(text) },
				OnData: func(_ *loop.Conn, in []byte) int {
					got += string(in)
					return len(in)
				},
			}, loop.ConnConfig{})
		}
		s.RunUntilIdle()
		require.ElementsMatch(t, []byte("abcd"), []byte(got))
	})
}

// Guarantee D1. CI runs this with and without the race detector.
func TestASeedGivesOneRunOnAnyNumberOfProcessors(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(0))
	for _, procs := range []int{1, 2, 8} {
		runtime.GOMAXPROCS(procs)
		digest := sha256.New()
		cfg := testkit.Config{Runs: 10, Seed: 7, TimeSlip: time.Millisecond, Network: testkit.Network{Jitter: time.Millisecond}}
		require.Nil(t, testkit.Find(t, cfg, func(t testing.TB, s *testkit.Sim) {
			fmt.Fprintln(digest, awaiting(s))
			gossip(t, s, testkit.Faults{}, func(host, from string) { fmt.Fprintln(digest, s.Now(), host, from) })
		}))
		assert.Equal(t, "df689a1ff125", fmt.Sprintf("%.6x", digest.Sum(nil)), "with GOMAXPROCS %d", procs)
	}
}

func TestTheTapeOfAFailureAtCleanupReplaysItsWakes(t *testing.T) {
	body := func(t testing.TB, s *testkit.Sim) {
		e := s.Executor("e")
		p, order := promise.New[int](e), ""
		var again func()
		again = func() {
			if order += "t"; len(order) < 5 {
				_ = e.Execute(again)
			}
		}
		_ = e.OnShutdown(func() { p.Complete(1, nil); again() })
		executor.Go(context.Background(), e, func(ctx context.Context) (int, error) {
			_, err := p.Future().Await(ctx)
			assert.Equal(t, "ttttt", order)
			return 0, err
		})
		s.RunUntilIdle()
	}
	found := testkit.Find(t, testkit.Config{}, body)
	require.NotNil(t, found)
	assert.NotNil(t, testkit.Find(t, testkit.Config{Tape: found.Tape}, body), found.Tape)
}

func TestWhatBlocksOnAFunctionThatAwaitsIsNotKeptWaitingForItsStep(t *testing.T) {
	for name, block := range map[string]func(t *testing.T, e *executor.Executor, lock func()){
		"the test":   func(_ *testing.T, _ *executor.Executor, lock func()) { lock() },
		"a callback": func(t *testing.T, e *executor.Executor, lock func()) { require.NoError(t, e.Execute(lock)) },
		"a function": func(t *testing.T, e *executor.Executor, lock func()) {
			executor.Go(t.Context(), e, func(context.Context) (int, error) { lock(); return 0, nil })
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := testkit.New(t)
			e := s.Executor("e")
			first, second := promise.New[int](e), promise.New[int](e)
			var mu sync.Mutex
			got, seen := 0, 0
			holder := executor.Go(t.Context(), e, func(ctx context.Context) (int, error) {
				mu.Lock()
				got, _ = first.Future().Await(ctx)
				mu.Unlock()
				return second.Future().Await(ctx)
			})
			s.RunUntilIdle()
			first.Resolve(1)
			block(t, e, func() { mu.Lock(); defer mu.Unlock(); seen = got })
			s.RunUntilIdle()
			assert.Equal(t, 1, seen)
			assert.False(t, holder.IsDone(), "its next wait ended early")

			second.Resolve(2)
			last, err := testkit.Await(s, holder)
			assert.NoError(t, err)
			assert.Equal(t, 2, last)
		})
	}
}
