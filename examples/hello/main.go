// Hello is the README's example: routines that share state without a lock, and a shutdown that waits for them.
package main

import (
	"context"
	"fmt"
	"log"
	"time"

	"github.com/eddy/eddy/executor"
	"github.com/eddy/eddy/scheduled"
)

func main() {
	e, err := executor.New(executor.Config{})
	if err != nil {
		log.Fatal(err)
	}
	stock := 2 // The routines share it, with no lock.
	for _, name := range []string{"ann", "bob", "cat"} {
		executor.Spawn(context.Background(), e, func(ctx context.Context) error {
			if stock == 0 {
				fmt.Println(name, "is too late")
				return nil
			}
			stock--
			_, err := scheduled.Sleep(e, time.Second).Await(ctx) // A slow payment. The others run meanwhile.
			fmt.Println(name, "has paid:", err == nil)
			return err
		})
	}
	if err := e.Shutdown(context.Background()); err != nil { // It waits for all three.
		log.Fatal(err)
	}
}
