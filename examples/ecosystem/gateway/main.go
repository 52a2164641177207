// Gateway is a WebSocket server on github.com/gobwas/ws, which passes every message on to all its clients.
//
//	go run ./gateway [-addr 127.0.0.1:8082] [-max-clients 10000] [-ping 30s]
//
// A silent client is pinged, and dropped if it stays silent for as long again. So is one that sends a message of more
// than 1 MiB, or falls 16 MiB behind. Clients beyond the limit wait for a place. SIGINT or SIGTERM sends every client a
// close frame, and waits up to 10 s for theirs.
package main

import (
	"context"
	"errors"
	"flag"
	"log"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/eddy/eddy/group"
	"github.com/eddy/eddy/loop"
)

func main() {
	addr := flag.String("addr", "127.0.0.1:8082", "`host:port` to listen on")
	maxClients := flag.Int("max-clients", 10_000, "how many clients are served at once")
	ping := flag.Duration("ping", 30*time.Second, "how long a client may be silent before it is pinged")
	flag.Parse()
	loops, err := group.NewLoops(0, loop.Config{MaxBuffered: 256 << 20})
	if err != nil {
		log.Fatal(err)
	}
	ln, err := listen(loops, *addr, *maxClients, *ping)
	if err != nil {
		log.Fatal(err)
	}
	log.Print("listening on ", ln.Addr())

	interrupted, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	<-interrupted.Done()
	stop()
	_, err = ln.Drain(10 * time.Second).Await(context.Background())
	if err := errors.Join(err, loops.Shutdown(context.Background())); err != nil {
		log.Fatal(err)
	}
}
