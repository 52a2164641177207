package executor

import (
	"cmp"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestALineGrantsByPriorityAndThenInOrderWhoeverLeaves(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 0))
	l := line[int]{}
	var want []*place[int]
	for i := range 5000 {
		switch n := rng.IntN(10); {
		case n < 6 || len(want) == 0:
			p := &place[int]{waiter: i, n: 1, priority: rng.IntN(5)}
			l.join(p)
			want = append(want, p)
			slices.SortStableFunc(want, func(a, b *place[int]) int { return cmp.Compare(b.priority, a.priority) })
		case n < 8:
			j := rng.IntN(len(want))
			require.True(t, l.leave(want[j]))
			want = slices.Delete(want, j, j+1)
		default:
			l.size++
			require.Same(t, want[0], l.next())
			require.Nil(t, l.next())
			want = want[1:]
		}
	}
}
