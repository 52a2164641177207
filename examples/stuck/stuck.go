// Package stuck has four mistakes, whose tests show how eddy reports each.
package stuck

import (
	"context"
	"crypto/sha256"

	"github.com/eddy/eddy/executor"
	"github.com/eddy/eddy/promise"
)

// A library is code that knows nothing of routines, and calls wait with a lock of its own held.
type library func(wait func() error) error

// refresh is suspended with the library's lock held, so the next one blocks the executor that would resume it.
func refresh(ctx context.Context, call library, reply *promise.Future[int]) error {
	return call(func() error {
		_, err := reply.Await(ctx)
		return err
	})
}

// checkOut has no timeout, and nothing ever completes payment.
func checkOut(ctx context.Context, payment *promise.Future[int]) error {
	_, err := payment.Await(ctx)
	return err
}

// upload has the device to itself for as long as the store takes.
func upload(ctx context.Context, store *executor.Semaphore) error {
	if err := store.Acquire(ctx, 1); err != nil {
		return err
	}
	store.Release(1)
	return nil
}

// stretch computes on the executor.
func stretch(secret [sha256.Size]byte, more func() bool) [sha256.Size]byte {
	for more() {
		secret = sha256.Sum256(secret[:])
	}
	return secret
}
