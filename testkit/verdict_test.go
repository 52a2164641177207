package testkit_test

import (
	"context"
	"errors"
	"io"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/eddy/eddy/executor"
	"github.com/eddy/eddy/promise"
	"github.com/eddy/eddy/scheduled"
	"github.com/eddy/eddy/testkit"
)

func endless(e *executor.Executor) *promise.Future[struct{}] {
	return routine(e, func(ctx context.Context) (err error) {
		for err == nil {
			_, err = scheduled.Sleep(e, time.Second).Await(ctx)
		}
		return err
	})
}

func circle(e *executor.Executor) {
	var first, second *promise.Future[struct{}]
	first = routine(e, func(ctx context.Context) error { return errOf(second.Await(ctx)) })
	second = routine(e, func(ctx context.Context) error { return errOf(first.Await(ctx)) })
}

// saveTo gives the host "app" a stop hook that has to reach "db".
func saveTo(t testing.TB, s *testkit.Sim) {
	l := s.Loop("app")
	listen(t, s, "db", echo())
	_, err := l.OnStop(func(ctx context.Context) error {
		ctx, cancel := scheduled.WithTimeout(ctx, l, time.Second)
		defer cancel()
		nc, err := l.DialContext(ctx, "tcp", "db:80")
		if err != nil {
			return err
		}
		return nc.Close()
	})
	require.NoError(t, err)
}

// Guarantee D4.
func TestWhatCanNeverEndFailsTheRun(t *testing.T) {
	for name, c := range map[string]struct {
		body body
		want string
	}{
		"a circle":                           {func(_ testing.TB, s *testkit.Sim) { circle(s.Executor("e")) }, "routine waiting at verdict_test.go"},
		"a circle beside an endless routine": {func(_ testing.TB, s *testkit.Sim) { circle(s.Executor("e")); endless(s.Executor("f")) }, "can never wake"},
		"two locks": {func(_ testing.TB, s *testkit.Sim) {
			var locks [2]executor.Mutex
			e := s.Executor("e")
			for i := range locks {
				routine(e, func(ctx context.Context) error {
					return errors.Join(locks[i].Lock(ctx), executor.Yield(ctx), locks[1-i].Lock(ctx))
				})
			}
		}, "(2 of them)"},
		"a hold beside an endless routine": {func(_ testing.TB, s *testkit.Sim) {
			e := s.Executor("e")
			_, _ = e.Hold()
			endless(e)
		}, "hold made at verdict_test.go"},
		"a stop hook that fails": {func(_ testing.TB, s *testkit.Sim) {
			_, _ = s.Executor("e").OnStop(func(context.Context) error { return io.ErrShortWrite })
		}, "the shutdown of e lost state"},
	} {
		found := testkit.Find(t, testkit.Config{Runs: 1}, c.body)
		require.NotNil(t, found, name)
		assert.Contains(t, found.Log, c.want, name)
	}
}

// Guarantee D4.
func TestWhatTheTestHasOnlyCutShortPasses(t *testing.T) {
	for name, b := range map[string]body{
		"an endless routine, and one that awaits it": func(_ testing.TB, s *testkit.Sim) {
			e := s.Executor("e")
			routine(e, func(ctx context.Context) error { return errOf(endless(e).Await(ctx)) })
		},
		"a long sleep": func(_ testing.TB, s *testkit.Sim) {
			e := s.Executor("e")
			executor.HoldFor(e, routine(e, func(ctx context.Context) error { return errOf(scheduled.Sleep(e, time.Hour).Await(ctx)) }))
		},
		"a long timeout": func(_ testing.TB, s *testkit.Sim) {
			e := s.Executor("e")
			routine(e, func(ctx context.Context) error {
				ctx, cancel := scheduled.WithTimeout(ctx, e, time.Hour)
				defer cancel()
				return executor.WaitDone(ctx)
			})
		},
		"a save to a server":        saveTo,
		"a save across a partition": func(t testing.TB, s *testkit.Sim) { saveTo(t, s); s.Partition("app", "db") },
	} {
		assert.Nil(t, testkit.Find(t, testkit.Config{Runs: 3}, b), name)
	}
}

func TestASearchFailsIfItNeverReachesItsCase(t *testing.T) {
	reach := func(_ testing.TB, s *testkit.Sim) {
		n := s.Choose(10)
		s.Sometimes("a seven", n == 7)
		s.Sometimes("a ten", n == 10)
	}
	log := failing(t, exploring(testkit.Config{}, reach))
	assert.Contains(t, log, `Sometimes("a ten") was true in none of the 200 runs`)
	assert.NotContains(t, log, "seven")
	assert.NotNil(t, testkit.Find(t, testkit.Config{Strategy: testkit.Exhaustive}, reach))
	testkit.Explore(t, testkit.Config{Tape: "v1:"}, reach)
}
