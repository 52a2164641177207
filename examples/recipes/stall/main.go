// Stall finds the line at which a task holds up its executor.
package main

import (
	"context"
	"fmt"
	"log"
	"sync"
	"time"

	"github.com/eddy/eddy/executor"
)

var cache sync.Mutex

func lookUp() (string, error) {
	cache.Lock() // This blocks the executor for as long as another goroutine has the lock.
	defer cache.Unlock()
	return "found", nil
}

func main() {
	e, err := executor.New(executor.Config{Name: "api", StallThreshold: 100 * time.Millisecond})
	if err != nil {
		log.Fatal(err)
	}
	cache.Lock()
	time.AfterFunc(2*time.Second, cache.Unlock) // a slow refresh
	fmt.Println(executor.Submit(e, lookUp).Await(context.Background()))
	e.ShutdownNow()
}
