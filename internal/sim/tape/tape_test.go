package tape_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/eddy/eddy/internal/sim/tape"
)

func TestAReplayGivesWhatWasRecorded(t *testing.T) {
	play := func(tp *tape.Tape) (numbers []int, coins []bool) {
		for n := 1; n < 50; n++ {
			numbers, coins = append(numbers, tp.Uniform(n), tp.Rare(n, 0.5)), append(coins, tp.Chance(0.3))
		}
		return numbers, coins
	}
	random := tape.Random(rand.New(rand.NewPCG(1, 2)), nil)
	numbers, coins := play(random)
	numbersAgain, coinsAgain := play(tape.Replay(random.Script()))
	assert.Equal(t, numbers, numbersAgain)
	assert.Equal(t, coins, coinsAgain)
}

func TestAnyNumbersAreATape(t *testing.T) {
	tp := tape.Replay(v1(7, 1))
	assert.Zero(t, tp.Uniform(1))
	assert.True(t, tp.Chance(1))
	assert.False(t, tp.Chance(0))
	assert.Equal(t, []int{2, 1, 0}, []int{tp.Uniform(5), tp.Uniform(5), tp.Uniform(5)})
	assert.Equal(t, v1(2, 1), tp.Script())
}

func TestASealedTapeGivesZeros(t *testing.T) {
	tp := tape.Replay(v1(1, 1))
	tp.Uniform(2)
	tp.Seal()
	assert.Zero(t, tp.Uniform(2))
	assert.Equal(t, v1(1), tp.Script())
}

func TestChanceIsAsLikelyAsItSays(t *testing.T) {
	tp, hits := tape.Random(rand.New(rand.NewPCG(1, 2)), nil), 0
	for range 10_000 {
		if tp.Chance(0.1) {
			hits++
		}
	}
	assert.InDelta(t, 1000, hits, 100)
}

func TestNextWalksEveryTapeOnce(t *testing.T) {
	var walked [][2]int
	for script, more := tape.InOrder(nil), true; more; {
		tp := tape.Replay(script)
		first := tp.Uniform(3)
		walked = append(walked, [2]int{first, tp.Uniform(3 - first)})
		script, more = tp.Next()
	}
	assert.Equal(t, [][2]int{{0, 0}, {0, 1}, {0, 2}, {1, 0}, {1, 1}, {2, 0}}, walked)
}

func TestAnyBytesAreATape(t *testing.T) {
	for _, s := range []tape.Script{v1(0, 1, 127, 128, math.MaxInt32), {Lanes: [][]int{{1}, nil, {2}}, Switches: [][]int{nil, {0, 1}}}} {
		assert.Equal(t, tape.Format(s), tape.Format(tape.FromBytes(tape.Bytes(s))))
	}
	assert.Equal(t, "v1:3,255,255", tape.Format(tape.FromBytes([]byte{3, 255, 255})))
	assert.Equal(t, tape.InOrder([]int{3}), tape.FromBytes([]byte(tape.BytesPrefix+"\x03")))
}

func TestShrinkFindsTheSimplestTapeThatFails(t *testing.T) {
	fails := func(values []int) bool { // something large, and later a 5
		i := slices.IndexFunc(values, func(v int) bool { return v >= 60 })
		return i >= 0 && slices.Contains(values[i:], 5)
	}
	rng := rand.New(rand.NewPCG(1, 2))
	for range 50 {
		values := append(append(rng.Perm(100), 5), rng.Perm(100)...)
		original := slices.Clone(values)
		require.Equal(t, []int{60, 5}, shrink(values, math.MaxInt, fails))
		require.Equal(t, original, values)
	}
}

func TestShrinkStopsWhenToldToWithATapeThatFails(t *testing.T) {
	tries := 0
	fails := func(values []int) bool { return slices.Contains(values, 9) }
	got := shrink([]int{1, 2, 3, 4, 5, 6, 9, 8}, 3, func(v []int) bool { tries++; return fails(v) })
	assert.Equal(t, 3, tries)
	assert.True(t, fails(got))
}

func TestShrinkJoinsNeighbors(t *testing.T) {
	fails := func(values []int) bool {
		sum := 0
		for _, v := range values {
			sum += v
		}
		return sum == 6
	}
	assert.Equal(t, []int{6}, shrink([]int{1, 2, 3}, math.MaxInt, fails))
}

func v1(values ...int) tape.Script { return tape.Script{Lanes: [][]int{values}} }

func shrink(values []int, runs int, fails func([]int) bool) []int {
	return tape.Shrink(v1(values...), func(s tape.Script) bool {
		runs--
		return fails(s.Lanes[0])
	}, func() bool { return runs > 0 }).Lanes[0]
}

func TestAChoiceMoreInOneLaneLeavesTheOthersAsTheyWere(t *testing.T) {
	for extra := range 3 {
		tp := tape.Replay(tape.Script{Lanes: [][]int{{1, 2, 3}, {7}}})
		assert.Equal(t, 1, tp.On(1).Uniform(10), "there is one lane until the split")
		tp.Split()
		for range extra {
			tp.On(0).Uniform(10)
		}
		assert.Equal(t, 7, tp.On(1).Uniform(10))
	}
	flat := tape.Replay(tape.InOrder([]int{1, 2, 3}))
	flat.Split()
	assert.Equal(t, []int{1, 2, 3}, []int{flat.On(2).Uniform(10), flat.On(0).Uniform(10), flat.On(2).Uniform(10)})
	assert.Equal(t, "v2:2//1,3", tape.Format(flat.Script()))
}

// Guarantee D6.
func TestASwitchLeavesTheChoicesOfAnEarlierVersionAsTheyWere(t *testing.T) {
	for _, data := range []string{"\x01\x01", "v2:\x01\x01", "v2:1,1", "v3:1,1"} {
		tp := tape.Replay(tape.FromBytes([]byte(data)))
		assert.Equal(t, 1, tp.Uniform(2))
		assert.False(t, tp.Switch(0, 1))
		assert.Equal(t, 1, tp.Uniform(2), "%q", data)
	}
}

func TestWhatIsAppendedAsARunGoesOnGivesThatRun(t *testing.T) {
	var text []byte
	play := func(tp *tape.Tape) string {
		tp.Split()
		for i := range 50 {
			tp.On(i % 3).Uniform(10)
			tp.Switch(i%2, 0.5)
			text = tp.AppendNew(text)
		}
		return tape.Format(tp.Script())
	}
	first := play(tape.Random(rand.New(rand.NewPCG(1, 2)), rand.New(rand.NewPCG(3, 4))))
	for _, form := range []string{string(text), first} {
		script, err := tape.Parse(form)
		require.NoError(t, err)
		assert.Equal(t, first, play(tape.Replay(script)))
	}
}
