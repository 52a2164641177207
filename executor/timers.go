package executor

import (
	"time"

	"github.com/eddy/eddy/scheduled"
)

// Now returns the executor's time, which is virtual in a simulation.
func (e *Executor) Now() time.Time { return e.timers.Now() }

// Schedule runs task on the executor after delay. Once the executor is [Closed], timers are refused, and pending
// ones fail, with [ErrShutdown].
func (e *Executor) Schedule(delay time.Duration, task func()) (*scheduled.Timer, error) {
	return e.timers.Schedule(delay, task)
}

// ScheduleAtFixedRate runs task on the executor at initial + n × period, as [scheduled.Scheduler] describes.
// A panic ends a repeating timer, and so does the start of a shutdown.
func (e *Executor) ScheduleAtFixedRate(initial, period time.Duration, task func(), opts ...scheduled.Option) (*scheduled.Timer, error) {
	return e.timers.ScheduleAtFixedRate(initial, period, task, opts...)
}

// ScheduleWithFixedDelay runs task on the executor after initial, and again delay after each run ends.
// A panic ends a repeating timer, and so does the start of a shutdown.
func (e *Executor) ScheduleWithFixedDelay(initial, delay time.Duration, task func(), opts ...scheduled.Option) (*scheduled.Timer, error) {
	return e.timers.ScheduleWithFixedDelay(initial, delay, task, opts...)
}

func (e *Executor) admitTimer(repeating bool) error {
	if state := e.State(); state >= Closed || state == ShuttingDown && repeating {
		return ErrShutdown
	}
	return nil
}
