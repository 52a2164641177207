// Package graceful holds what an executor and a group share about shutting down.
package graceful

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/eddy/eddy/internal/core/goroutine"
	"github.com/eddy/eddy/internal/core/seam"
	"github.com/eddy/eddy/internal/core/setting"
	"github.com/eddy/eddy/promise"
)

// Check returns an error unless quiet and timeout are valid arguments for ShutdownGracefully.
func Check(quiet, timeout time.Duration) error {
	err := cmp.Or(setting.NotNegative("executor: quiet period", quiet), setting.NotNegative("executor: timeout", timeout))
	if err == nil && timeout < quiet {
		return fmt.Errorf("executor: timeout %v is shorter than the quiet period %v", timeout, quiet)
	}
	return err
}

// Shutdown implements Shutdown in terms of ShutdownGracefully. inside reports whether the caller is on one of the
// executors that are to be shut down, and unfinished is their [seam.Core.Unfinished].
func Shutdown[R any](
	ctx context.Context, inside func() bool, unfinished func() error,
	gracefully func(quiet, timeout time.Duration) *promise.Future[R],
) error {
	if ctx == nil {
		return errors.New("executor: ctx is nil")
	}
	_, err := goroutine.Park(nil)
	canWait := err == nil && !inside()
	timeout := seam.Never
	deadline, limited := ctx.Deadline()
	// Stop hooks run halfway to a timeout. A deadline that is past may be on a simulation's clock, so a caller
	// that can wait then only watches ctx.
	if left := time.Until(deadline); limited && (left > 0 || !canWait) {
		timeout = max(left, 0)
	}
	terminated := gracefully(0, timeout)
	err = promise.ErrWouldBlock
	if canWait || terminated.IsDone() {
		_, err = terminated.Await(ctx)
	}
	ended := ctx.Err()
	if ended == nil && timeout != seam.Never && !time.Now().Before(deadline) { // the timeout came just ahead of ctx's end
		ended = context.DeadlineExceeded
	}
	if ended == nil {
		return err
	}
	defer gracefully(0, 0)
	if !canWait || err == nil {
		return err
	}
	cut := unfinished()
	if terminated.IsDone() {
		_, cut = terminated.Result()
	}
	if cut == nil {
		return ended
	}
	return fmt.Errorf("%w: %w", ended, cut)
}
