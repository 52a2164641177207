// Http is a guest book over HTTP/1.1, with the standard library's parser in a routine for each connection.
//
//	go run ./examples/http [-addr 127.0.0.1:7010]
//	curl -d hello http://127.0.0.1:7010/
//	curl http://127.0.0.1:7010/
//
// POST / signs the book, and GET / returns its last 100 entries. One loop serves everyone, so the book has no mutex.
//
// A request may have 16 KiB of headers, or up to 4 KiB more if it is pipelined, and 64 KiB of body. A client has 30 s
// to begin its next request, 30 s to send it, and 30 s to take the response.
//
// SIGINT or SIGTERM stops accepting, and gives the requests that have begun 5 s to finish. If one is cut short, the
// program exits 1.
package main

import (
	"flag"
	"log"

	"github.com/eddy/eddy/examples/internal/serve"
	"github.com/eddy/eddy/loop"
)

func main() {
	addr := flag.String("addr", "127.0.0.1:7010", "`host:port` to listen on")
	flag.Parse()
	if err := run(*addr); err != nil {
		log.Fatal(err)
	}
}

func run(addr string) error {
	l, err := loop.New(loop.Config{})
	if err != nil {
		return err
	}
	defer l.ShutdownNow() // in case of an early return
	ln, err := listen(l, addr, new(book).handle)
	if err != nil {
		return err
	}
	return serve.UntilSignal(ln.Addr(), l)
}
