package main

import (
	"context"
	"errors"
	"log"
	"time"

	"github.com/eddy/eddy/executor"
	"github.com/eddy/eddy/promise"
	"github.com/eddy/eddy/scheduled"
)

type reply = promise.Future[struct{}]

// A remote handles requests in the order in which they were sent. To unlock what a job does not hold is harmless.
type remote interface {
	Lock(job int) *reply
	Call(job int) *reply
	Unlock(job int) *reply
}

type service struct {
	e       *executor.Executor
	remote  remote
	timeout time.Duration
	log     *log.Logger

	started, done, failed int // Only e touches these, so they need no mutex.
}

// start begins a job at each tick, until a shutdown ends the timer.
func (s *service) start(every time.Duration) error {
	_, err := s.e.ScheduleAtFixedRate(0, every, s.startJob, scheduled.SkipMissed())
	return errors.Join(err, s.e.OnQuiet(func() { s.log.Printf("stopped: %d done, %d failed", s.done, s.failed) }))
}

func (s *service) startJob() {
	s.started++
	job := s.started
	s.log.Printf("job %d started", job)
	executor.Spawn(context.Background(), s.e, func(ctx context.Context) error {
		return s.work(ctx, job)
	}).OnComplete(func(_ struct{}, err error) {
		if err != nil {
			s.failed++
			s.log.Printf("job %d failed: %v", job, err)
			return
		}
		s.done++
		s.log.Printf("job %d done", job)
	})
}

// work runs as a routine: while it waits, e runs the other jobs.
func (s *service) work(ctx context.Context, job int) (err error) {
	ctx, cancel := scheduled.WithTimeout(ctx, s.e, s.timeout)
	defer cancel()

	// The release is deferred first, since the lock may still be granted after the wait for it has timed out.
	defer func() {
		_, unlockErr := s.remote.Unlock(job).Await(context.WithoutCancel(ctx))
		err = errors.Join(err, unlockErr)
	}()
	if _, err := s.remote.Lock(job).Await(ctx); err != nil {
		return err
	}

	retry := scheduled.RetryConfig{Attempts: 4, Delay: 200 * time.Millisecond, Jitter: 0.2}
	_, err = scheduled.RetryFunc(ctx, s.e, retry, func(ctx context.Context) (struct{}, error) {
		return s.remote.Call(job).Await(ctx)
	})
	return err
}
