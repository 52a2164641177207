package group

import (
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
)

// Guarantee G3.
func TestRotationOfAPowerOfTwoKeepsItsOrderWhenTheCounterWraps(t *testing.T) {
	r := rotation{n: 4}
	r.count.Store(math.MaxUint32 - 1)
	assert.Equal(t, []int{2, 3, 0, 1}, []int{r.next(), r.next(), r.next(), r.next()})
}

// Guarantee G3.
func TestRotationOfAnyOtherSizeNeverLetsTheCounterGrow(t *testing.T) {
	for _, n := range []uint32{3, 6, 7} {
		r := rotation{n: n}
		for i := range 5 * n {
			assert.EqualValues(t, i%n, r.next())
			assert.Less(t, r.count.Load(), n)
		}
	}
}
