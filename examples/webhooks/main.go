// Webhooks takes events over HTTP, and delivers them in order for each customer.
//
//	go run ./examples/webhooks -target http://localhost:9000/hooks >> outcomes.jsonl
//	curl -d '{"paid":20}' 'localhost:8080/events/ann?priority=5'
//
// That event is posted to /hooks/ann, with retries. The reply 202 promises it one line on standard output, which says that
// it was delivered, or hands it back with its body and the reason. An attempt that timed out may have arrived all the same,
// so a receiver should ignore a Webhook-Id that it has seen.
//
// After SIGINT or SIGTERM deliveries go on for -grace, and the rest is handed back. A second signal ends the program at once.
package main

import (
	"context"
	"errors"
	"flag"
	"log"
	"net"
	"net/http"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/eddy/eddy/executor"
)

func main() {
	var cfg config
	addr := flag.String("addr", "localhost:8080", "address to listen on")
	target := flag.String("target", "", "URL under which each customer has a path")
	flag.IntVar(&cfg.accepted, "accepted", 1000, "most events, of up to 64 KiB, that are accepted and not yet logged")
	flag.IntVar(&cfg.atOnce, "at-once", 16, "most deliveries at once")
	flag.IntVar(&cfg.attempts, "attempts", 5, "most attempts for an event")
	flag.DurationVar(&cfg.timeout, "timeout", 10*time.Second, "time limit for an attempt")
	flag.DurationVar(&cfg.grace, "grace", 10*time.Second, "how long deliveries go on after a signal")
	flag.Parse()
	if err := run(*addr, *target, cfg); err != nil {
		log.Fatal(err)
	}
}

func run(addr, target string, cfg config) error {
	send, err := postTo(target, &http.Transport{Proxy: http.ProxyFromEnvironment, MaxIdleConnsPerHost: cfg.atOnce, IdleConnTimeout: time.Minute})
	if err != nil {
		return err
	}
	e, err := executor.New(executor.Config{Name: "webhooks"})
	if err != nil {
		return err
	}
	defer e.ShutdownNow() // in case of an early return
	s, err := newService(e, cfg, send, os.Stdout)
	if err != nil {
		return err
	}
	ln, err := net.Listen("tcp", addr)
	if err != nil {
		return err
	}
	signaled, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	context.AfterFunc(signaled, stop)
	log.Printf("listening on %v", ln.Addr())
	return serve(signaled, s, ln, handler(s.accept))
}

// serve takes requests until ctx ends, and then shuts down.
func serve(ctx context.Context, s *service, ln net.Listener, h http.Handler) (err error) {
	open, cancel := executor.UntilShutdown(ctx, s.e) // The service stops by itself if its log fails.
	defer cancel()
	server := &http.Server{Handler: h, ReadTimeout: 10 * time.Second, MaxHeaderBytes: 8 << 10}
	served := make(chan error, 1)
	go func() { served <- server.Serve(ln) }()

	select {
	case <-open.Done():
	case err = <-served:
	}
	s.e.Logger().Info("shutting down")
	stopped := s.stop()
	ctx, cancel = context.WithTimeout(context.Background(), 2*server.ReadTimeout)
	defer cancel()
	serverErr := server.Shutdown(ctx) // so that whoever had an event accepted hears so
	_, stopErr := stopped.Await(context.Background())
	return errors.Join(err, serverErr, stopErr)
}
