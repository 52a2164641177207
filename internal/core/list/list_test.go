package list_test

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/eddy/eddy/internal/core/list"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func TestListAgreesWithASlice(t *testing.T) {
	for seed := range uint64(100) {
		rng := rand.New(rand.NewPCG(seed, 0))
		nodes := make([]list.Node[int], 1+rng.IntN(8))
		var l list.List[int]
		var model []int
		for range 100 {
			v := rng.IntN(len(nodes))
			if i := slices.Index(model, v); i >= 0 {
				require.True(t, l.Remove(&nodes[v]))
				model = slices.Delete(model, i, i+1)
			} else {
				require.False(t, l.Remove(&nodes[v]))
				nodes[v].Value = v
				l.Push(&nodes[v])
				model = append(model, v)
			}
			require.True(t, slices.Equal(model, slices.Collect(l.All())), "seed %d", seed)
			if len(model) == 0 {
				require.Nil(t, l.Front())
			} else {
				require.Same(t, &nodes[model[0]], l.Front())
			}
		}
	}
}

func listOf(values ...int) *list.List[int] {
	l := new(list.List[int])
	for _, v := range values {
		l.Push(&list.Node[int]{Value: v})
	}
	return l
}

func TestBreakingOutLeavesTheRest(t *testing.T) {
	l := listOf(1, 2, 3)
	for range l.All() {
		break
	}
	for range l.Drain() {
		break
	}
	assert.Equal(t, []int{2, 3}, slices.Collect(l.Drain()))
	assert.Nil(t, l.Front())
}

func TestDrainSeesChangesMadeMeanwhile(t *testing.T) {
	l := listOf(1, 2, 3)
	var drained []int
	for v := range l.Drain() {
		if drained = append(drained, v); v == 1 {
			l.Remove(l.Front())
			l.Push(&list.Node[int]{Value: 4})
		}
	}
	assert.Equal(t, []int{1, 3, 4}, drained)
}
