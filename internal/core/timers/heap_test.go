package timers

import (
	"cmp"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func byDeadline(a, b *Timer) int {
	return cmp.Or(cmp.Compare(a.deadline, b.deadline), cmp.Compare(a.order, b.order))
}

// Guarantee T1.
func TestHeapAgreesWithASortedSlice(t *testing.T) {
	for seed := range uint64(100) {
		rng := rand.New(rand.NewPCG(seed, 0))
		var h heap
		var model []*Timer
		deadlines := 1 + rng.Int64N(100) // with few, most are ties
		for step := uint64(0); step < 500 || len(model) > 0; step++ {
			if step < 500 && (len(model) == 0 || rng.IntN(3) > 0) {
				timer := &Timer{deadline: time.Duration(rng.Int64N(deadlines)), order: step}
				i, _ := slices.BinarySearchFunc(model, timer, byDeadline)
				model = slices.Insert(model, i, timer)
				h.push(timer)
				continue
			}
			require.Len(t, h, len(model), "seed %d, step %d", seed, step)
			require.Same(t, model[0], h[0].timer, "seed %d, step %d", seed, step)
			i := rng.IntN(2) * rng.IntN(len(model)) // the first, or any
			require.Same(t, model[i], h[model[i].index].timer, "seed %d, step %d", seed, step)
			h.remove(model[i])
			model = slices.Delete(model, i, i+1)
		}
		require.Empty(t, h)
	}
}

// Guarantee T4.
func TestRemovingAndPushingMoveOnlyOnePathOfTheHeap(t *testing.T) {
	const size, depth = 4096, 7
	rng := rand.New(rand.NewPCG(1, 0))
	var h heap
	for order := range uint64(size) {
		h.push(&Timer{deadline: time.Duration(rng.Int64()), order: order})
	}
	moves := func(change func(*Timer), timer *Timer) (n int) {
		before := slices.Clone(h)
		change(timer)
		for i := range min(len(h), len(before)) {
			if h[i] != before[i] {
				n++
			}
		}
		return n
	}
	for range 100 {
		timer := h[rng.IntN(1<<rng.IntN(13))].timer // at any level
		require.LessOrEqual(t, moves(h.remove, timer), depth)
		require.Len(t, h, size-1)
		timer.deadline = time.Duration(rng.Int64() >> rng.IntN(20))
		require.LessOrEqual(t, moves(h.push, timer), depth)
	}
}

// Guarantee P6.
func TestTheHeapGivesBackWhatABurstTook(t *testing.T) {
	const burst = 20_000
	var h heap
	for i := range time.Duration(burst) {
		h.push(&Timer{deadline: burst - i})
	}
	for want := time.Duration(1); want <= burst; want++ {
		require.Equal(t, want, h[0].deadline)
		h.remove(h[0].timer)
	}
	assert.LessOrEqual(t, cap(h), 1024)
}

// Guarantee P6.
func TestTheFarListKeepsEveryTimerAndGivesBackItsPages(t *testing.T) {
	var l farList
	all := make([]*Timer, 10*pageSize+1)
	for i := range all {
		all[i] = &Timer{order: uint64(i)}
		l.push(all[i])
	}
	rand.New(rand.NewPCG(1, 0)).Shuffle(len(all), func(i, j int) { all[i], all[j] = all[j], all[i] })
	for i, timer := range all {
		if i%pageSize == 0 {
			require.Equal(t, slices.SortedFunc(slices.Values(all[i:]), byDeadline), slices.SortedFunc(slices.Values(l.appendTo(nil)), byDeadline))
		}
		l.remove(timer)
	}
	assert.Len(t, l.pages, 1)
}
