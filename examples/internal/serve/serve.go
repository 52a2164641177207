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
// Their connections are served until they have been quiet for 250 ms, or for 5 s at most. A second signal ends the
// program at once.
func UntilSignal(addr net.Addr, services ...executor.Service) error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	log.Printf("listening on %v", addr)
	<-ctx.Done()
	stop()

	log.Print("shutting down")
	var errs error
	aborted := 0
	for _, s := range services {
		report, err := s.ShutdownGracefully(quietPeriod, timeout).Await(context.Background())
		aborted, errs = aborted+report.AbortedChannels, errors.Join(errs, err)
	}
	log.Printf("stopped, %d connections aborted", aborted)
	return errs
}
