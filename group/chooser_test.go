package group_test

import (
	"fmt"
	"math"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/eddy/eddy/executor"
	"github.com/eddy/eddy/group"
)

// picks returns the indexes of the next n members that g chooses.
func picks(g *executors, n int) (indexes []int) {
	for range n {
		next := g.Next()
		for i, e := range g.All() {
			if e == next {
				indexes = append(indexes, i)
			}
		}
	}
	return indexes
}

// Guarantee G3.
func TestTheDefaultIsRoundRobinFromTheFirstMember(t *testing.T) {
	for n, want := range map[int][]int{1: {0, 0, 0}, 3: {0, 1, 2, 0, 1, 2, 0}, 4: {0, 1, 2, 3, 0, 1, 2, 3, 0}} {
		g := newExecutors(t, n, executor.Config{})
		assert.Equal(t, want, picks(g, len(want)))
		assert.Zero(t, testing.AllocsPerRun(100, func() { g.Next() }))
	}
}

// Guarantee G3.
func TestRoundRobinIsExactlyEvenUnderContention(t *testing.T) {
	for _, n := range []int{3, 4} {
		next, counts := group.RoundRobin(n, nil), make([]atomic.Int32, n)
		var wg sync.WaitGroup
		for range 4 {
			wg.Go(func() {
				for range 5000 * n {
					counts[next()].Add(1)
				}
			})
		}
		wg.Wait()
		for i := range counts {
			assert.EqualValues(t, 20_000, counts[i].Load())
		}
	}
}

func TestLeastLoadedCountsRunningAndWaitingTasksAndTakesEqualsInTurn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := newExecutors(t, 3, executor.Config{}, group.WithChooser(group.LeastLoaded))
		assert.Equal(t, []int{0, 1, 2}, picks(g, 3))
		busyFor(t, g.At(0), time.Second)
		busyFor(t, g.At(2), time.Second)
		assert.Equal(t, []int{1, 1, 1}, picks(g, 3))
		for _, i := range []int{0, 1, 1} {
			busyFor(t, g.At(i), time.Second)
		}
		assert.Equal(t, []int{2, 2, 2}, picks(g, 3))
		time.Sleep(time.Minute)
		assert.Equal(t, []int{0, 1, 2}, picks(g, 3))
	})
}

func TestLeastLoadedSharesEvenlyAmongTheMembersThatTie(t *testing.T) {
	for _, least := range []int{0, 2} {
		loads := []int{9, 9, 9, least, least, least}
		next, counts := group.LeastLoaded(len(loads), func(i int) int { return loads[i] }), make([]int, len(loads))
		for range 60 {
			counts[next()]++
		}
		assert.Equal(t, []int{0, 0, 0, 20, 20, 20}, counts)
	}
}

func TestAChoosersIndexIsTakenModuloTheSize(t *testing.T) {
	script := []int{2, 3, 7, -1, -3, math.MinInt}
	g := newExecutors(t, 3, executor.Config{}, group.WithChooser(func(n int, _ func(int) int) func() int {
		assert.Equal(t, 3, n)
		return func() (i int) {
			i, script = script[0], script[1:]
			return i
		}
	}))
	assert.Equal(t, []int{2, 0, 1, 2, 0, 1}, picks(g, 6))
}

func TestIndexIsTheSameInEveryRunAndSpreadsKeys(t *testing.T) {
	g := newExecutors(t, 8, executor.Config{})
	// The published FNV-1a hashes of "", "a" and "foobar", with their halves folded together.
	assert.Equal(t, (0xcbf29ce4^0x84222325)%8, g.Index(""))
	assert.Equal(t, (0xaf63dc4c^0x8601ec8c)%8, g.Index("a"))
	assert.Equal(t, (0x85944171^0xf73967e8)%8, g.Index("foobar"))

	counts := make([]int, g.Len())
	for i := range 8000 {
		counts[g.Index(fmt.Sprint("user:", i))]++
	}
	for _, count := range counts {
		assert.InDelta(t, 1000, count, 150)
	}
}
