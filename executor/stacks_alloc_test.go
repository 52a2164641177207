//go:build (amd64 || arm64) && !purego

package executor_test

import (
	"context"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/eddy/eddy/executor"
)

func TestARoutineThatStartsAnotherAllocatesNoStackAndNoContext(t *testing.T) {
	e := newExecutor(t, executor.Config{})
	child := func(context.Context) (int, error) { return 1, nil }
	allocations := value(t, executor.Async(bg, e, func(ctx context.Context) (float64, error) {
		return testing.AllocsPerRun(200, func() { _, _ = executor.Async(ctx, e, child).Await(ctx) }), nil
	}))
	assert.LessOrEqual(t, allocations, 2.0)
}
