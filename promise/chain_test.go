package promise_test

import (
	"runtime/debug"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/eddy/eddy/executor"
	"github.com/eddy/eddy/promise"
)

// long is enough stages that a frame for each would overflow smallStack several times over.
const long, smallStack = 5000, 64 << 10

// checkChain builds a chain, and passes a result down it or a cancellation up it, while any stack that outgrows
// smallStack is fatal.
func checkChain(t *testing.T, ex promise.Executor, build func(head *future) (tail *future)) {
	defer debug.SetMaxStack(debug.SetMaxStack(smallStack))

	head := promise.New[int](ex)
	tail := build(head.Future())
	head.Resolve(7)
	v, err := tail.Await(t.Context())
	require.NoError(t, err)
	assert.Equal(t, 7, v)

	head = promise.New[int](ex)
	assert.True(t, build(head.Future()).Cancel())
	_, err = head.Future().Result()
	assert.ErrorIs(t, err, promise.ErrCanceled)
}

// chainOf returns a function that adds n stages of one kind to a future.
func chainOf(n int, kind link) link {
	return func(f *future) *future {
		for range n {
			f = kind(f)
		}
		return f
	}
}

// Guarantees P2, P5.
func TestAMillionStagesCompleteAndCancelOnASmallStack(t *testing.T) {
	if testing.Short() {
		t.Skip("it takes half a minute under the race detector")
	}
	checkChain(t, start(t, executor.Config{}), chainOf(1_000_000, links["Map"]))
}

// Guarantees P2, P5.
func TestNoKindOfStageRecurses(t *testing.T) {
	for name, kind := range links {
		t.Run(name, func(t *testing.T) { checkChain(t, start(t, executor.Config{}), chainOf(long, kind)) })
	}
	t.Run("no executor", func(t *testing.T) { checkChain(t, nil, chainOf(long, links["Map"])) })
}

// Guarantees P2, P5.
func TestARecursionThroughThenUnwindsOnASmallStack(t *testing.T) {
	e := start(t, executor.Config{})
	checkChain(t, e, func(head *future) *future {
		bottom := make(chan struct{})
		var descend func(depth int) *future
		descend = func(depth int) *future {
			if depth == long {
				e.Dispatch(func() { close(bottom) }) // once head is being followed
				return head
			}
			return promise.Then(promise.Resolved(e, depth+1), descend)
		}
		tail := descend(0)
		<-bottom
		return tail
	})
}
