// Jobs is a small service whose jobs each take a lock, call a flaky service with retries and a timeout, and release
// the lock.
//
//	go run ./examples/jobs [-every 500ms] [-timeout 2s]
//
// SIGINT or SIGTERM lets the jobs under way finish, and exits 0. A second signal ends the program at once.
package main

import (
	"context"
	"errors"
	"flag"
	"log"
	"math/rand/v2"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/eddy/eddy/executor"
	"github.com/eddy/eddy/promise"
	"github.com/eddy/eddy/scheduled"
)

func main() {
	every := flag.Duration("every", 500*time.Millisecond, "time between the starts of two jobs")
	timeout := flag.Duration("timeout", 2*time.Second, "time limit for a job, with all its retries")
	flag.Parse()
	if *every <= 0 || *timeout <= 0 {
		log.Fatalf("-every %v and -timeout %v must both be positive", *every, *timeout)
	}
	e, err := executor.New(executor.Config{Name: "jobs", Manual: true})
	if err != nil {
		log.Fatal(err)
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, func() {
		stop()
		e.ShutdownGracefully(0, 2*(*timeout+time.Second)) // The totals are logged by half of that, so the jobs must have ended by then.
	})
	s := &service{e: e, remote: pretend{e}, timeout: *timeout, log: log.New(os.Stdout, "", log.Ltime)}
	if err := s.start(*every); err != nil {
		log.Fatal(err)
	}
	if _, err := e.Run(); err != nil {
		log.Fatal(err)
	}
}

// pretend stands in for a client of a real service. One that blocks would wrap each call in [executor.Go].
type pretend struct{ e *executor.Executor }

func (p pretend) Lock(int) *reply   { return scheduled.Sleep(p.e, 10*time.Millisecond) }
func (p pretend) Unlock(int) *reply { return scheduled.Sleep(p.e, 10*time.Millisecond) }

func (p pretend) Call(int) *reply {
	if rand.IntN(2) == 0 {
		return promise.Rejected[struct{}](p.e, errors.New("the service is busy"))
	}
	return scheduled.Sleep(p.e, rand.N(2*time.Second))
}
