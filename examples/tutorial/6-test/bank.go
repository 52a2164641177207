package main

import (
	"context"
	"log"
	"time"
)

// slowBank stands in for a real one.
func slowBank(_ context.Context, name string) (string, error) {
	log.Print("charging ", name)
	time.Sleep(time.Second)
	return "receipt for " + name, nil
}
