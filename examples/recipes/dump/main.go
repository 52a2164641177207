// Dump serves what the executors are doing beside Go's own profiles.
package main

import (
	"context"
	"log"
	"net"
	"net/http"
	_ "net/http/pprof" //nolint:gosec // it is served on loopback only
	"time"

	"github.com/eddy/eddy/executor"
	"github.com/eddy/eddy/group"
)

func main() {
	g, err := group.NewExecutors(2, executor.Config{Name: "api"})
	if err != nil {
		log.Fatal(err)
	}
	executor.Spawn(context.Background(), g, executor.WaitDone)

	http.HandleFunc("/debug/eddy", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "text/plain; charset=utf-8")
		if err := executor.Dump(w, g); err != nil {
			log.Print(err)
		}
	})
	ln, err := net.Listen("tcp", "127.0.0.1:0") // A dump shows keys and addresses, so keep it private.
	if err != nil {
		log.Fatal(err)
	}
	log.Println("listening on", ln.Addr())
	log.Fatal((&http.Server{ReadHeaderTimeout: 10 * time.Second}).Serve(ln))
}
