package testkit_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"net/http"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/eddy/eddy/executor"
	"github.com/eddy/eddy/promise"
	"github.com/eddy/eddy/scheduled"
	"github.com/eddy/eddy/testkit"
)

var bubbled = testkit.Config{Bubble: true, Runs: 10}

func protocols(http2 bool) *http.Protocols {
	p := new(http.Protocols)
	p.SetHTTP1(!http2)
	p.SetUnencryptedHTTP2(http2)
	return p
}

func serveHTTP(t testing.TB, h *testkit.Host, handler http.HandlerFunc) {
	ln, err := h.Listen("tcp", ":80")
	require.NoError(t, err)
	server := &http.Server{Handler: handler, ReadHeaderTimeout: time.Minute, Protocols: protocols(true)}
	server.Protocols.SetHTTP1(true)
	h.Go(func(context.Context) { _ = server.Serve(ln) })
}

func clientOn(h *testkit.Host) *http.Client {
	return &http.Client{Transport: &http.Transport{DialContext: h.DialContext}, Timeout: 5 * time.Second}
}

// get returns the body of the reply, or the error.
func get(ctx context.Context, t testing.TB, client *http.Client, url string) string {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	require.NoError(t, err)
	reply, err := client.Do(request)
	if err != nil {
		return err.Error()
	}
	defer reply.Body.Close()
	text, err := io.ReadAll(reply.Body)
	if err != nil {
		return err.Error()
	}
	return string(text)
}

func hello(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "hello") }

// pair returns the two ends of a connection between the hosts a and b.
func pair(t testing.TB, s *testkit.Sim) (a, b net.Conn) {
	ln, err := s.Host("b").Listen("tcp", ":1")
	require.NoError(t, err)
	a, err = s.Host("a").DialContext(t.Context(), " TCP ", "B:1")
	require.NoError(t, err)
	b, err = ln.Accept()
	require.NoError(t, errors.Join(err, ln.Close()))
	return a, b
}

// Guarantee D7.
func TestHTTPMeetsLatencyAndAPartitionOnTheVirtualClock(t *testing.T) {
	testkit.Explore(t, bubbled, func(t testing.TB, s *testkit.Sim) {
		serveHTTP(t, s.Host("server"), hello)
		h := s.Host("client")
		client := clientOn(h)
		s.SetLatency("client", "server", time.Second)
		timed := func() (text string, took time.Duration) {
			began := s.Now()
			h.Do(func(ctx context.Context) { text = get(ctx, t, client, "http://server") })
			require.True(t, s.Now().Equal(time.Now()))
			return text, time.Since(began)
		}
		text, took := timed()
		require.Equal(t, "hello", text)
		require.Equal(t, 4*time.Second, took)
		s.Partition("client", "server")
		text, took = timed()
		require.NotEqual(t, "hello", text)
		require.Equal(t, client.Timeout, took)
		s.Heal("client", "server")
		text, _ = timed()
		require.Equal(t, "hello", text)
	})
}

// Guarantee D7.
func TestBothVersionsOfHTTPRecoverFromFaults(t *testing.T) {
	for _, http2 := range []bool{false, true} {
		testkit.Explore(t, bubbled, func(t testing.TB, s *testkit.Sim) {
			var client *http.Client
			var failed atomic.Bool
			s.RunFaults(testkit.Faults{Hosts: []string{"server", "client"}, Boot: func(name string) {
				h := s.Host(name)
				if name == "server" {
					serveHTTP(t, h, hello)
					return
				}
				own := &http.Client{Transport: &http.Transport{DialContext: h.DialContext, Protocols: protocols(http2)}, Timeout: time.Second}
				client = own
				for range 2 {
					h.Go(func(ctx context.Context) {
						for end := time.Now().Add(10 * time.Second); ctx.Err() == nil && time.Now().Before(end); time.Sleep(time.Second) {
							failed.CompareAndSwap(false, get(ctx, t, own, "http://server") != "hello")
						}
					})
				}
			}})
			s.Advance(time.Minute)
			get(t.Context(), t, client, "http://server") // may be the one to find that its connection is dead
			require.Equal(t, "hello", get(t.Context(), t, client, "http://server"))
			s.Sometimes("a request fails", failed.Load())
		})
	}
}

func TestOrdinaryGoAndLoopsTalkToEachOther(t *testing.T) {
	testkit.Explore(t, bubbled, func(t testing.TB, s *testkit.Sim) {
		listen(t, s, "echo", echo())
		nc, err := s.Host("client").DialContext(t.Context(), "tcp", "echo:80")
		require.NoError(t, err)
		long := strings.Repeat("0123456789", 20_000)
		_, err = io.WriteString(nc, long)
		require.NoError(t, errors.Join(err, nc.(interface{ CloseWrite() error }).CloseWrite()))
		back, err := io.ReadAll(nc)
		require.NoError(t, err)
		require.Equal(t, long, string(back))

		serveHTTP(t, s.Host("server"), hello)
		l := s.Loop("client")
		client := &http.Client{Transport: &http.Transport{DialContext: l.DialContext, DisableKeepAlives: true}}
		text, err := executor.Go(t.Context(), l, func(ctx context.Context) (string, error) { return get(ctx, t, client, "http://server"), nil }).Await(t.Context())
		require.NoError(t, err)
		require.Equal(t, "hello", text)
	})
}

// Guarantee D7.
func TestEveryWayToWaitEndsOnTime(t *testing.T) {
	const d = 36*time.Hour + time.Millisecond
	for name, wait := range map[string]func(*testkit.Sim, *executor.Executor){
		"Do":   func(s *testkit.Sim, _ *executor.Executor) { s.Host("h").Do(func(context.Context) { time.Sleep(d) }) },
		"test": func(*testkit.Sim, *executor.Executor) { time.Sleep(d) },
		"promise": func(s *testkit.Sim, _ *executor.Executor) {
			p := promise.New[int](nil)
			time.AfterFunc(d, func() { p.Resolve(0) })
			_, _ = testkit.Await(s, p.Future())
		},
		"routine": func(s *testkit.Sim, e *executor.Executor) {
			ctx, cancel := context.WithTimeout(context.Background(), d)
			defer cancel()
			_, _ = testkit.Await(s, executor.Spawn(ctx, e, executor.WaitDone))
		},
		"Receive": func(s *testkit.Sim, e *executor.Executor) {
			_, _ = testkit.Await(s, routine(e, func(ctx context.Context) error {
				_, _, err := executor.Receive(ctx, time.After(d))
				return err
			}))
		},
		"function": func(s *testkit.Sim, e *executor.Executor) {
			_, _ = testkit.Await(s, executor.Go(context.Background(), e, func(ctx context.Context) (struct{}, error) {
				time.Sleep(d / 2)
				ctx, cancel := context.WithTimeout(ctx, d/2)
				defer cancel()
				return scheduled.Sleep(e, 2*d).Await(ctx)
			}))
		},
	} {
		testkit.Explore(t, testkit.Config{Bubble: true, Runs: 2}, func(t testing.TB, s *testkit.Sim) {
			began, e, ticks := time.Now(), s.Executor("e"), new(atomic.Int32)
			for _, after := range []time.Duration{time.Hour, 2 * time.Hour} {
				_, _ = e.Schedule(after, func() { ticks.Add(1) })
			}
			wait(s, e)
			require.Equal(t, d, time.Since(began), name)
			require.EqualValues(t, 2, ticks.Load(), name)
		})
	}
}

func TestRunUntilNoticesWhatATimerHasSetWithinAHundredthOfItsTime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, began := testkit.NewWith(t, testkit.Config{Bubble: true}), time.Now()
		var rung atomic.Bool
		time.AfterFunc(time.Hour, func() { rung.Store(true) })
		s.RunUntil("the bell", rung.Load)
		assert.InEpsilon(t, time.Hour, time.Since(began), 0.01)
	})
}

func TestAHostsConnectionBehavesAsARealOneDoes(t *testing.T) {
	cfg := bubbled
	cfg.Network.Buffer = 100
	testkit.Explore(t, cfg, func(t testing.TB, s *testkit.Sim) {
		a, b := pair(t, s)
		require.Equal(t, a.LocalAddr(), b.RemoteAddr())
		_, err := s.Host("a").DialContext(t.Context(), "tcp", "b:1")
		require.ErrorIs(t, err, syscall.ECONNREFUSED)
		_, err = s.Host("a").DialContext(t.Context(), "udp", "b:1")
		require.ErrorContains(t, err, "only tcp and unix")

		require.NoError(t, a.SetDeadline(time.Now().Add(time.Second)))
		n, err := a.Write(make([]byte, 1000))
		require.ErrorIs(t, err, os.ErrDeadlineExceeded)
		require.Equal(t, 300, n)
		require.ErrorIs(t, errOf(a.Read(make([]byte, 1))), os.ErrDeadlineExceeded)
		require.NoError(t, a.Close())
		require.ErrorIs(t, a.Close(), net.ErrClosed)
		all, err := io.ReadAll(b)
		require.NoError(t, err)
		require.Len(t, all, n)

		a, b = pair(t, s)
		time.AfterFunc(time.Second, func() { s.Reset("a", "b") })
		require.ErrorIs(t, errOf(b.Read(make([]byte, 1))), syscall.ECONNRESET)
		s.Crash("a")
		require.ErrorIs(t, errOf(a.Write([]byte("x"))), net.ErrClosed)
	})
}

func errOf[T any](_ T, err error) error { return err }

func TestACrashEndsTheContextAndTheNextLifeHasItsPortsFree(t *testing.T) {
	testkit.Explore(t, bubbled, func(t testing.TB, s *testkit.Sim) {
		first, ended := s.Host("server"), false
		serveHTTP(t, first, hello)
		first.Go(func(ctx context.Context) { <-ctx.Done(); ended = true })
		s.RunUntilIdle()
		require.Same(t, first, s.Host("Server"))
		s.Crash("server")
		s.RunUntilIdle()
		require.True(t, ended)
		require.ErrorIs(t, errOf(first.Listen("tcp", ":81")), net.ErrClosed)
		serveHTTP(t, s.Host("server"), hello)
		require.Equal(t, "hello", get(t.Context(), t, clientOn(s.Host("client")), "http://server:80"))
	})
}

func TestAFailureInABubbleIsShrunkAndSaysHowOftenItReplays(t *testing.T) {
	found := testkit.Find(t, bubbled, func(t testing.TB, s *testkit.Sim) {
		s.Choose(100)
		if n := s.Choose(100); n > 10 {
			s.Host("h").Do(func(context.Context) { panic(fmt.Sprint("too much: ", n)) })
			t.Error("the test has gone on")
		}
	})
	require.NotNil(t, found)
	assert.Equal(t, "v1:0,11", found.Tape)
	assert.Contains(t, found.Log, "too much: 11")
	assert.NotContains(t, found.Log, "gone on")
	assert.Contains(t, found.Log, "20 of 20 replays")
	assert.False(t, found.Unrepeatable)

	runs := 0
	found = testkit.Find(t, bubbled, func(t testing.TB, _ *testkit.Sim) {
		runs++
		require.NotZero(t, runs%4)
	})
	require.NotNil(t, found)
	assert.Contains(t, found.Log, "5 of 20 replays")
	assert.True(t, found.Unrepeatable)
}

func TestWhatIsNotOnTheTapeDoesNotFailACorrectTest(t *testing.T) {
	testkit.Explore(t, bubbled, func(_ testing.TB, s *testkit.Sim) {
		_, _ = s.Executor("e").Schedule(rand.N(time.Second), func() {})
		s.Advance(time.Second)
	})
}

// Guarantee D7.
func TestARunThatCannotGoOnSaysWhyAndWhere(t *testing.T) {
	outside := make(chan int)
	for want, stuck := range map[string]body{
		"waits for a mutex": func(t testing.TB, s *testkit.Sim) {
			var mu sync.Mutex
			a, _ := pair(t, s)
			for range 2 {
				s.Host("a").Go(func(context.Context) { mu.Lock(); defer mu.Unlock(); _, _ = a.Read(make([]byte, 1)) })
			}
		},
		"made outside the run": func(_ testing.TB, s *testkit.Sim) { s.Host("a").Go(func(context.Context) { <-outside }) },
		"a real socket": func(t testing.TB, s *testkit.Sim) {
			ln, err := net.Listen("tcp", "127.0.0.1:0")
			require.NoError(t, err)
			s.Host("a").Go(func(context.Context) { _, _ = ln.Accept() })
		},
		"a callback is blocked": func(_ testing.TB, s *testkit.Sim) {
			_ = s.Executor("e").Execute(func() {
				for range time.Tick(time.Second) {
					continue
				}
			})
		},
		"only timers of package time are left": func(testing.TB, *testkit.Sim) {
			for {
				time.Sleep(time.Millisecond)
			}
		},
		"nothing is left to run": func(testing.TB, *testkit.Sim) { <-make(chan int) },
	} {
		t.Run(want, func(t *testing.T) {
			t.Parallel()
			report := inChild(t, func() {
				testkit.Explore(t, testkit.Config{Bubble: true, Patience: 2 * time.Second}, func(t testing.TB, s *testkit.Sim) { stuck(t, s); s.RunUntilIdle() })
			})
			assert.Regexp(t, "(?s)("+want+`.*bubble_test.go:\d+\)|bubble_test.go:\d+\).*`+want+").*replay: EDDY_TAPE=v", report)
		})
	}
}

func TestTheTapeOfARunThatEndsTheProcessCanBeHad(t *testing.T) {
	test := func() {
		testkit.Explore(t, testkit.Config{Bubble: true}, func(_ testing.TB, s *testkit.Sim) {
			n := s.Choose(1000)
			s.Host("h").Do(func(context.Context) {
				if n%10 == 7 {
					go panic(fmt.Sprint("number ", n, "."))
				}
			})
		})
	}
	report := inChild(t, test)
	_, number, _ := strings.Cut(report, "panic: number")
	number, _, _ = strings.Cut(number, "\n")
	require.NotEmpty(t, number, report)
	assert.Contains(t, inChild(t, test, tapeIn(t, report)), "panic: number"+number)
}

func TestAPoolOfChannelsDoesNotOutliveItsBubbleEvenInParallelTests(t *testing.T) {
	pool := sync.Pool{New: func() any { return make(chan int, 1) }}
	for i := range 2 {
		t.Run(fmt.Sprint(i), func(t *testing.T) {
			t.Parallel()
			testkit.Explore(t, bubbled, func(t testing.TB, _ *testkit.Sim) {
				ch := pool.Get().(chan int)
				defer pool.Put(ch)
				ch <- i
				require.Equal(t, i, <-ch)
			})
		})
	}
}

func TestAPackagesLazyWorkerIsNamedBeforeItEndsTheProcess(t *testing.T) {
	worker := sync.OnceValue(func() chan int {
		jobs := make(chan int)
		go func() {
			for range jobs {
				continue
			}
		}()
		return jobs
	})
	report := inChild(t, func() { testkit.Explore(t, bubbled, func(testing.TB, *testkit.Sim) { worker() <- 1 }) })
	assert.Regexp(t, `has left goroutines blocked.*\n\tchan receive in .*bubble_test.go:\d+`, report)
}

func TestAMisuseOfTheModesIsNamed(t *testing.T) {
	for want, misuse := range map[string]func(testing.TB){
		"Host needs Config.Bubble":      func(t testing.TB) { testkit.New(t).Host("h") },
		"inside synctest.Test":          func(t testing.TB) { testkit.NewWith(t, testkit.Config{Bubble: true}) },
		"needs Explore":                 func(t testing.TB) { testkit.NewWith(t, testkit.Config{Races: true}) },
		"Exhaustive cannot walk":        exploring(testkit.Config{Bubble: true, Strategy: testkit.Exhaustive}, needle),
		"only the test's goroutine can": exploring(bubbled, func(_ testing.TB, s *testkit.Sim) { s.Host("h").Do(func(context.Context) { s.Step() }) }),
	} {
		assert.Contains(t, failing(t, misuse), want)
	}
}

func TestASlipLetsATimeoutOfPackageContextWin(t *testing.T) {
	testkit.Explore(t, testkit.Config{Bubble: true, Runs: 30, TimeSlip: time.Second}, func(t testing.TB, s *testkit.Sim) {
		ctx, cancel := context.WithTimeout(t.Context(), time.Second/10)
		defer cancel()
		_, err := testkit.Await(s, executor.Submit(s.Executor("e"), func() (int, error) { return 0, ctx.Err() }))
		s.Sometimes("the timeout wins", err != nil)
		s.Sometimes("the task wins", err == nil)
	})
}
