// Hello is the README's example: a task and a timer that share state without a lock, and a graceful shutdown.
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
	visits := 0 // only e touches it, so it needs no lock
	visit := func() (int, error) { visits++; return visits, nil }
	show := func(n int, err error) { fmt.Println("visit", n, err) }

	executor.Submit(e, visit).OnComplete(show)
	executor.SubmitAfter(e, 50*time.Millisecond, visit).OnComplete(show)

	// Work on until nothing has run for 200 ms, but for no more than 5 s.
	if _, err := e.ShutdownGracefully(200*time.Millisecond, 5*time.Second).Await(context.Background()); err != nil {
		log.Fatal(err)
	}
}
