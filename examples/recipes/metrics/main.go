// Metrics publishes an executor's counters, and state of its own, with package expvar.
package main

import (
	"context"
	"expvar"
	"fmt"
	"log"
	"time"

	"github.com/eddy/eddy/executor"
)

func main() {
	e, err := executor.New(executor.Config{Name: "orders", MeasureDelay: true})
	if err != nil {
		log.Fatal(err)
	}
	orders := 0 // Only e touches it.

	expvar.Publish("executor", expvar.Func(func() any { return e.Stats() })) // Any goroutine may call Stats.
	expvar.Publish("orders", expvar.Func(func() any {
		ctx, cancel := context.WithTimeout(context.Background(), 10*time.Second) // in case e is stuck
		defer cancel()
		n, err := executor.Submit(e, func() (int, error) { return orders, nil }).Await(ctx)
		if err != nil {
			return err.Error()
		}
		return n
	}))

	for range 3 {
		if err := e.Execute(func() { orders++ }); err != nil {
			log.Print(err)
		}
	}
	// http.DefaultServeMux serves both as JSON, at /debug/vars.
	fmt.Println("orders:", expvar.Get("orders"))
	fmt.Printf("executor: %.12s ...\n", expvar.Get("executor"))
	if err := e.Shutdown(context.Background()); err != nil {
		log.Fatal(err)
	}
}
