package testkit_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/eddy/eddy/executor"
	"github.com/eddy/eddy/promise"
	"github.com/eddy/eddy/testkit"
)

// interleave gives each word an executor and each letter a task, and returns the letters in the order they ran.
func interleave(words ...string) func(testing.TB, *testkit.Sim) string {
	return func(t testing.TB, s *testkit.Sim) (order string) {
		for _, word := range words {
			e := s.Executor(word)
			for _, letter := range word {
				require.NoError(t, e.Execute(func() { order += string(letter) }))
			}
		}
		s.RunUntilIdle()
		return order
	}
}

// Guarantee E2.
func TestEachStrategyFindsTheLegalOrdersAndNoOther(t *testing.T) {
	legal := []string{"ab12", "a1b2", "a12b", "1ab2", "1a2b", "12ab"}
	for _, strategy := range []testkit.Strategy{testkit.Mixed, testkit.Uniform, testkit.Priority, testkit.Exhaustive} {
		assert.ElementsMatch(t, legal, outcomes(t, testkit.Config{Strategy: strategy, Runs: 500}, interleave("ab", "12")), strategy)
	}
	assert.Equal(t, []string{"a1b2"}, outcomes(t, testkit.Config{Strategy: testkit.InOrder}, interleave("ab", "12")))
}

func TestExhaustiveMakesOneRunForEachOrder(t *testing.T) {
	const orders = 90 // 6! / (2! 2! 2!)
	assert.Len(t, outcomes(t, testkit.Config{Strategy: testkit.Exhaustive, Runs: orders}, interleave("ab", "12", "xy")), orders)
	assert.Contains(t, failing(t, func(t testing.TB) {
		testkit.Find(t, testkit.Config{Strategy: testkit.Exhaustive, Runs: orders - 1}, func(t testing.TB, s *testkit.Sim) {
			interleave("ab", "12", "xy")(t, s)
		})
	}), "has made 89 runs (Config.Runs), all passing, and there are more")
}

func TestExhaustiveTriesEveryChoiceOfTheBody(t *testing.T) {
	assert.Len(t, outcomes(t, testkit.Config{Strategy: testkit.Exhaustive}, func(_ testing.TB, s *testkit.Sim) [2]int {
		first := s.Choose(4)
		return [2]int{first, s.Choose(first + 1)}
	}), 1+2+3+4)
}

func TestPriorityFindsOneExecutorFarAheadWhereUniformDoesNot(t *testing.T) {
	long := strings.Repeat("a", 40)
	b := func(t testing.TB, s *testkit.Sim) { require.NotEqual(t, long+"b", interleave(long, "b")(t, s)) }
	assert.Nil(t, testkit.Find(t, testkit.Config{Strategy: testkit.Uniform}, b))
	assert.NotNil(t, testkit.Find(t, testkit.Config{Strategy: testkit.Priority, Runs: 20}, b))
}

func TestPriorityDoesNotStarveWhatABusyExecutorWaitsFor(t *testing.T) {
	testkit.Explore(t, testkit.Config{Strategy: testkit.Priority, Runs: 4, MaxSteps: 1000}, func(t testing.TB, s *testkit.Sim) {
		busy := s.Executor("busy")
		spin(busy)
		require.NoError(t, s.Executor("other").Execute(func() { busy.ShutdownNow() }))
		s.RunUntilIdle()
	})
}

func TestASeedPicksTheRuns(t *testing.T) {
	runs := func(seed uint64) []string {
		return outcomes(t, testkit.Config{Seed: seed, Runs: 10}, interleave("abcd", "1234", "wxyz"))
	}
	first := runs(1)
	assert.Equal(t, first, runs(1))
	assert.NotEqual(t, first, runs(2))
	assert.Equal(t, first[0], interleave("abcd", "1234", "wxyz")(t, testkit.NewWith(t, testkit.Config{Seed: 1})))
}

// A program is random work that checks the order in which it is run.
type program struct {
	t       testing.TB
	s       *testkit.Sim
	left    int
	busy    bool
	sent    map[*executor.Executor]int
	ran     map[*executor.Executor]int
	lastDue map[*executor.Executor]time.Time
	all     []*executor.Executor
}

func (p *program) callback(e *executor.Executor) {
	require.True(p.t, e.InLoop())
	require.False(p.t, p.busy, "callbacks overlap")
	p.busy = true
	p.grow()
	p.grow()
	p.busy = false
}

func (p *program) grow() {
	if p.left--; p.left < 0 {
		return
	}
	e := p.all[p.s.Choose(len(p.all))]
	queued := func() func() {
		p.sent[e]++
		place := p.sent[e]
		return func() {
			p.ran[e]++
			require.Equal(p.t, place, p.ran[e])
			p.callback(e)
		}
	}
	switch p.s.Choose(3) {
	case 0:
		require.NoError(p.t, e.Execute(queued()))
	case 1:
		var heard []int
		result := promise.New[int](e)
		for i := range 3 {
			result.Future().OnComplete(func(int, error) {
				heard = append(heard, i)
				require.True(p.t, slices.IsSorted(heard))
				p.callback(e)
			})
		}
		result.Resolve(0)
		require.Empty(p.t, heard)
	default:
		delay := time.Duration(p.s.Choose(3))
		due := p.s.Now().Add(delay)
		_, err := e.Schedule(delay, func() {
			require.False(p.t, p.s.Now().Before(due) || due.Before(p.lastDue[e]), "early, or out of turn")
			p.lastDue[e] = due
			p.callback(e)
		})
		require.NoError(p.t, err)
	}
}

// Guarantees E1, E2, E3, P2, T1.
func TestNoRunOfARandomProgramBreaksAGuarantee(t *testing.T) {
	testkit.Explore(t, testkit.Config{Runs: 300, TimeSlip: time.Second}, func(t testing.TB, s *testkit.Sim) {
		p := &program{t: t, s: s, left: 40, all: []*executor.Executor{s.Executor("a"), s.Executor("b"), s.Loop("c").Executor}}
		p.sent, p.ran, p.lastDue = map[*executor.Executor]int{}, map[*executor.Executor]int{}, map[*executor.Executor]time.Time{}
		p.grow()
		s.Advance(time.Hour)
		require.Negative(t, p.left)
		require.Equal(t, p.sent, p.ran)
	})
}
