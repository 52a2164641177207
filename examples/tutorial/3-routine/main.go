// Step 3 of the tutorial: customers pay, in routines that wait for a bank.
package main

import (
	"context"
	"fmt"
	"log"
	"time"

	"github.com/eddy/eddy/executor"
	"github.com/eddy/eddy/promise"
)

func main() {
	e, err := executor.New(executor.Config{})
	if err != nil {
		log.Fatal(err)
	}
	o := &office{e: e, patience: time.Minute, seats: map[string]*reservation{}}

	buy := func(name, seat string) *promise.Future[string] {
		return executor.Async(context.Background(), e, func(ctx context.Context) (string, error) {
			if err := o.reserve(name, seat); err != nil {
				return "", err
			}
			return o.pay(ctx, slowBank, name, seat)
		})
	}
	for _, purchase := range []*promise.Future[string]{buy("ann", "a1"), buy("bob", "a1"), buy("cat", "a2")} {
		receipt, err := purchase.Await(context.Background())
		fmt.Printf("%q, %v\n", receipt, err)
	}
	if err := e.Shutdown(context.Background()); err != nil {
		log.Fatal(err)
	}
}
