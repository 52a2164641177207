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
// executors that are to be shut down.
func Shutdown[R any](ctx context.Context, inside func() bool, gracefully func(quiet, timeout time.Duration) *promise.Future[R]) error {
	if ctx == nil {
		return errors.New("executor: ctx is nil")
	}
	_, err := goroutine.Park(nil)
	canWait := err == nil && !inside()
	timeout := seam.Never
	deadline, limited := ctx.Deadline()
	// Actors are wound down halfway to a timeout. A deadline that is past may be on a simulation's clock, so a caller
	// that can wait then only watches ctx.
	if left := time.Until(deadline); limited && (left > 0 || !canWait) {
		timeout = max(left, 0)
	}
	err = promise.ErrWouldBlock
	if terminated := gracefully(0, timeout); canWait || terminated.IsDone() {
		_, err = terminated.Await(ctx)
	}
	if canWait && timeout != seam.Never && !time.Now().Before(deadline) { // the timeout came just ahead of ctx's end
		err = cmp.Or(ctx.Err(), context.DeadlineExceeded)
	}
	if ctx.Err() != nil {
		gracefully(0, 0)
	}
	return err
}
