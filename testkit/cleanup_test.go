package testkit_test

import (
	"runtime"
	"testing"
	"time"
	"weak"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/eddy/eddy/executor"
	"github.com/eddy/eddy/loop"
	"github.com/eddy/eddy/promise"
	"github.com/eddy/eddy/testkit"
)

func TestAPromiseThatNothingSettlesFailsTheTest(t *testing.T) {
	var site string
	log := failingSim(t, testkit.Config{}, func(_ testing.TB, s *testkit.Sim) {
		e := s.Executor("a")
		promise.New[int](e).Resolve(1)
		for range 3 {
			site = nextLine()
			promise.New[int](e)
		}
	})
	assert.Contains(t, log, "leaked, and not even a shutdown settles it:\n\tpromise made at "+site+" on a (3 of them)\n")
}

func TestWhatShutdownSettlesIsReportedButFailsOnlyAStrictTest(t *testing.T) {
	for _, strict := range []bool{false, true} {
		var timerAt, futureAt, listenAt, dialAt string
		log, failed, _ := testkit.Record(t, func(t testing.TB) {
			s := testkit.NewWith(t, testkit.Config{Strict: strict})
			server, client := s.Loop("server"), s.Loop("client")
			timerAt = nextLine()
			_, _ = server.ScheduleAtFixedRate(time.Hour, time.Hour, func() {})
			futureAt = nextLine()
			executor.SubmitAfter(client, time.Hour, func() (int, error) { return 0, nil })
			listenAt = nextLine()
			_, _ = server.Listen("tcp", ":80", echo(), loop.ConnConfig{})
			dialAt = nextLine()
			client.Dial(t.Context(), "tcp", "server:80", echo(), loop.ConnConfig{})
			s.RunUntilIdle()
		})
		assert.Equal(t, strict, failed, log)
		assert.Contains(t, log, "still open when the test ended")
		assert.Contains(t, log, "timer made at "+timerAt+" on server\n")
		assert.Contains(t, log, "promise made at "+futureAt+" on client\n")
		assert.Contains(t, log, "channel made at "+listenAt+" on server (2 of them)\n")
		assert.Contains(t, log, "channel made at "+dialAt+" on client\n")
	}
}

func TestAStrictTestThatTidiesUpPasses(t *testing.T) {
	testkit.Explore(t, testkit.Config{Strict: true, Runs: 50}, func(t testing.TB, s *testkit.Sim) {
		p := s.Serve(echo(), loop.ConnConfig{IdleTimeout: time.Hour})
		timer, err := p.Conn().Loop().Schedule(time.Hour, func() {})
		require.NoError(t, err)
		timer.Future()
		timer.Cancel()
		p.Close()
	})
}

// Guarantees E3, S4.
func TestCleanupRunsWhatWasAcceptedAndTerminatesEverything(t *testing.T) {
	var executors []*executor.Executor
	ran := false
	log, failed, _ := testkit.Record(t, func(t testing.TB) {
		s := testkit.New(t)
		executors = append(executors, s.Executor("lazy"), s.Executor("busy"), s.Executor("unused"))
		require.NoError(t, executors[0].Execute(func() { ran = true }))
		require.NoError(t, executors[0].OnShutdown(func() { executors = append(executors, s.Executor("late")) }))
		spin(executors[1])
		c, _ := connect(t, s, echo())
		executors = append(executors, c.Loop().Executor)
		s.Partition("client", "server")
		write(t, c, "stuck")
	})
	assert.False(t, failed, log)
	assert.True(t, ran)
	assert.Len(t, executors, 5)
	for _, e := range executors {
		assert.Equal(t, executor.Terminated, e.State(), e.Name())
	}
}

// Guarantee E5.
func TestAPanicDuringCleanupFailsTheTest(t *testing.T) {
	assert.Contains(t, failingSim(t, testkit.Config{}, func(_ testing.TB, s *testkit.Sim) {
		_ = s.Executor("a").OnShutdown(func() { panic("boom") })
	}), "boom")
}

func TestAnEndlessChainOfListenersDoesNotHangCleanup(t *testing.T) {
	assert.Contains(t, failingSim(t, testkit.Config{MaxSteps: 100}, func(_ testing.TB, s *testkit.Sim) {
		e := s.Executor("a")
		var again func()
		again = func() { e.Dispatch(again) }
		again()
	}), "at cleanup, gave up")
}

// Guarantee P6.
func TestALongRunLetsGoOfFinishedPromises(t *testing.T) {
	s := testkit.New(t)
	e := s.Executor("a")
	work := func() (*[1024]byte, error) { return new([1024]byte), nil }
	first, _ := testkit.Await(s, executor.Submit(e, work))
	remembered := weak.Make(first)
	for range 2000 {
		_, _ = testkit.Await(s, executor.Submit(e, work))
	}
	runtime.GC()
	assert.Nil(t, remembered.Value())
}
