package promise_test

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/eddy/eddy/executor"
	"github.com/eddy/eddy/promise"
)

// Guarantees R2, R7.
func TestAContextsErrorMatchesItsCause(t *testing.T) {
	type wait func(context.Context, *executor.Executor, *future) (int, error)
	forEach(t, map[string]wait{
		"Await": func(ctx context.Context, _ *executor.Executor, f *future) (int, error) { return f.Await(ctx) },
		"Await in a routine": func(ctx context.Context, e *executor.Executor, f *future) (int, error) {
			return executor.Async(context.Background(), e, func(context.Context) (int, error) { return f.Await(ctx) }).Await(context.Background())
		},
		"WithContext": func(ctx context.Context, _ *executor.Executor, f *future) (int, error) {
			return promise.WithContext(ctx, f).Await(context.Background())
		},
	}, func(t *testing.T, e *executor.Executor, wait wait) {
		why := errors.New("the cause")
		for _, after := range []time.Duration{0, time.Second} {
			ctx, cancel := context.WithTimeoutCause(t.Context(), after, why)
			_, err := wait(ctx, e, promise.New[int](e).Future())
			cancel()
			assert.ErrorIs(t, err, context.DeadlineExceeded)
			assert.ErrorIs(t, err, why)
		}
	})
}
