//go:build race

package testkit_test

import (
	"context"
	"fmt"
	"net/http"
	"net/netip"
	"runtime"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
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

type counter struct{ n int }

func (c *counter) add() { c.n++ }

// A sharing is a program in which two executors add to one counter.
type sharing = func(t testing.TB, s *testkit.Sim, add func())

// onBoth calls fn on two executors, the second an hour after the first.
func onBoth(s *testkit.Sim, fn func(e *executor.Executor)) {
	for i, e := range s.Executors("host", 2).All() {
		_, _ = e.Schedule(time.Duration(i)*time.Hour, func() { fn(e) })
	}
	s.Advance(2 * time.Hour)
}

// onTwoLoops returns two peers of h, which are served by different loops.
func onTwoLoops(t testing.TB, s *testkit.Sim, h *loop.Handler) (ann, bob *testkit.Peer) {
	listen(t, s, "left", h)
	listen(t, s, "right", h)
	ann, err := s.Dial("ann", "left:80")
	require.NoError(t, err)
	bob, err = s.Dial("bob", "right:80")
	require.NoError(t, err)
	return ann, bob
}

func inRoutine(e *executor.Executor, fn func(context.Context)) {
	executor.Spawn(context.Background(), e, func(ctx context.Context) error { fn(ctx); return nil })
}

var racy = map[string]sharing{
	"timers an hour apart": func(_ testing.TB, s *testkit.Sim, add func()) {
		onBoth(s, func(*executor.Executor) { add() })
	},
	"routines": func(_ testing.TB, s *testkit.Sim, add func()) {
		onBoth(s, func(e *executor.Executor) {
			inRoutine(e, func(ctx context.Context) {
				ctx, cancel := scheduled.WithTimeout(ctx, e, time.Second)
				defer cancel()
				_ = executor.WaitDone(ctx)
				add()
			})
		})
	},
	"a scope": func(t testing.TB, s *testkit.Sim, add func()) {
		scope := executor.NewScope(t.Context(), s.Executors("host", 2), 0)
		for range 2 {
			scope.Async(func(context.Context) error { add(); return nil })
		}
	},
	"stop hooks": func(_ testing.TB, s *testkit.Sim, add func()) {
		onBoth(s, func(e *executor.Executor) {
			add()
			_, _ = e.OnStop(func(context.Context) error { return nil })
		})
	},
	"behind the simulation's own calls": func(t testing.TB, s *testkit.Sim, add func()) {
		seen := 0
		onBoth(s, func(e *executor.Executor) {
			for _, touch := range []func(){func() {}, add, func() {}} {
				touch()
				t.Helper()
				t.Log(s.Choose(3), s.Now().IsZero())
				s.Sometimes("called", true)
				s.Observe(func() { seen++ })
			}
		})
		require.Equal(t, 6, seen)
	},
	"a function and its executor": func(_ testing.TB, s *testkit.Sim, add func()) {
		e, added := s.Executor("e"), make(chan int)
		executor.Go(context.Background(), e, func(context.Context) (int, error) {
			add()
			return <-added, nil
		})
		_ = e.Execute(func() { add(); close(added) })
		s.RunUntilIdle()
	},
	"under RunUntil": func(_ testing.TB, s *testkit.Sim, add func()) {
		var done [2]bool
		for i, e := range s.Executors("host", 2).All() {
			_ = e.Execute(func() { add(); done[i] = true })
		}
		s.RunUntil("both", func() bool { return done[0] && done[1] })
	},
	"peers that send in turn": func(t testing.TB, s *testkit.Sim, add func()) {
		ann, bob := onTwoLoops(t, s, &loop.Handler{OnData: loop.Lines(9, func(*loop.Conn, []byte) { add() })})
		ann.Send("+\n")
		bob.Send("+\n")
	},
	"peers that dial in turn": func(t testing.TB, s *testkit.Sim, add func()) {
		onTwoLoops(t, s, &loop.Handler{OnOpen: func(*loop.Conn) { add() }})
	},
	"after a write": func(t testing.TB, s *testkit.Sim, add func()) {
		c, _ := connect(t, s, &loop.Handler{OnData: loop.Lines(9, func(*loop.Conn, []byte) { add() })})
		_ = c.Loop().Execute(func() {
			write(t, c, "+\n")
			_, _ = c.Loop().Schedule(time.Second, add)
		})
		s.Advance(time.Minute)
	},
}

// Guarantee D5.
func TestARaceIsFoundInTheFirstRunWithBothLinesAndATapeThatReplaysIt(t *testing.T) {
	for name, program := range racy {
		t.Run(name, func(t *testing.T) {
			test := func() {
				testkit.Explore(t, testkit.Config{Races: true, Runs: 10}, func(t testing.TB, s *testkit.Sim) { program(t, s, new(counter).add) })
			}
			report := inChild(t, test)
			assert.Equal(t, 1, strings.Count(report, "WARNING: DATA RACE"), report)
			assert.Equal(t, 2, strings.Count(report, "(*counter).add()"), report)
			assert.Contains(t, report, "failed in run 1 of")
			assert.Contains(t, inChild(t, test, tapeIn(t, report)), "testkit: a data race")
		})
	}
}

var ordered = map[string]sharing{
	"a sync.Mutex": func(_ testing.TB, s *testkit.Sim, add func()) {
		var mu sync.Mutex
		onBoth(s, func(*executor.Executor) { mu.Lock(); defer mu.Unlock(); add() })
	},
	"an atomic": func(_ testing.TB, s *testkit.Sim, add func()) {
		var turn atomic.Int32
		onBoth(s, func(*executor.Executor) { turn.Load(); add(); turn.Add(1) })
	},
	"an owner": func(_ testing.TB, s *testkit.Sim, add func()) {
		owner := s.Executor("owner")
		onBoth(s, func(*executor.Executor) { _ = owner.Execute(add) })
	},
	"eddy's Mutex": func(t testing.TB, s *testkit.Sim, add func()) {
		var mu executor.Mutex
		onBoth(s, func(e *executor.Executor) {
			inRoutine(e, func(ctx context.Context) {
				require.NoError(t, mu.Lock(ctx))
				defer mu.Unlock()
				_, _ = scheduled.Sleep(e, 61*time.Minute/time.Duration(1+s.Now().Hour()*9)).Await(ctx)
				add()
			})
		})
	},
	"a queue": func(t testing.TB, s *testkit.Sim, add func()) {
		a, b := s.Executor("a"), s.Executor("b")
		q, err := executor.NewQueue[int](b, 1)
		require.NoError(t, err)
		inRoutine(b, func(ctx context.Context) { _, _ = q.Take(ctx); add() })
		inRoutine(a, func(ctx context.Context) { add(); _ = q.Put(ctx, 1) })
	},
	"a channel": func(_ testing.TB, s *testkit.Sim, add func()) {
		ch := make(chan int)
		inRoutine(s.Executor("b"), func(ctx context.Context) { _, _, _ = executor.Receive(ctx, ch); add() })
		_ = s.Executor("a").Execute(func() { add(); close(ch) })
	},
	"a context": func(_ testing.TB, s *testkit.Sim, add func()) {
		ctx, cancel := context.WithCancel(context.Background())
		inRoutine(s.Executor("b"), func(context.Context) { _ = executor.WaitDone(ctx); add() })
		_ = s.Executor("a").Execute(func() { add(); cancel() })
	},
	"a future": func(_ testing.TB, s *testkit.Sim, add func()) {
		first := executor.Submit(s.Executor("a"), func() (int, error) { add(); return 0, nil })
		first.On(s.Executor("b")).OnComplete(func(int, error) { add() })
	},
	"Block": func(_ testing.TB, s *testkit.Sim, add func()) {
		e := s.Executor("e")
		inRoutine(e, func(ctx context.Context) {
			add()
			_, _ = executor.Block(ctx, func(ctx context.Context) (struct{}, error) {
				defer add()
				return scheduled.Sleep(e, time.Second).Await(ctx)
			})
		})
		s.Advance(time.Minute)
	},
	"a stream": func(t testing.TB, s *testkit.Sim, add func()) {
		c, _ := connect(t, s, &loop.Handler{OnData: loop.Lines(9, func(*loop.Conn, []byte) { add() })})
		_ = c.Loop().Execute(func() { add(); write(t, c, "+\n") })
	},
	"a dial and a close": func(t testing.TB, s *testkit.Sim, add func()) {
		listen(t, s, "server", &loop.Handler{OnOpen: func(c *loop.Conn) { add(); _ = c.Close() }})
		s.Loop("client").Dial(context.Background(), "tcp", "server:80", &loop.Handler{OnEOF: func(c *loop.Conn) { add(); _ = c.Close() }}, loop.ConnConfig{})
	},
	"a datagram": func(t testing.TB, s *testkit.Sim, add func()) {
		h := &loop.PacketHandler{OnPacket: func(*loop.PacketConn, []byte, netip.AddrPort) { add() }}
		to, err := s.Loop("b").ListenPacket("udp", ":53", h, loop.PacketConfig{})
		require.NoError(t, err)
		a := s.Loop("a")
		from, err := a.ListenPacket("udp", ":53", h, loop.PacketConfig{})
		require.NoError(t, err)
		_ = a.Execute(func() { add(); _, _ = from.WriteTo([]byte("+"), netip.MustParseAddrPort(to.LocalAddr().String())) })
	},
	"a reply that the test has had": func(t testing.TB, s *testkit.Sim, add func()) {
		ann, bob := onTwoLoops(t, s, &loop.Handler{OnData: loop.Lines(9, func(c *loop.Conn, _ []byte) { add(); write(t, c, "ok") })})
		for _, p := range []*testkit.Peer{ann, bob} {
			s.Together(func() { p.Send("+\n"); p.CloseWrite() })
			require.Equal(t, "ok", p.Receive())
			p.Close()
			require.Error(t, p.Err())
		}
	},
	"a crash": func(t testing.TB, s *testkit.Sim, add func()) {
		e := s.Executor("host")
		_ = e.Execute(func() { add(); s.Crash("host") })
		s.RunUntilIdle()
		_ = s.Executor("host").Execute(add)
	},
	"a Goexit": func(_ testing.TB, s *testkit.Sim, add func()) {
		e := s.ExecutorWith(executor.Config{OnPanic: func(error) {}})
		_ = e.Execute(func() { add(); runtime.Goexit() })
		_ = e.Execute(add)
	},
}

// Guarantee D5.
func TestWhatOrdersTwoStepsInProductionIsNoRace(t *testing.T) {
	for name, program := range ordered {
		t.Run(name, func(t *testing.T) {
			log, failed, _ := testkit.Record(t, exploring(testkit.Config{Races: true, Runs: 10}, func(t testing.TB, s *testkit.Sim) {
				c := new(counter)
				program(t, s, c.add)
				s.RunUntilIdle()
				require.Equal(t, 2, c.n)
			}))
			assert.False(t, failed, log)
			assert.NotContains(t, log, "took other steps")
		})
	}
}

func TestAProgramThatDependsOnObserveIsToldSo(t *testing.T) {
	log, failed, _ := testkit.Record(t, exploring(testkit.Config{Races: true, Runs: 1}, func(_ testing.TB, s *testkit.Sim) {
		onBoth(s, func(e *executor.Executor) {
			again := false
			if s.Observe(func() { again = true }); again {
				_ = e.Execute(func() {})
			}
		})
	}))
	assert.False(t, failed)
	assert.Contains(t, log, "1 runs took other steps")
}

// countRequests serves each of two requests on an executor of its own.
func countRequests(t testing.TB, s *testkit.Sim, add func()) {
	workers := s.Executors("server", 2)
	serveHTTP(t, s.Host("server"), func(w http.ResponseWriter, r *http.Request) {
		i, _ := strconv.Atoi(r.URL.Path[1:])
		_, err := executor.Submit(workers.At(i), func() (int, error) { add(); return 0, nil }).Await(r.Context())
		_, _ = fmt.Fprint(w, err)
	})
	for i := range 2 {
		h := s.Host("client" + strconv.Itoa(i))
		h.Go(func(ctx context.Context) {
			require.Equal(t, "<nil>", get(ctx, t, clientOn(h), "http://server/"+strconv.Itoa(i)))
		})
	}
	s.Advance(time.Second)
}

// Guarantee D5.
func TestARaceBehindAnHTTPServerIsFound(t *testing.T) {
	report := inChild(t, func() {
		testkit.Explore(t, testkit.Config{Races: true, Bubble: true, Runs: 50}, func(t testing.TB, s *testkit.Sim) { countRequests(t, s, new(counter).add) })
	})
	assert.Equal(t, 2, strings.Count(report, "(*counter).add()"), report)
	assert.Contains(t, report, "testkit: a data race")
}

// Guarantee D5.
func TestOrdinaryGoIsOrderedByItsSockets(t *testing.T) {
	testkit.Explore(t, testkit.Config{Races: true, Bubble: true, Runs: 10}, func(t testing.TB, s *testkit.Sim) {
		var locked atomic.Int32
		countRequests(t, s, func() { locked.Add(1) })
		c, h := new(counter), s.Host("counter")
		serveHTTP(t, h, func(http.ResponseWriter, *http.Request) { c.add() })
		client := s.Host("client")
		client.Do(func(ctx context.Context) { c.add(); get(ctx, t, clientOn(client), "http://counter"); c.add() })
		get(t.Context(), t, clientOn(client), "http://counter")
		require.Equal(t, 4, c.n)
	})
}

// A function's goroutine may hire the clerk on which its executor later sleeps.
func TestFunctionsThatWaitDoNotStallARunUnderAVeil(t *testing.T) {
	testkit.Explore(t, testkit.Config{Races: true, Runs: 30, Patience: time.Hour}, func(t testing.TB, s *testkit.Sim) {
		e := s.Executor("jobs")
		var jobs []*promise.Future[struct{}]
		for range 6 {
			pause := time.Duration(1+s.Choose(3)) * time.Second
			jobs = append(jobs, executor.Go(t.Context(), e, func(ctx context.Context) (struct{}, error) {
				for range 3 {
					_, _ = scheduled.Sleep(e, pause).Await(ctx) // the last has the result
				}
				return scheduled.Sleep(e, pause).Await(ctx)
			}))
			s.Advance(time.Duration(s.Choose(2)) * time.Second)
		}
		_, err := testkit.Await(s, promise.All(e, jobs...))
		require.NoError(t, err)
	})
}
