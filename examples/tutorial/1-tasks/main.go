// Step 1 of the tutorial: many goroutines share the seats of a box office, through tasks.
package main

import (
	"context"
	"fmt"
	"log"
	"sync"

	"github.com/eddy/eddy/executor"
)

type office struct {
	seats   map[int]string // who has each seat
	refused int
}

func (o *office) reserve(name string, seat int) {
	if _, taken := o.seats[seat]; taken {
		o.refused++
		return
	}
	o.seats[seat] = name
}

func main() {
	e, err := executor.New(executor.Config{})
	if err != nil {
		log.Fatal(err)
	}
	o := &office{seats: map[int]string{}} // Only e's tasks touch it.

	var customers sync.WaitGroup
	for i := range 100 {
		customers.Go(func() {
			name := fmt.Sprint("customer ", i)
			if err := e.Execute(func() { o.reserve(name, i%3) }); err != nil {
				log.Print(err)
			}
		})
	}
	customers.Wait()

	summary := executor.Submit(e, func() (string, error) {
		return fmt.Sprintf("%d seats are reserved, and %d customers were refused", len(o.seats), o.refused), nil
	})
	text, err := summary.Await(context.Background())
	if err != nil {
		log.Print(err)
	}
	fmt.Println(text)
	if err := e.Shutdown(context.Background()); err != nil {
		log.Fatal(err)
	}
}
