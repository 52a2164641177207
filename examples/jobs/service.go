package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"time"

	"github.com/eddy/eddy/executor"
	"github.com/eddy/eddy/promise"
	"github.com/eddy/eddy/scheduled"
)

// A pending timer does not hold up a shutdown. So that a scan which is waiting to retry is not cut off, the quiet
// period is longer than any back-off.
const (
	maxBackOff  = 200 * time.Millisecond
	quietPeriod = 250 * time.Millisecond
)

type config struct {
	dirs           []string
	every, timeout time.Duration
	measure        func(ctx context.Context, dir string) (int64, error) // may block
	log            *log.Logger
}

type service struct {
	config
	e    *executor.Executor
	pool *executor.Pool

	// Only e touches these, so they need no lock.
	scanning        map[string]bool
	scanned, failed int
}

// run serves until ctx ends, and then shuts down gracefully.
func run(ctx context.Context, cfg config) error {
	switch {
	case cfg.every <= 0:
		return fmt.Errorf("-every %v is not positive", cfg.every)
	case cfg.timeout <= 0:
		return fmt.Errorf("-timeout %v is not positive", cfg.timeout)
	}
	pool, err := executor.NewPool(executor.PoolConfig{MaxRunning: 4})
	if err != nil {
		return err
	}
	e, err := executor.New(executor.Config{Name: "jobs", StallThreshold: time.Second})
	if err != nil {
		return err
	}
	s := &service{config: cfg, e: e, pool: pool, scanning: map[string]bool{}}
	if err = s.start(); err == nil {
		<-ctx.Done()
	}

	terminated := e.ShutdownGracefully(quietPeriod, executor.DefaultShutdownTimeout)
	_, stopErr := promise.Map(terminated, func(report executor.Report) (struct{}, error) {
		s.summarize()
		s.log.Printf("stopped, %d scans abandoned", report.Abandoned)
		return struct{}{}, nil
	}).Await(context.Background())
	return errors.Join(err, stopErr)
}

func (s *service) start() error {
	if _, err := s.e.ScheduleAtFixedRate(0, s.every, s.scanAll, scheduled.SkipMissed()); err != nil {
		return err
	}
	if _, err := s.e.ScheduleWithFixedDelay(5*s.every, 5*s.every, s.summarize); err != nil {
		return err
	}
	return s.e.OnShutdown(func() { s.log.Print("shutting down") })
}

func (s *service) scanAll() {
	for _, dir := range s.dirs {
		if !s.scanning[dir] {
			s.scanning[dir] = true
			s.scan(dir).OnComplete(func(size int64, err error) { s.record(dir, size, err) })
		}
	}
}

func (s *service) scan(dir string) *promise.Future[int64] {
	measure := func(ctx context.Context) (int64, error) { return s.measure(ctx, dir) }
	retry := scheduled.RetryConfig{Attempts: 3, MaxDelay: maxBackOff, Jitter: 0.2}
	return scheduled.Retry(s.e, retry, func(int) *promise.Future[int64] {
		return scheduled.Timeout(s.e, executor.GoIn(context.Background(), s.e, s.pool, measure), s.timeout)
	})
}

func (s *service) record(dir string, size int64, err error) {
	delete(s.scanning, dir)
	if err != nil {
		s.failed++
		s.log.Printf("%s: %v", dir, err)
		return
	}
	s.scanned++
	s.log.Printf("%s: %d bytes", dir, size)
}

func (s *service) summarize() { s.log.Printf("%d scans done, %d failed", s.scanned, s.failed) }
