package testkit_test

import (
	"context"
	"runtime"
	"testing"
	"testing/cryptotest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/eddy/eddy/executor"
	"github.com/eddy/eddy/internal/checks/testcert"
	"github.com/eddy/eddy/loop"
	"github.com/eddy/eddy/promise"
	"github.com/eddy/eddy/scheduled"
	"github.com/eddy/eddy/testkit"
)

func TestVirtualTimeWaitsForAFunctionThatIsAtWork(t *testing.T) {
	s := testkit.New(t)
	e, start := s.Executor("a"), s.Now()
	slow := executor.Go(t.Context(), e, func(context.Context) (int, error) {
		time.Sleep(5 * time.Millisecond)
		return 7, nil
	})
	n, err := testkit.Await(s, scheduled.Timeout(e, slow, time.Nanosecond))
	assert.NoError(t, err)
	assert.Equal(t, 7, n)
	assert.Equal(t, start, s.Now())
}

func TestFunctionsFinishInEveryOrder(t *testing.T) {
	assert.ElementsMatch(t, []string{"ab", "ba"}, outcomes(t, testkit.Config{Runs: 20}, func(t testing.TB, s *testkit.Sim) (order string) {
		e := s.Executor("a")
		for _, name := range []string{"a", "b"} {
			f := executor.Go(t.Context(), e, func(context.Context) (string, error) { return name, nil })
			f.OnComplete(func(name string, _ error) { order += name })
		}
		s.RunUntilIdle()
		return order
	}))
}

func TestAFunctionMayWaitForTheSimulation(t *testing.T) {
	testkit.Explore(t, testkit.Config{Runs: 10}, func(t testing.TB, s *testkit.Sim) {
		e, start := s.Executor("a"), s.Now()
		nap := scheduled.Sleep(e, time.Hour)
		_, err := testkit.Await(s, executor.Go(t.Context(), e, nap.Await))
		require.NoError(t, err)
		require.Equal(t, time.Hour, s.Now().Sub(start))
	})
}

func TestAFunctionMayWaitForTheRealWorld(t *testing.T) {
	s := testkit.New(t)
	_, err := testkit.Await(s, executor.Go(t.Context(), s.Executor("a"), func(context.Context) (time.Time, error) {
		return <-time.After(20 * time.Millisecond), nil
	}))
	assert.NoError(t, err)
}

func waitForTheEnd(ctx context.Context) (int, error) {
	<-ctx.Done()
	return 0, ctx.Err()
}

// Guarantee S4.
func TestCleanupEndsAFunctionThatHeedsItsContext(t *testing.T) {
	var f *promise.Future[int]
	log, failed, _ := testkit.Record(t, func(t testing.TB) {
		s := testkit.New(t)
		f = executor.Go(context.Background(), s.Executor("a"), waitForTheEnd)
		s.RunUntilIdle()
	})
	assert.False(t, failed, log)
	assert.Contains(t, log, "function made at function_test.go")
	_, err := f.Result()
	assert.ErrorIs(t, err, executor.ErrShutdown)
}

func TestAFunctionThatNeverReturnsFailsTheTest(t *testing.T) {
	stuck := func(patience time.Duration, wait func()) string {
		return failingSim(t, testkit.Config{Patience: patience}, func(t testing.TB, s *testkit.Sim) {
			executor.Go(t.Context(), s.Executor("a"), func(context.Context) (int, error) { wait(); return 0, nil })
			s.RunUntilIdle()
		})
	}
	assert.Contains(t, stuck(time.Second, func() { <-t.Context().Done() }), "settles it:\n\tfunction made at function_test.go")
	assert.Contains(t, stuck(10*time.Millisecond, func() {
		for t.Context().Err() == nil {
			runtime.Gosched()
		}
	}), "neither returned nor waited on a channel")
}

func TestATimeoutContextEndsOnTheVirtualClock(t *testing.T) {
	for name, wait := range map[string]func(context.Context, *testkit.Sim) error{
		"function": func(ctx context.Context, s *testkit.Sim) error {
			_, err := testkit.Await(s, executor.Go(ctx, s.Executor("a"), waitForTheEnd))
			return err
		},
		"future": func(ctx context.Context, s *testkit.Sim) error {
			_, err := testkit.Await(s, promise.WithContext(ctx, scheduled.Sleep(s.Executor("a"), 2*time.Hour)))
			return err
		},
		"dial": func(ctx context.Context, s *testkit.Sim) error {
			client := s.Loop("client")
			s.Loop("server")
			s.Partition("client", "server")
			_, err := testkit.Await(s, client.Dial(ctx, "tcp", "server:80", echo(), loop.ConnConfig{ConnectTimeout: 2 * time.Hour}))
			return err
		},
	} {
		testkit.Explore(t, testkit.Config{Runs: 5}, func(t testing.TB, s *testkit.Sim) {
			ctx, cancel := s.WithTimeout(time.Hour)
			defer cancel()
			require.ErrorIs(t, wait(ctx, s), context.DeadlineExceeded, name)
			deadline, _ := ctx.Deadline()
			require.Equal(t, deadline, s.Now(), name)
		})
	}
}

func TestATimeoutContextMayEndSooner(t *testing.T) {
	s := testkit.New(t)
	ctx, cancel := s.WithTimeout(0)
	cancel()
	assert.Equal(t, context.DeadlineExceeded, ctx.Err())
	ctx, cancel = s.WithTimeout(time.Hour)
	early, cancelEarly := context.WithCancelCause(ctx)
	late, cancelLate := context.WithCancel(ctx)
	defer cancelLate()
	cancelEarly(assert.AnError)
	assert.NoError(t, late.Err())
	cancel()
	s.Advance(time.Hour)
	assert.Equal(t, context.Canceled, ctx.Err())
	assert.Equal(t, context.Canceled, late.Err())
	assert.Equal(t, assert.AnError, context.Cause(early))
}

func TestTLSCanBeExplored(t *testing.T) {
	server, client := testcert.Pair(t)
	reseed := func() { cryptotest.SetGlobalRandom(t, 1) } // the length of a signature is random
	testkit.Explore(t, testkit.Config{Runs: 10}, func(t testing.TB, s *testkit.Sim) {
		reseed()
		_, err := s.Loop("server").Listen("tcp", ":443", echo(), loop.ConnConfig{TLS: server})
		require.NoError(t, err)
		got := new(inbox)
		c, err := testkit.Await(s, s.Loop("client").Dial(t.Context(), "tcp", "server:443", got.handler(), loop.ConnConfig{TLS: client}))
		require.NoError(t, err)
		roundTrip(t, s, c, got)
	})
}
