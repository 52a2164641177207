// Proxy forwards TCP connections to another address.
//
//	go run ./examples/proxy [-listen 127.0.0.1:7008] -to host:port
//
// Each direction goes at the pace of its reader, so a connection costs a few hundred KiB at most. A half-close is
// passed on as a half-close, and a failure on either side as a reset on the other.
//
// SIGINT or SIGTERM stops accepting, and gives the open connections 5 s to finish. If any is left, the program resets it
// and exits 1.
package main

import (
	"flag"
	"fmt"
	"log"
	"net"

	"github.com/eddy/eddy/examples/internal/serve"
	"github.com/eddy/eddy/group"
	"github.com/eddy/eddy/loop"
)

func main() {
	addr := flag.String("listen", "127.0.0.1:7008", "`host:port` to listen on")
	to := flag.String("to", "", "`host:port` to forward to")
	flag.Parse()
	if err := run(*addr, *to); err != nil {
		log.Fatal(err)
	}
}

func run(addr, to string) error {
	if _, _, err := net.SplitHostPort(to); err != nil {
		return fmt.Errorf("-to needs a host:port: %w", err)
	}
	loops, err := group.NewLoops(0, loop.Config{})
	if err != nil {
		return err
	}
	defer loops.ShutdownNow() // in case of an early return
	ln, err := listen(loops, addr, to)
	if err != nil {
		return err
	}
	return serve.UntilSignal(ln.Addr(), loops)
}
