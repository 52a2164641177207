package group_test

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/eddy/eddy/executor"
	"github.com/eddy/eddy/group"
)

func groupOf(t *testing.T, members ...*executor.Executor) *executors {
	g, err := group.New(len(members), func(i int) (*executor.Executor, error) { return members[i], nil })
	require.NoError(t, err)
	return g
}

// Guarantee S6.
func TestAnExecutorThatIsInAGroupTwiceHasTwoSharesAndCountsOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		pair := newExecutors(t, 2, executor.Config{})
		g := groupOf(t, pair.At(0), pair.At(0), pair.At(1))
		for range 3 {
			_, err := g.Schedule(time.Hour, func() {})
			require.NoError(t, err)
		}
		assert.Equal(t, 2, pair.At(0).Stats().Timers)
		assert.Equal(t, 3, g.Stats().Timers)
		report, err := g.ShutdownGracefully(time.Second, time.Minute).Await(t.Context())
		require.NoError(t, err)
		assert.Equal(t, executor.Report{CanceledTimers: 3}, report)
	})
}

// Guarantee S6.
func TestAnExecutorInTwoGroupsStopsWithEitherAndTheOtherGoesOn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		first := newExecutors(t, 2, executor.Config{})
		shared := first.At(0)
		second := groupOf(t, shared)
		assert.Same(t, second, shared.Parent())
		_, err := shared.Schedule(time.Hour, func() {})
		require.NoError(t, err)

		require.NoError(t, second.Shutdown(t.Context()))
		assert.Equal(t, []int{1, 1}, picks(first, 2))
		require.NoError(t, first.Shutdown(t.Context()))
		for _, g := range []*executors{first, second} {
			report, _ := g.Terminated().Result()
			assert.Equal(t, executor.Report{CanceledTimers: 1}, report)
		}
	})
}
