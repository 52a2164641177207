// Package clean has nothing to find.
package clean

import (
	"context"
	"os"

	"github.com/eddy/eddy/executor"
	"github.com/eddy/eddy/promise"
)

// Load reads a file off the executor.
func Load(ctx context.Context, e *executor.Executor) *promise.Future[[]byte] {
	return executor.Go(ctx, e, func(context.Context) ([]byte, error) { return os.ReadFile("a") })
}
