// Echo sends back what it receives, with any of the three reactor models.
//
//	go run ./examples/echo [-addr 127.0.0.1:7007] [-model single|boss|bosses]
//
// The models are one loop for everything; one boss that accepts, with a worker for each CPU; and two bosses that
// share the port, with the same workers. SIGINT or SIGTERM serves the clients until they are quiet. If that takes more
// than 5 s, the program cuts them off and exits 1.
package main

import (
	"flag"
	"fmt"
	"log"
	"strings"

	"github.com/eddy/eddy/examples/internal/serve"
	"github.com/eddy/eddy/executor"
	"github.com/eddy/eddy/group"
	"github.com/eddy/eddy/loop"
)

// echo needs no flow control of its own: the loop stops reading from a client that does not take its replies.
var echo = &loop.Handler{
	OnData: func(c *loop.Conn, in []byte) (consumed int) {
		_, _ = c.Write(in) // It fails only if c is closing, and OnClose hears why.
		return len(in)
	},
}

const onePerCPU = 0

var models = map[string]struct{ bosses, workers int }{
	"single": {workers: 1},
	"boss":   {bosses: 1, workers: onePerCPU},
	"bosses": {bosses: 2, workers: onePerCPU},
}

func main() {
	addr := flag.String("addr", "127.0.0.1:7007", "`host:port` to listen on")
	model := flag.String("model", "boss", "reactor `model`: single, boss or bosses")
	flag.Parse()
	if err := run(*addr, *model); err != nil {
		log.Fatal(err)
	}
}

func run(addr, modelName string) error {
	model, ok := models[strings.ToLower(strings.TrimSpace(modelName))]
	if !ok {
		return fmt.Errorf("-model %q is not single, boss or bosses", modelName)
	}
	workers, err := group.NewLoops(model.workers, loop.Config{})
	if err != nil {
		return err
	}
	defer workers.ShutdownNow() // in case of an early return
	groups := []executor.Service{workers}

	server := group.Server{Workers: workers, Handler: echo, ReusePort: model.bosses > 1}
	if model.bosses > 0 {
		if server.Boss, err = group.NewLoops(model.bosses, loop.Config{}); err != nil {
			return err
		}
		defer server.Boss.ShutdownNow()
		groups = append(groups, server.Boss)
	}
	ln, err := server.Listen("tcp", addr)
	if err != nil {
		return err
	}
	return serve.UntilSignal(ln.Addr(), groups...)
}
