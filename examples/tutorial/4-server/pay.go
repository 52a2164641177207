package main

import (
	"context"
	"errors"
	"time"

	"github.com/eddy/eddy/executor"
	"github.com/eddy/eddy/scheduled"
)

// A bank charges a customer, and returns a receipt. It may block, as an HTTP client does.
type bank func(ctx context.Context, name string) (string, error)

// pay must be called in a routine on o.e.
func (o *office) pay(ctx context.Context, b bank, name, seat string) (string, error) {
	r := o.seats[seat]
	if r == nil || r.name != name || r.lapse.Future().IsDone() {
		return "", errors.New("you have no open reservation for that seat")
	}
	ctx, cancel := scheduled.WithTimeout(ctx, o.e, 5*time.Second)
	defer cancel()
	// The executor does other work meanwhile.
	receipt, err := executor.Block(ctx, func(ctx context.Context) (string, error) { return b(ctx, name) })
	if err != nil {
		return "", err
	}
	r.lapse.Cancel() // The seat is sold, so it stays taken.
	return receipt, nil
}
