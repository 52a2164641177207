package executor_test

import (
	"context"
	"runtime"
	"testing"
	"weak"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/eddy/eddy/executor"
	"github.com/eddy/eddy/group"
	"github.com/eddy/eddy/promise"
)

// A disguised is a service that says nothing of what is inside.
type disguised struct{ executor.Service }

// Guarantee E10.
func TestALocalHasAValueForEachExecutorUntilThatTerminates(t *testing.T) {
	g, err := group.NewExecutors(3, executor.Config{})
	require.NoError(t, err)
	type tally struct {
		of    *executor.Executor
		count int
	}
	local := executor.NewLocal(func(e *executor.Executor) *tally {
		assert.ErrorIs(t, executor.Yield(bg), promise.ErrWouldBlock)
		return &tally{of: e}
	})
	var counted []*done
	for range 30 {
		counted = append(counted, executor.Spawn(bg, g, func(ctx context.Context) error {
			local.Get().count++
			assert.Same(t, executor.Current(), local.Get().of)
			return executor.Yield(ctx)
		}))
	}
	value(t, promise.All(nil, counted...))
	count := func() (int, error) { return local.Get().count, nil }
	assert.Equal(t, []int{10, 10, 10}, value(t, executor.Each(g, count)))
	assert.Equal(t, []int{10, 10, 10}, value(t, executor.Each(disguised{g}, count)))
	assert.Equal(t, []int{10}, value(t, executor.Each(disguised{g.At(1)}, count)))

	assert.Nil(t, executor.Current())
	assert.Panics(t, func() { local.Get() })
	gone := on(t, g.At(0), func() weak.Pointer[tally] { return weak.Make(local.Get()) })
	require.NoError(t, g.Shutdown(bg))
	runtime.GC()
	assert.Nil(t, gone.Value())
	runtime.KeepAlive(local)
}
