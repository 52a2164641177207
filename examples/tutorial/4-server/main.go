// Step 4 of the tutorial: the box office is a TCP server.
package main

import (
	"flag"
	"log"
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
	log.Print("listening on ", ln.Addr())
	<-l.Terminated().Done()
}
