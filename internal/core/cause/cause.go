// Package cause makes the error for a context that has ended.
package cause

import (
	"context"
	"errors"
	"fmt"
)

// Of returns nil if ctx has not ended. Otherwise its result matches both ctx.Err and [context.Cause], and is ctx.Err itself
// if the cause says no more.
func Of(ctx context.Context) error {
	err := ctx.Err()
	if err == nil {
		return nil
	}
	switch why := context.Cause(ctx); {
	case why == nil:
		return err
	case errors.Is(why, err):
		return why
	default:
		return fmt.Errorf("%w: %w", err, why)
	}
}
