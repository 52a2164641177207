// Step 2 of the tutorial: a reservation lapses after a while.
package main

import (
	"context"
	"fmt"
	"log"
	"time"

	"github.com/eddy/eddy/executor"
)

func main() {
	e, err := executor.New(executor.Config{})
	if err != nil {
		log.Fatal(err)
	}
	o := &office{e: e, patience: 100 * time.Millisecond, seats: map[string]*reservation{}}

	_, err = executor.Submit(e, func() (struct{}, error) {
		fmt.Println("ann:", o.reserve("ann", "a1"))
		return struct{}{}, o.reserve("bob", "a1")
	}).Await(context.Background())
	fmt.Println("bob:", err)

	_, err = executor.SubmitAfter(e, 200*time.Millisecond, func() (struct{}, error) {
		return struct{}{}, o.reserve("bob", "a1")
	}).Await(context.Background())
	fmt.Println("bob, later:", err)
	if err := e.Shutdown(context.Background()); err != nil {
		log.Fatal(err)
	}
}
