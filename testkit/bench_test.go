package testkit_test

import (
	"context"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/eddy/eddy/executor"
	"github.com/eddy/eddy/scheduled"
	"github.com/eddy/eddy/testkit"
)

// rally passes one task back and forth between two executors, n times.
func rally(s *testkit.Sim, n int) {
	a, b := s.Executor("a"), s.Executor("b")
	var hit func()
	hit = func() {
		if n--; n > 0 {
			a, b = b, a
			_ = a.Execute(hit)
		}
	}
	_ = a.Execute(hit)
	s.RunUntil("the end of the rally", func() bool { return n == 0 })
}

// A step is one task. Explore's runs keep no trace until one fails; New's notes the line behind each task.
func BenchmarkSteps(b *testing.B) {
	report := func(b *testing.B) { b.ReportMetric(float64(b.N)/b.Elapsed().Seconds(), "steps/s") }
	b.Run("explore", func(b *testing.B) {
		n := b.N/2 + 1 // the first run is made twice
		require.Nil(b, testkit.Find(b, testkit.Config{Runs: 1, MaxSteps: 2 * n}, func(_ testing.TB, s *testkit.Sim) { rally(s, n) }))
		report(b)
	})
	b.Run("traced", func(b *testing.B) {
		rally(testkit.NewWith(b, testkit.Config{MaxSteps: 2 * b.N}), b.N)
		report(b)
	})
}

// A run makes two loops, listens, dials, has three requests answered, closes and shuts down.
func BenchmarkThousandRunsOfAClientAndServer(b *testing.B) {
	for b.Loop() {
		require.Nil(b, testkit.Find(b, testkit.Config{Runs: 1000}, func(t testing.TB, s *testkit.Sim) {
			c, got := connect(t, s, echo())
			want := ""
			for _, request := range []string{"one\n", "two\n", "three\n"} {
				write(t, c, request)
				want += request
				s.RunUntil("the reply", func() bool { return got.data == want })
			}
			require.NoError(t, c.Close())
			s.RunUntil("the close", func() bool { return got.closed })
		}))
	}
}

// Each kind of thing should cost the same at ten times the number.
func BenchmarkMany(b *testing.B) {
	for name, one := range map[string]func(s *testkit.Sim, e *executor.Executor, i int, ch chan int){
		"timeouts": func(_ *testkit.Sim, e *executor.Executor, i int, _ chan int) {
			routine(e, func(ctx context.Context) error {
				ctx, cancel := scheduled.WithTimeout(ctx, e, time.Minute)
				defer cancel()
				return errOf(scheduled.Sleep(e, time.Duration(i)).Await(ctx))
			})
		},
		"receives": func(_ *testkit.Sim, e *executor.Executor, _ int, ch chan int) {
			routine(e, func(ctx context.Context) error {
				_, _, err := executor.Receive(ctx, ch)
				return err
			})
		},
		"hosts": func(s *testkit.Sim, _ *executor.Executor, i int, _ chan int) {
			listen(b, s, fmt.Sprint("host", i), echo())
		},
	} {
		for _, n := range []int{200, 2000} {
			b.Run(fmt.Sprint(name, "=", n), func(b *testing.B) {
				for b.Loop() {
					require.Nil(b, testkit.Find(b, testkit.Config{Runs: 1}, func(_ testing.TB, s *testkit.Sim) {
						e, ch := s.Executor("e"), make(chan int)
						for i := range n {
							one(s, e, i, ch)
						}
						s.Advance(time.Second)
						close(ch)
						s.RunUntilIdle()
					}))
				}
				b.ReportMetric(float64(b.Elapsed().Microseconds())/float64(2*b.N*n), "µs/each") // the first run is made twice
			})
		}
	}
}
