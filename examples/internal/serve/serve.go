// Package serve is the end of every example server's main function.
package serve

import (
	"context"
	"errors"
	"log"
	"net"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/eddy/eddy/executor"
)

const quietPeriod, timeout = 250 * time.Millisecond, 5 * time.Second

// UntilSignal logs addr, waits for SIGINT or SIGTERM, and shuts the services down gracefully, one after another.
// Their connections are served until they have been quiet for 250 ms, or for 5 s at most, and the error says what was
// cut short then. A second signal ends the program at once.
func UntilSignal(addr net.Addr, services ...executor.Service) error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	log.Printf("listening on %v", addr)
	<-ctx.Done()
	stop()

	log.Print("shutting down")
	var errs error
	for _, s := range services {
		_, err := s.ShutdownGracefully(quietPeriod, timeout).Await(context.Background())
		errs = errors.Join(errs, err)
	}
	return errs
}
