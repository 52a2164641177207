package executor

import (
	"fmt"
	"time"

	"github.com/eddy/eddy/internal/core/timers"
	"github.com/eddy/eddy/scheduled"
)

// Now returns the executor's time, which is virtual in a simulation.
func (e *Executor) Now() time.Time { return e.seams.Host.Now() }

// Random returns a number in [0, 1), for a jitter. In a simulation it follows from the seed.
func (e *Executor) Random() float64 { return e.seams.Host.Float64() }

// Schedule runs task on the executor after delay. Once the executor is [Closed], timers are refused, and pending
// ones fail, with [ErrShutdown].
func (e *Executor) Schedule(delay time.Duration, task func()) (*scheduled.Timer, error) {
	return handle(e.timers.Schedule(delay, task))
}

// ScheduleAtFixedRate runs task on the executor at initial + n × period, as [scheduled.Scheduler] describes.
// A panic ends a repeating timer, and so does the start of a shutdown, unless [scheduled.UntilClosed] is given.
func (e *Executor) ScheduleAtFixedRate(initial, period time.Duration, task func(), opts ...scheduled.Option) (*scheduled.Timer, error) {
	return handle(e.repeat(initial, timers.Policy{Period: period, FixedRate: true}, task, opts))
}

// ScheduleWithFixedDelay runs task on the executor after initial, and again delay after each run ends.
// A panic ends a repeating timer, and so does the start of a shutdown, unless [scheduled.UntilClosed] is given.
func (e *Executor) ScheduleWithFixedDelay(initial, delay time.Duration, task func(), opts ...scheduled.Option) (*scheduled.Timer, error) {
	return handle(e.repeat(initial, timers.Policy{Period: delay}, task, opts))
}

func (e *Executor) repeat(initial time.Duration, p timers.Policy, task func(), opts []scheduled.Option) (*timers.Timer, error) {
	for i, opt := range opts {
		if opt == nil {
			return e.timers.Refuse(fmt.Errorf("scheduled: opts[%d] is nil", i))
		}
		opt(&p)
	}
	return e.timers.Repeat(initial, p, task)
}

func handle(t *timers.Timer, err error) (*scheduled.Timer, error) { return (*scheduled.Timer)(t), err }

func (e *Executor) admitTimer(endsAtShutdown bool) error {
	if state := e.State(); state >= Closed || state == ShuttingDown && endsAtShutdown {
		return ErrShutdown
	}
	return nil
}
