package main

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"
	"golang.org/x/time/rate"

	"github.com/eddy/eddy/executor"
	"github.com/eddy/eddy/scheduled"
	"github.com/eddy/eddy/testkit"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func Example() {
	main()
	// Output:
	// call 0
	// call 1
	// call 2
	// call 3
}

func TestCallsArePacedAndOneThatGivesUpReturnsItsToken(t *testing.T) {
	s := testkit.New(t)
	e, limiter, start := s.Executor("client"), rate.NewLimiter(rate.Every(time.Minute), 2), s.Now()
	var minutes []float64
	record := func(int) { minutes = append(minutes, s.Now().Sub(start).Minutes()) }
	_, err := testkit.Await(s, executor.Async(t.Context(), e, func(ctx context.Context) (struct{}, error) {
		assert.NoError(t, call(ctx, e, limiter, 4, record))
		hurried, cancel := scheduled.WithTimeout(ctx, e, time.Second)
		defer cancel()
		assert.ErrorIs(t, call(hurried, e, limiter, 1, record), context.DeadlineExceeded)
		assert.ErrorContains(t, wait(ctx, e, rate.NewLimiter(1, 0)), "burst")
		return struct{}{}, call(ctx, e, limiter, 1, record)
	}))
	require.NoError(t, err)
	assert.InDeltaSlice(t, []float64{0, 0, 1, 2, 3}, minutes, 1e-6)
}
