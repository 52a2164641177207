// The last steps of the tutorial: the box office finishes its sales before it exits.
package main

import (
	"context"
	"flag"
	"log"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/eddy/eddy/loop"
)

func main() {
	addr := flag.String("addr", "127.0.0.1:7000", "the address to listen on")
	flag.Parse()
	l, err := loop.New(loop.Config{})
	if err != nil {
		log.Fatal(err)
	}
	o := &office{e: l.Executor, patience: time.Minute, seats: map[string]*reservation{}}
	ln, err := l.Listen("tcp", *addr, o.handler(slowBank), loop.ConnConfig{})
	if err != nil {
		log.Fatal(err)
	}
	signaled, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	log.Print("listening on ", ln.Addr())
	<-signaled.Done()
	stop() // A second signal ends the program at once.

	log.Print("shutting down")
	if _, err := l.ShutdownGracefully(0, 10*time.Second).Await(context.Background()); err != nil {
		log.Fatal(err)
	}
	log.Print("nothing was cut short")
}
