package testkit_test

import (
	"fmt"
	"runtime"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/eddy/eddy/testkit"
)

func TestExploreMakesTheRunsAskedForAndRepeatsAFew(t *testing.T) {
	runs := 0
	testkit.Explore(t, testkit.Config{Runs: 40}, func(testing.TB, *testkit.Sim) { runs++ })
	assert.Equal(t, 42, runs)
}

func TestAFailureIsShrunkToItsSmallestChoices(t *testing.T) {
	failure := testkit.Find(t, testkit.Config{}, func(t testing.TB, s *testkit.Sim) {
		var choices [30]int
		for i := range choices {
			choices[i] = s.Choose(100)
		}
		require.False(t, choices[3] >= 40 && choices[20] >= 7)
	})
	require.NotNil(t, failure)
	assert.Equal(t, "v1:z3,40,z16,7", failure.Tape)
}

func TestShrinkingDoesNotTradeOneFailureForAnother(t *testing.T) {
	failure := testkit.Find(t, testkit.Config{}, func(t testing.TB, s *testkit.Sim) {
		n := s.Choose(1000)
		require.NotZero(t, n, "the plain one")
		require.Less(t, n, 10, "the first found")
	})
	require.NotNil(t, failure)
	assert.Equal(t, "v1:10", failure.Tape)
	assert.Contains(t, failure.Log, "the first found")
}

func TestABodyThatIsNotDeterministicIsNamedAsSuch(t *testing.T) {
	for want, b := range map[string]func(t testing.TB, s *testkit.Sim, call int){
		"failed once and passed once": func(t testing.TB, _ *testkit.Sim, call int) { require.NotEqual(t, 7, call) },
		"other choices the second time": func(_ testing.TB, s *testkit.Sim, call int) {
			if call == 1 {
				s.Choose(1000)
				return
			}
			s.Choose(1)
		},
		"two runs that part at step 3": func(t testing.TB, s *testkit.Sim, call int) {
			interleave("ab")(t, s)
			interleave(fmt.Sprint(call))(t, s)
		},
	} {
		call := 0
		failure := testkit.Find(t, testkit.Config{}, func(t testing.TB, s *testkit.Sim) { call++; b(t, s, call) })
		require.NotNil(t, failure, want)
		assert.True(t, failure.Unrepeatable)
		assert.Regexp(t, "the body is not deterministic: the same tape .*"+want, failure.Log)
	}
}

func TestTheOrderOfAMapIsCaught(t *testing.T) {
	failure := testkit.Find(t, testkit.Config{Runs: 2000}, func(t testing.TB, s *testkit.Sim) {
		for name := range map[string]bool{"a": true, "b": true, "c": true, "d": true, "e": true, "f": true} {
			interleave(name)(t, s)
		}
	})
	require.NotNil(t, failure)
	assert.True(t, failure.Unrepeatable)
}

func TestEveryWayToFailARunFailsIt(t *testing.T) {
	for want, fail := range map[string]func(testing.TB){
		"a 1":          func(t testing.TB) { t.Error("a", 1) },
		"b 2":          func(t testing.TB) { t.Fatal("b", 2) },
		"c 3":          func(t testing.TB) { _, _ = fmt.Fprint(t.Output(), "c 3"); t.Fail() },
		"panic: d":     func(testing.TB) { panic("d") },
		"Goexit":       func(testing.TB) { runtime.Goexit() },
		"in a cleanup": func(t testing.TB) { t.Cleanup(func() { t.Fatal("in a cleanup") }) },
	} {
		failure := testkit.Find(t, testkit.Config{}, func(t testing.TB, _ *testkit.Sim) { fail(t) })
		require.NotNil(t, failure, want)
		assert.Equal(t, 1, failure.Run)
		assert.Contains(t, failure.Log, want)
	}
}

func TestARunHasItsOwnCleanupsAndContext(t *testing.T) {
	var order []string
	testkit.Explore(t, testkit.Config{Runs: 1}, func(t testing.TB, s *testkit.Sim) {
		order = nil
		require.NoError(t, t.Context().Err())
		e := s.Executor("a")
		require.NoError(t, e.OnShutdown(func() { order = append(order, "shutdown") }))
		t.Cleanup(func() { order = append(order, "first") })
		t.Cleanup(func() { order = append(order, t.Context().Err().Error()) })
	})
	assert.Equal(t, []string{"context canceled", "first", "shutdown"}, order)
}

func TestALogLineNamesTheCallerOfAHelper(t *testing.T) {
	var site string
	helper := func(t testing.TB) {
		t.Helper()
		t.Error("wrong")
	}
	failure := testkit.Find(t, testkit.Config{}, func(t testing.TB, _ *testkit.Sim) {
		site = nextLine()
		helper(t)
	})
	require.NotNil(t, failure)
	assert.Equal(t, site+": wrong\n", failure.Log)
}

func TestATestIsSkippedOnlyIfEveryRunIs(t *testing.T) {
	for ways, want := range map[int]bool{1: true, 2: false} {
		_, failed, skipped := testkit.Record(t, func(t testing.TB) {
			testkit.ExploreTB(t, testkit.Config{}, func(t testing.TB, s *testkit.Sim) {
				if s.Choose(ways) == 0 {
					t.Skip()
				}
			})
		})
		assert.False(t, failed)
		assert.Equal(t, want, skipped)
	}
}
