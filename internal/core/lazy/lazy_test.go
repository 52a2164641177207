package lazy_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"runtime"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/eddy/eddy/internal/core/lazy"
)

type key int

// Two trees get the same random calls, and one has lazy contexts among its others.
func TestItCannotBeToldFromAContextOfPackageContext(t *testing.T) {
	type node struct {
		ctx    [2]context.Context
		cancel [2]context.CancelCauseFunc
	}
	for seed := range uint64(2000) {
		rng, before := rand.New(rand.NewPCG(seed, 0)), runtime.NumGoroutine()
		nodes := []node{{[2]context.Context{context.Background(), context.Background()}, [2]context.CancelCauseFunc{func(error) {}, func(error) {}}}}
		for step := range 30 {
			n := nodes[rng.IntN(len(nodes))]
			switch op := rng.IntN(8); op {
			case 0, 1, 2, 3:
				var child node
				for i, parent := range n.ctx {
					if op == 0 {
						parent = context.WithValue(parent, key(step%3), step)
					}
					if i == 1 && op < 3 {
						own := lazy.New(parent)
						child.ctx[i], child.cancel[i] = own, own.Cancel
					} else {
						child.ctx[i], child.cancel[i] = context.WithCancelCause(parent)
					}
				}
				nodes = append(nodes, child)
			case 4:
				cause := []error{nil, errors.New(fmt.Sprint(step))}[rng.IntN(2)]
				n.cancel[0](cause)
				n.cancel[1](cause)
			case 5:
				require.Equal(t, isDone(n.ctx[0]), isDone(n.ctx[1]), "seed %d", seed)
			case 6:
				require.Equal(t, n.ctx[0].Err(), n.ctx[1].Err(), "seed %d", seed)
				require.Equal(t, n.ctx[0].Value(key(1)), n.ctx[1].Value(key(1)), "seed %d", seed)
			default:
				require.Equal(t, context.Cause(n.ctx[0]), context.Cause(n.ctx[1]), "seed %d", seed)
			}
		}
		require.LessOrEqual(t, runtime.NumGoroutine(), before, "a child needed a goroutine")
	}
}

func isDone(ctx context.Context) bool {
	select {
	case <-ctx.Done():
		return true
	default:
		return false
	}
}
