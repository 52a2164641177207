package group

import (
	"context"
	"runtime"
	"runtime/debug"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/eddy/eddy/loop"
)

func perChannel(t *testing.T, limit int) *PerChannel {
	g, err := NewPerChannel(limit, loop.Config{})
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, g.Shutdown(context.Background())) })
	return g
}

func TestPerChannelsTogetherStayBelowTheLimitOnThreads(t *testing.T) {
	const limit = 5000
	defer debug.SetMaxThreads(debug.SetMaxThreads(limit))
	// All but four of the threads are made to seem taken: two for the groups' listeners, and two for channels.
	others := limit - limit/10 - runtime.GOMAXPROCS(0) - 16 - 4 - threads.taken
	threads.add(others)
	defer threads.add(-others)

	first, second := perChannel(t, 0), perChannel(t, 100)
	for _, g := range []*PerChannel{first, second} {
		_, err := g.take()
		require.NoError(t, err)
	}
	_, err := second.Dial(t.Context(), "local", "nobody", nil, loop.ConnConfig{}).Result()
	assert.ErrorIs(t, err, ErrTooManyChannels)
	assert.ErrorContains(t, err, "Go allows 5000 threads")
	assert.Equal(t, limit, debug.SetMaxThreads(limit), "reading the limit changed it")

	require.NoError(t, first.Shutdown(t.Context()))
	_, err = second.take()
	assert.NoError(t, err)
}

func TestALargePerChannelRefusesNothingWhileALoopIsFree(t *testing.T) {
	const limit = loopsPerTake + 2
	g := perChannel(t, limit)
	for range limit {
		_, err := g.take()
		require.NoError(t, err)
	}
	for _, freed := range g.leases {
		g.arrived(freed.loop)
		taken, err := g.take()
		require.NoError(t, err)
		assert.Same(t, freed, taken)
	}
	_, err := g.take()
	assert.ErrorIs(t, err, ErrTooManyChannels)
}
