package executor_test

import (
	"context"
	"runtime"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/eddy/eddy/executor"
	"github.com/eddy/eddy/promise"
)

// coroutines counts those that routines run on, in use or spare.
func coroutines() int {
	synctest.Wait()
	all := make([]byte, 4<<20)
	return strings.Count(string(all[:runtime.Stack(all, true)]), "executor.(*stack).main(")
}

// burst has n routines suspended at once, and lets them end.
func burst(t *testing.T, e *executor.Executor, n int) {
	gate := promise.New[int](e)
	for range n {
		executor.Async(bg, e, gate.Future().Await)
	}
	require.Equal(t, n, coroutines())
	gate.Resolve(0)
}

// Guarantee R5.
func TestSpareStacksAreBoundedAndLetGoWhenTheyAreNotNeeded(t *testing.T) {
	bubble(t, executor.Config{}, func(t *testing.T, e *executor.Executor) {
		burst(t, e, 300)
		assert.Equal(t, 256, coroutines())
		for range 6 {
			value(t, executor.Async(bg, e, func(context.Context) (int, error) { return 0, nil }))
			pass(time.Second / 2)
		}
		assert.Equal(t, 1, coroutines())
		pass(2 * time.Second)
		assert.Zero(t, coroutines())

		burst(t, e, 10)
		require.NoError(t, e.Shutdown(bg))
		assert.Zero(t, coroutines())
	})
}

// Guarantee R5.
func TestARoutineGetsNothingFromTheLastUserOfItsStack(t *testing.T) {
	bubble(t, executor.Config{OnPanic: ignorePanic}, func(t *testing.T, e *executor.Executor) {
		ctx, cancel := context.WithCancel(bg)
		first := spawn(e, func(context.Context) error {
			_ = sleep(ctx, e, time.Millisecond)
			panic(errBoom)
		})
		require.ErrorIs(t, failure(first), errBoom)

		second := spawn(e, func(ctx context.Context) error { return sleep(ctx, e, time.Millisecond) })
		assert.Equal(t, 1, coroutines())
		cancel()
		assert.NoError(t, failure(second))
	})
}
