package executor

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/eddy/eddy/internal/core/agenda"
	"github.com/eddy/eddy/internal/core/timers"
	"github.com/eddy/eddy/promise"
	"github.com/eddy/eddy/scheduled"
)

// CronConfig says what [Cron] does when a run cannot start on time. The zero value runs one job at a time, and makes
// up for whatever was missed with one run.
type CronConfig struct {
	// Name identifies the job in the log.
	Name string

	// Missed is for the times that passed while the job could not start: the machine was suspended, its clock was set
	// forward, or the run before took long.
	Missed Missed

	// Overlap is for a time that comes while a run is under way.
	Overlap Overlap

	// Since is the time of the last run, if the program has stored that. Those that have passed since then count as
	// missed, and no earlier one runs. If it is zero, the first run is the next from now.
	Since time.Time
}

// Missed is what to do about times that have passed with no run.
type Missed int

// The choices for [CronConfig.Missed].
const (
	// MissedRunLatest makes one run, for the latest of those times.
	MissedRunLatest Missed = iota

	// MissedRunAll makes a run for each, one after another.
	MissedRunAll

	// MissedSkip makes no run, unless the latest time was within the last minute.
	MissedSkip
)

// Overlap is what to do about a time that comes while a run is under way.
type Overlap int

// The choices for [CronConfig.Overlap].
const (
	// OverlapWait starts the job once that run has ended.
	OverlapWait Overlap = iota

	// OverlapSkip leaves the time out, with a warning in the log.
	OverlapSkip

	// OverlapAllow starts the job beside that run.
	OverlapAllow
)

// Cron runs job at each time of a calendar, as a routine on one executor of s. The job is given the time for which it
// runs. Its error is logged, its panic is reported, and either way the schedule goes on.
//
// Cron follows the wall clock. If that is set, or the machine was suspended, it notices within a minute. It never runs
// twice for one time, even if the clock is set back over it.
//
// The future completes once the schedule has ended and its runs have returned. It succeeds if the calendar has no
// further time, and fails if the calendar gives one that is no later than it was asked for. Canceling the future, or
// ctx, ends the schedule and cancels its runs. The start of a shutdown ends it with [ErrShutdown], and waits for them.
//
// If an argument is invalid or the executor refuses the work, the error is returned, and the future has failed with it.
func Cron(ctx context.Context, s Service, when scheduled.Calendar, cfg CronConfig, job func(ctx context.Context, due time.Time) error) (*promise.Future[struct{}], error) {
	e, err := checkCall(ctx, s, job == nil)
	switch {
	case err != nil:
	case when == nil:
		err = errors.New("executor: the calendar is nil")
	case cfg.Missed < MissedRunLatest || cfg.Missed > MissedSkip:
		err = fmt.Errorf("executor: CronConfig.Missed %d is none of the choices", cfg.Missed)
	case cfg.Overlap < OverlapWait || cfg.Overlap > OverlapAllow:
		err = fmt.Errorf("executor: CronConfig.Overlap %d is none of the choices", cfg.Overlap)
	case e.State() >= ShuttingDown:
		err = ErrShutdown
	}
	if err != nil {
		return rejected[struct{}](e, err), err
	}
	c := &cron{e: e, cfg: cfg, job: job, agenda: agenda.New(when, e.Now(), cfg.Since)}
	c.main = newAsync(ctx, e, c.run)
	return c.main.promise.Future(), c.main.submit()
}

// A cron belongs to its executor.
type cron struct {
	e      *Executor
	cfg    CronConfig
	job    func(context.Context, time.Time) error
	agenda *agenda.Agenda
	main   *async[struct{}]

	running   int
	startedAt time.Time // of the latest run, by the wall clock
}

func (c *cron) run(ctx context.Context) (_ struct{}, err error) {
	defer c.awaitRuns(context.Background()) //nolint:errcheck // it fails only once the shutdown has given up on them
	serving, cancel := UntilShutdown(ctx, c.e)
	defer cancel()
	c.main.SetIdle(true) // it is the runs that hold a shutdown
	for more := true; more && err == nil; {
		if more, err = c.step(ctx, serving); serving.Err() != nil {
			err = context.Cause(serving)
		}
	}
	return struct{}{}, err
}

// step sleeps, or deals with one time that is due. It returns false if there will be no other.
func (c *cron) step(ctx, serving context.Context) (more bool, err error) {
	now := c.e.Now()
	due, err := c.agenda.Next(now)
	switch {
	case err != nil:
		c.e.Logger().Error("eddy: a schedule has ended", "job", c.cfg.Name, "error", err)
		return false, err
	case due.IsZero():
		return false, nil
	case due.After(now):
		sleep, forget := c.e.nap(timers.UntilWall(now, due))
		defer forget()
		defer sleep.Cancel()
		_, err = sleep.Future().Await(ctx) // if a shutdown cancels it, serving has ended already
		return true, err
	}
	if c.cfg.Missed != MissedRunAll {
		due = c.agenda.Latest(due, now)
	}
	switch overlaps := c.running > 0; {
	case overlaps && (c.cfg.Overlap == OverlapWait || !due.After(c.startedAt)): // or is one of several to make up
		return true, c.awaitRuns(serving)
	case overlaps && c.cfg.Overlap == OverlapSkip:
		c.e.Logger().Warn("eddy: a job was skipped, since its last run is under way", "job", c.cfg.Name, "due", due)
	case c.cfg.Missed == MissedSkip && now.Sub(due) > timers.WallCheck:
		c.e.Logger().Warn("eddy: a job was skipped, since its time has passed", "job", c.cfg.Name, "due", due)
	default:
		c.start(ctx, due, now)
	}
	c.agenda.Done(due)
	return true, Yield(serving)
}

func (c *cron) start(ctx context.Context, due, now time.Time) {
	c.running++
	c.startedAt = now
	core{c.e}.Async(ctx, func(ctx context.Context) error {
		if err := c.job(ctx, due); err != nil {
			c.e.Logger().Error("eddy: a job failed", "job", c.cfg.Name, "due", due, "error", err)
		}
		return nil
	}, func(error) {
		c.running--
		c.main.Wake()
	})
}

func (c *cron) awaitRuns(ctx context.Context) (err error) {
	for c.running > 0 && err == nil {
		err = c.main.Suspend(ctx)
	}
	return err
}
