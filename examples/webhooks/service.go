package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/eddy/eddy/executor"
	"github.com/eddy/eddy/promise"
	"github.com/eddy/eddy/scheduled"
)

var (
	errFull     = errors.New("too many events are waiting")
	errStopping = errors.New("the service is stopping")
	errRefused  = errors.New("the receiver refuses the event") // so to try again is of no use
)

type config struct {
	accepted, atOnce, attempts int
	timeout, grace             time.Duration
}

func (c config) check() error {
	if min(c.accepted, c.atOnce, c.attempts) < 1 || min(c.timeout, c.grace) <= 0 {
		return fmt.Errorf("-accepted %d, -at-once %d, -attempts %d, -timeout %v and -grace %v must all be positive",
			c.accepted, c.atOnce, c.attempts, c.timeout, c.grace)
	}
	return nil
}

type event struct {
	ID       string `json:"id"`
	Customer string `json:"customer"`
	Priority int    `json:"priority,omitempty"` // among customers; it never changes one customer's order
	Body     string `json:"body,omitempty"`
}

// A sender makes one attempt, and may block until ctx ends.
type sender func(ctx context.Context, ev event) error

type service struct {
	// Fixed at construction.
	config
	e         *executor.Executor
	send      sender
	room      *executor.Semaphore           // a permit for each event, from its acceptance until it is in the log
	slots     *executor.Semaphore           // a permit for each attempt under way
	customers *executor.Directory[struct{}] // runs each customer's deliveries one at a time
	log       *executor.Batcher[outcome]
	sending   context.Context // ends when the grace is over

	// Only e touches these.
	unlogged int
	logErr   error
}

func newService(e *executor.Executor, cfg config, send sender, out io.Writer) (*service, error) {
	if err := cfg.check(); err != nil {
		return nil, err
	}
	s := &service{config: cfg, e: e, send: send}
	var errs [6]error
	s.room, errs[0] = executor.NewSemaphore(cfg.accepted)
	s.slots, errs[1] = executor.NewSemaphore(cfg.atOnce)
	_, errs[2] = e.OnStop(s.reportUnlogged) // It comes before the log, so it runs after the last flush.
	s.log, errs[3] = newLog(e, out, cfg.accepted)
	s.customers, errs[4] = executor.NewDirectory(e, executor.DirectoryConfig[struct{}]{
		IdleTimeout: time.Minute,
		Init:        func(context.Context, string, *executor.Actor[struct{}]) (*struct{}, error) { return &struct{}{}, nil },
	})
	sending, giveUp := context.WithCancelCause(context.Background())
	s.sending = sending
	errs[5] = e.OnShutdown(func() {
		if _, err := e.Schedule(cfg.grace, func() { giveUp(errStopping) }); err != nil {
			giveUp(errStopping)
		}
	})
	return s, errors.Join(errs[:]...)
}

// stop's timeout is well after the grace, since nothing can be written once that has come. Stop hooks run halfway to it.
func (s *service) stop() *promise.Future[executor.Report] {
	return s.e.ShutdownGracefully(0, 2*(s.grace+5*time.Second))
}

// accept may be called on any goroutine. If its future succeeds, ev gets one line in the log, and otherwise none.
func (s *service) accept(ev event) *promise.Future[struct{}] {
	return executor.Submit(s.e, func() (accepted struct{}, _ error) {
		if s.e.State() >= executor.ShuttingDown {
			return accepted, errStopping
		}
		if !s.room.TryAcquire(1) {
			return accepted, errFull
		}
		// Only a shutdown refuses this, and then the permit is of no use to anybody.
		return accepted, s.customers.TellAsync(context.Background(), ev.Customer, func(ctx context.Context, _ *struct{}) error {
			s.log.Add(ctx, outcomeOf(ev, s.deliver(s.sending, ev))).OnComplete(s.logged)
			return nil
		})
	})
}

func (s *service) deliver(ctx context.Context, ev event) error {
	policy := scheduled.RetryConfig{Attempts: s.attempts, Delay: time.Second, Jitter: 0.2, Retryable: func(err error) bool {
		return !errors.Is(err, errRefused)
	}}
	_, err := scheduled.RetryFunc(ctx, s.e, policy, func(ctx context.Context) (sent struct{}, _ error) {
		if err := s.slots.AcquireAt(ctx, 1, ev.Priority); err != nil {
			return sent, err
		}
		defer s.slots.Release(1) // A back-off holds no slot.
		ctx, cancel := scheduled.WithTimeout(ctx, s.e, s.timeout)
		defer cancel()
		return executor.Block(ctx, func(ctx context.Context) (struct{}, error) { return sent, s.send(ctx, ev) })
	})
	return err
}

func (s *service) logged(_ struct{}, err error) {
	s.room.Release(1)
	if err != nil {
		s.unlogged++
		s.logErr = err
		s.stop() // What cannot be handed back must not be accepted.
	}
}

func (s *service) reportUnlogged(context.Context) error {
	if s.unlogged > 0 {
		return fmt.Errorf("the log lacks %d of the events: %w", s.unlogged, s.logErr)
	}
	return nil
}
