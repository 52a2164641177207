package executor

import (
	"context"
	"errors"
	"time"

	"github.com/eddy/eddy/internal/core/agenda"
	"github.com/eddy/eddy/internal/core/trap"
	"github.com/eddy/eddy/promise"
	"github.com/eddy/eddy/scheduled"
)

// Cron runs job at each time of a calendar, as a routine on one executor of s. The job is given the time for which it
// runs. Its error is logged, its panic is reported, and either way the schedule goes on.
//
// Cron follows the wall clock. If that is set, or the machine was suspended, it notices within a minute. After the clock
// is set back, a calendar with a time in every hour keeps its pace, and so may run for a time again. A sparser one never
// runs twice for one time, and logs how long it will rest.
//
// The future completes once the schedule has ended and its runs have returned. It succeeds if the calendar has no
// further time, and fails if the calendar gives one that is no later than it was asked for. Canceling the future, or
// ctx, ends the schedule and cancels its runs. The start of a shutdown ends it with [ErrShutdown], and waits for them.
//
// If an argument is invalid or a shutdown has begun, the error is returned, and the future has failed with it.
func Cron(ctx context.Context, s Service, when scheduled.Calendar, cfg CronConfig, job func(ctx context.Context, due time.Time) error) (*promise.Future[struct{}], error) {
	if s == nil {
		err := errors.New("executor: the service is nil")
		return promise.Rejected[struct{}](nil, err), err
	}
	e, err := s.NextExecutor(), cfg.check()
	switch {
	case ctx == nil:
		err = errors.New("executor: ctx is nil")
	case job == nil:
		err = errors.New("executor: fn is nil")
	case when == nil:
		err = errors.New("executor: the calendar is nil")
	case err == nil && e.State() >= ShuttingDown:
		err = ErrShutdown
	}
	if err != nil {
		return promise.Rejected[struct{}](e, err), err
	}
	c := &cron{e: e, cfg: cfg, job: job, agenda: agenda.New(when.Next, e.Now(), cfg.Since), result: promise.New[struct{}](e)}
	if cfg.Jitter > 0 {
		c.delay = time.Duration(e.Random() * float64(cfg.Jitter))
	}
	c.ctx, c.cancel = context.WithCancelCause(ctx)
	c.serving, c.stopServing = UntilShutdown(c.ctx, e)
	c.result.SetUncancelable()
	c.result.OnInterrupt(func() { c.cancel(promise.ErrCanceled) })
	e.Dispatch(c.advance)
	return c.result.Future(), nil
}

// A cron is made of callbacks, since a routine that waited for the next time would be work that a shutdown has to cut.
type cron struct {
	// Fixed at construction.
	e           *Executor
	cfg         CronConfig
	job         func(context.Context, time.Time) error
	delay       time.Duration   // the jitter; the agenda's clock is this far behind
	ctx         context.Context // of the runs
	cancel      context.CancelCauseFunc
	serving     context.Context // of the schedule
	stopServing context.CancelFunc
	result      *promise.Promise[struct{}]

	// The executor's own.
	agenda    *agenda.Agenda
	announced time.Time // to OnNext
	running   int
	startedAt time.Time // of the latest run, by the agenda's clock
	afterRuns func()    // is called when none is left; or nil
}

// advance takes one step, and has itself called for the next, unless the schedule ends.
func (c *cron) advance() {
	if c.serving.Err() != nil {
		c.end(context.Cause(c.serving))
		return
	}
	trap.Pass(c.step, func(fault *promise.PanicError) { c.end(fault) })
}

func (c *cron) step() {
	now := c.e.Now().Add(-c.delay)
	if now.Before(c.startedAt) { // the clock was set back
		c.startedAt = time.Time{}
	}
	due, err := c.agenda.Next(now)
	if err != nil {
		c.e.Logger().Error("eddy: a schedule has ended", "job", c.cfg.Name, "error", err)
	}
	if err != nil || due.IsZero() {
		c.end(err)
		return
	}
	if c.agenda.HeldBack() {
		c.e.Logger().Warn("eddy: a job rests, since the clock is behind its last run", "job", c.cfg.Name, "for", due.Sub(now), "next", due)
	}
	c.announce(due.Add(c.delay))
	if due.After(now) {
		c.sleep(c.agenda.Nap())
	} else {
		c.dealWith(due, now)
	}
}

// sleep uses a Timeout, which unlike a timer is not among those that a shutdown counts.
func (c *cron) sleep(d time.Duration) {
	never := promise.New[struct{}](c.e).Future()
	promise.WithContext(c.serving, scheduled.Timeout(c.e, never, d)).OnComplete(func(struct{}, error) { c.advance() })
}

func (c *cron) dealWith(due, now time.Time) {
	if c.cfg.Missed != MissedRunAll {
		due = c.agenda.Latest(due, now)
	}
	switch overlaps := c.running > 0; {
	case overlaps && (c.cfg.Overlap == OverlapWait || !due.After(c.startedAt)): // or is one of several to make up
		c.afterRuns = c.advance
		return
	case overlaps && c.cfg.Overlap == OverlapSkip:
		c.e.Logger().Warn("eddy: a job was skipped, since its last run is under way", "job", c.cfg.Name, "due", due)
	case c.cfg.Missed == MissedSkip && now.Sub(due) > agenda.MaxNap:
		c.e.Logger().Warn("eddy: a job was skipped, since its time has passed", "job", c.cfg.Name, "due", due)
	default:
		c.start(due, now)
	}
	c.agenda.Done(due)
	c.e.Dispatch(c.advance)
}

func (c *cron) start(due, now time.Time) {
	c.running++
	c.startedAt = now
	Spawn(c.ctx, c.e, func(ctx context.Context) error {
		if err := c.job(ctx, due); err != nil {
			c.e.Logger().Error("eddy: a job failed", "job", c.cfg.Name, "due", due, "error", err)
		}
		return nil
	}).OnComplete(func(struct{}, error) {
		c.running--
		if next := c.afterRuns; next != nil && c.running == 0 {
			c.afterRuns = nil
			next()
		}
	})
}

// announce calls OnNext in a task of its own, so that a panic there does not end the schedule.
func (c *cron) announce(start time.Time) {
	if c.cfg.OnNext != nil && !start.Equal(c.announced) {
		c.announced = start
		c.e.Dispatch(func() { c.cfg.OnNext(start) })
	}
}

func (c *cron) end(err error) {
	c.announce(time.Time{})
	if c.running > 0 {
		c.afterRuns = func() { c.end(err) }
		return
	}
	c.stopServing()
	c.cancel(nil)
	c.result.Complete(struct{}{}, err)
}
