// Redis is a client that pipelines its requests and reconnects. Each argument is a command.
//
//	go run ./examples/redis [-addr 127.0.0.1:6379] 'set greeting hello' 'get greeting'
//
// Every request gets its reply or an error. A server that is down is dialed five times, and one that is silent for
// 10 s while requests are waiting is given up. The program exits 1 if any command failed.
package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"os"
	"strings"

	"github.com/eddy/eddy/loop"
	"github.com/eddy/eddy/promise"
)

func main() {
	addr := flag.String("addr", "127.0.0.1:6379", "the server's `host:port`")
	flag.Parse()
	l, err := loop.New(loop.Config{})
	if err != nil {
		log.Fatal(err)
	}
	k, status := &client{loop: l, addr: *addr}, 0
	var replies []*promise.Future[reply]
	for _, command := range flag.Args() {
		replies = append(replies, k.do(strings.Fields(command)...))
	}
	if err := l.Shutdown(context.Background()); err != nil { // waits for the replies
		status = 1
		log.Print(err)
	}
	for _, f := range replies {
		if r, err := f.Await(context.Background()); err != nil {
			status = 1
			fmt.Println("error:", err)
		} else {
			fmt.Println(r)
		}
	}
	os.Exit(status)
}
