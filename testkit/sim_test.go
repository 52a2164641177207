package testkit_test

import (
	"math"
	"runtime"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/eddy/eddy/executor"
	"github.com/eddy/eddy/loop"
	"github.com/eddy/eddy/promise"
	"github.com/eddy/eddy/testkit"
)

// Guarantee E8.
func TestInLoopIsTrueOnlyForTheExecutorBeingStepped(t *testing.T) {
	testkit.Explore(t, testkit.Config{Runs: 20}, func(t testing.TB, s *testkit.Sim) {
		a, b := s.Executor("a"), s.Loop("b")
		var inA, inB [2]bool
		require.NoError(t, a.Execute(func() { inA = [2]bool{a.InLoop(), b.InLoop()} }))
		require.NoError(t, b.Execute(func() { inB = [2]bool{a.InLoop(), b.InLoop()} }))
		for s.Step() {
			require.False(t, a.InLoop() || b.InLoop())
		}
		require.Equal(t, [2][2]bool{{true, false}, {false, true}}, [2][2]bool{inA, inB})
	})
}

// Guarantee E5.
func TestACallbackThatDoesNotReturnStopsTheTest(t *testing.T) {
	for want, fault := range map[string]func(testing.TB){
		"on a, .*boom":   func(testing.TB) { panic("boom") },
		"on a, .*exit":   func(testing.TB) { runtime.Goexit() },
		"one is not two": func(t testing.TB) { require.Equal(t, 1, 2, "one is not two") },
	} {
		for name, start := range map[string]func(*executor.Executor, func()){
			"task":     func(e *executor.Executor, fn func()) { _ = e.Execute(fn) },
			"timer":    func(e *executor.Executor, fn func()) { _, _ = e.Schedule(time.Second, fn) },
			"listener": func(e *executor.Executor, fn func()) { promise.Resolved(e, 0).OnComplete(func(int, error) { fn() }) },
		} {
			b := func(t testing.TB, s *testkit.Sim) {
				start(s.Executor("a"), func() { fault(t) })
				s.Advance(time.Second)
				t.Log("carried on")
			}
			failure := testkit.Find(t, testkit.Config{}, b)
			require.NotNil(t, failure, name)
			for _, log := range []string{failure.Log, failingSim(t, testkit.Config{}, b)} {
				assert.Regexp(t, want, log, name)
				assert.NotContains(t, log, "carried on", name)
			}
		}
	}
}

// Guarantee E5.
func TestWithItsOwnOnPanicAnExecutorCarriesOn(t *testing.T) {
	s, faults := testkit.New(t), 0
	e := s.ExecutorWith(executor.Config{OnPanic: func(error) { faults++ }})
	panicked := executor.Submit(e, func() (int, error) { panic("boom") })
	require.NoError(t, e.Execute(runtime.Goexit))
	inLoop, err := testkit.Await(s, executor.Submit(e, func() (bool, error) { return e.InLoop(), nil }))
	assert.NoError(t, err)
	assert.True(t, inLoop)
	assert.Equal(t, 2, faults)
	_, err = panicked.Result()
	assert.ErrorAs(t, err, new(*promise.PanicError))
}

func TestASkipInATaskSkipsTheTest(t *testing.T) {
	log, failed, skipped := testkit.Record(t, func(t testing.TB) {
		s := testkit.New(t)
		_ = s.Executor("a").Execute(func() { t.Skipf("not %s", "today") })
		s.RunUntilIdle()
		t.Error("carried on")
	})
	assert.False(t, failed, log)
	assert.True(t, skipped)
}

func TestAnExecutorLogsToTheTestWithTheVirtualTime(t *testing.T) {
	log, _, _ := testkit.Record(t, func(t testing.TB) {
		s := testkit.New(t)
		s.Advance(time.Minute)
		s.Executor("a").Logger().Info("hello")
	})
	assert.Contains(t, log, "time=1m0s level=INFO msg=hello executor=a")
}

func TestAGroupHasTheSameMembersOnEveryMachine(t *testing.T) {
	s := testkit.New(t)
	assert.Equal(t, 2, s.Loops("a", 0).Len())
	assert.Equal(t, "b-2", s.Loops("b", 3).At(2).Name())
}

func TestAMistakeInACallIsNamed(t *testing.T) {
	for want, call := range map[string]func(*testkit.Sim){
		"Advance's duration -1s is negative": func(s *testkit.Sim) { s.Advance(-time.Second) },
		"RunUntil is nil":                    func(s *testkit.Sim) { s.RunUntil("", nil) },
		"Await is nil":                       func(s *testkit.Sim) { _, _ = testkit.Await[int](s, nil) },
		"Choose(0)":                          func(s *testkit.Sim) { s.Choose(0) },
		`"a:80" is not a host name`:          func(s *testkit.Sim) { s.Loop("a:80") },
		"IORatio 101":                        func(s *testkit.Sim) { s.LoopWith("a", loop.Config{IORatio: 101}) },
		"MaxPending":                         func(s *testkit.Sim) { s.ExecutorWith(executor.Config{MaxPending: -1}) },
		"-1":                                 func(s *testkit.Sim) { s.Loops("a", -1) },
		"lookup b: no such host":             func(s *testkit.Sim) { s.Loop("a"); s.Partition("a", "b") },
		"more than a day":                    func(s *testkit.Sim) { s.SetLatency("a", "b", 25*time.Hour) },
		"Network.Loss 2":                     func(s *testkit.Sim) { s.SetNetwork(testkit.Network{Loss: 2}) },
		"a callback cannot step it":          func(s *testkit.Sim) { _ = s.Executor("a").Execute(func() { s.Step() }); s.Step() },
	} {
		assert.Contains(t, failingSim(t, testkit.Config{}, func(_ testing.TB, s *testkit.Sim) { call(s) }), want)
	}
	assert.Contains(t, failing(t, func(t testing.TB) {
		var s *testkit.Sim
		t.Cleanup(func() { s.Step() })
		s = testkit.New(t)
	}), "has ended")
}

func TestAMistakeInAConfigIsNamed(t *testing.T) {
	for want, cfg := range map[string]testkit.Config{
		"Config.Runs -1":      {Runs: -1},
		"Config.MaxSteps -1":  {MaxSteps: -1},
		"Config.TimeSlip -1n": {TimeSlip: -1},
		"Config.Patience -1n": {Patience: -1},
		"Config.Strategy 9":   {Strategy: 9},
		"Config.Tape: not a":  {Tape: "1,2"},
		"Network.Jitter -1n":  {Network: testkit.Network{Jitter: -1}},
		"Network.Buffer -1":   {Network: testkit.Network{Buffer: -1}},
		"Network.Reset NaN":   {Network: testkit.Network{Reset: math.NaN()}},
	} {
		assert.Contains(t, failing(t, func(t testing.TB) { testkit.NewWith(t, cfg) }), want)
		assert.Contains(t, failing(t, func(t testing.TB) { testkit.Find(t, cfg, func(testing.TB, *testkit.Sim) {}) }), want)
	}
	assert.Contains(t, failing(t, func(t testing.TB) { testkit.Find(t, testkit.Config{}, nil) }), "body is nil")
}
